//! Commands, and timing two of them in turn.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A short row is noisier, so it gets more pairs, until it has had this long.
const PAIRS: std::ops::RangeInclusive<usize> = 5..=41;
const ENOUGH: Duration = Duration::from_secs(15);

pub fn tool(folder: &Path, arguments: &str) -> Command {
    command(env!("CARGO_BIN_EXE_cargo-goldcov"), folder, arguments)
}

pub fn cargo(folder: &Path, arguments: &str) -> Command {
    command(env!("CARGO"), folder, arguments)
}

pub fn command(program: &str, folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(folder).stdin(Stdio::null());
    command.env_remove("CARGO_TARGET_DIR").env_remove("CI");
    command
}

/// Runs a command that must succeed, and returns what it printed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn seconds(command: &mut Command) -> f64 {
    let started = Instant::now();
    output(command);
    started.elapsed().as_secs_f64()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn header() {
    println!("| work | goldcov | peer | ratio |\n|---|--:|--:|--:|");
}

/// After one pair to warm up, prints the medians of both sides and of their ratio.
pub fn pair(label: &str, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) {
    let _warm_up = (ours(), theirs());
    let (started, mut pairs) = (Instant::now(), Vec::new());
    while pairs.len() < *PAIRS.start() || pairs.len() < *PAIRS.end() && started.elapsed() < ENOUGH {
        pairs.push((ours(), theirs()));
    }
    let of = |pick: fn(&(f64, f64)) -> f64| median(pairs.iter().map(pick).collect());
    println!(
        "| {label} | {:.3} s | {:.3} s | {:.2} |",
        of(|pair| pair.0),
        of(|pair| pair.1),
        of(|pair| pair.0 / pair.1)
    );
}
