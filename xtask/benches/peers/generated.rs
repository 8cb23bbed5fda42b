//! How goldcov grows with its work, on generated workspaces.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::real::{folder, write};
use crate::searching::add_suites;
use crate::timing::{command, header, median, output, pair, tool};

const FILES_PER_CRATE: usize = 100;
const FUNCTIONS_PER_FILE: usize = 10;
const FIXTURES_PER_CRATE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Binaries {
    /// Each crate tests itself, so a test's profile is the same size in any workspace.
    PerCrate,
    /// One test binary links every crate, so each test's profile grows with the whole workspace.
    One,
}

/// Each crate has 10,000 lines.
fn workspace(crates: usize, binaries: Binaries) -> PathBuf {
    let root = folder(&format!("generated-{crates}-{binaries:?}"));
    let (mut dependencies, mut arms) = (String::new(), String::new());
    for index in 0..crates {
        let mut library = String::new();
        for file in 0..FILES_PER_CRATE {
            let function = |n: usize| {
                let next = if n + 1 < FUNCTIONS_PER_FILE {
                    format!("f{}(total)", n + 1)
                } else {
                    "total".to_owned()
                };
                format!(
                    "pub fn f{n}(x: u64) -> u64 {{\n    let mut total = x + {file};\n    if x % 7 == {} {{\n        total += 3;\n    }}\n    if x > 1 << 40 {{\n        return {n};\n    }}\n    {next}\n}}\n",
                    n % 7
                )
            };
            write(
                root.join(format!("c{index}/src/m{file}.rs")),
                (0..FUNCTIONS_PER_FILE).map(function).collect::<String>(),
            );
            writeln!(library, "pub mod m{file};").unwrap();
        }
        let entries: String = (0..FILES_PER_CRATE).map(|file| format!("m{file}::f0, ")).collect();
        write(
            root.join(format!("c{index}/src/lib.rs")),
            format!(
                "{library}pub static ALL: [fn(u64) -> u64; {FILES_PER_CRATE}] = [{entries}];\n"
            ),
        );
        write(
            root.join(format!("c{index}/Cargo.toml")),
            format!("[package]\nname = \"c{index}\"\nedition = \"2024\"\n[lib]\ntest = false\n"),
        );
        writeln!(dependencies, "c{index} = {{ path = \"c{index}\" }}").unwrap();
        write!(arms, "&c{index}::ALL, ").unwrap();
    }
    write(
        root.join("Cargo.toml"),
        format!(
            "[workspace]\n[package]\nname = \"top\"\nedition = \"2024\"\n[dependencies]\n{dependencies}"
        ),
    );
    write(
        root.join("src/lib.rs"),
        format!(
            "pub fn run(text: &str) -> String {{\n    let n: usize = text.parse().unwrap();\n    [{arms}][n / {FIXTURES_PER_CRATE}][n % {FILES_PER_CRATE}](n as u64).to_string()\n}}\n"
        ),
    );
    for n in 0..crates * FIXTURES_PER_CRATE {
        let own = root.join(format!("c{}", n / FIXTURES_PER_CRATE));
        let package = if binaries == Binaries::One { &root } else { &own };
        write(package.join(format!("in/{n:05}.txt")), n.to_string());
    }
    match binaries {
        Binaries::One => add_suites(&root, r#"Suite::text("s", "in/*.txt", top::run)"#),
        Binaries::PerCrate => (0..crates).for_each(|index| {
            let call = format!("c{index}::ALL[n % {FILES_PER_CRATE}](n as u64).to_string()");
            let function =
                format!("|text: &str| {{ let n: usize = text.parse().unwrap(); {call} }}");
            let suite = format!(r#"Suite::text("s", "in/*.txt", {function})"#);
            add_suites(&root.join(format!("c{index}")), &suite);
        }),
    }
    output(tool(&root, "coverage").env("UPDATE_GOLDEN", "1"));
    root
}

/// Wall time, the tool's own CPU time, its peak memory in MiB, and the most scratch files seen at once. Linux only.
pub fn watch(root: &Path) -> [f64; 4] {
    let (started, mut child) = (
        std::time::Instant::now(),
        tool(root, "coverage").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    );
    let about = |name| std::fs::read_to_string(format!("/proc/{}/{name}", child.id())).unwrap();
    let (mut memory, mut files) = (0.0, 0);
    let cpu = loop {
        let stat = about("stat");
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
        if fields[0] == "Z" {
            break fields[11..13].iter().map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum();
        }
        memory = about("status")
            .lines()
            .find_map(|line| {
                line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
            })
            .map_or(memory, |peak| peak / 1024.0);
        let entries =
            walkdir::WalkDir::new(root.join("target/goldcov/scratch")).into_iter().flatten();
        files = files.max(entries.filter(|entry| entry.file_type().is_file()).count());
        std::thread::sleep(Duration::from_millis(20));
    };
    assert!(child.wait().unwrap().success());
    [started.elapsed().as_secs_f64(), cpu, memory, files as f64]
}

pub fn scale() {
    growth(Binaries::PerCrate);
    pages(&growth(Binaries::One));
}

/// Returns the two workspaces, the smaller first.
fn growth(binaries: Binaries) -> [PathBuf; 2] {
    let roots = [2, 20].map(|crates| workspace(crates, binaries));
    let runs: Vec<_> = (0..3).map(|_| roots.each_ref().map(|root| watch(root))).collect();
    println!(
        "\n| test binaries: {binaries:?} | 20,000 lines, 1,000 fixtures | 200,000 lines, 10,000 fixtures | ratio |\n|---|--:|--:|--:|"
    );
    for (column, name) in [
        "wall time, s",
        "goldcov's own CPU time, s",
        "its peak memory, MiB",
        "most scratch files at once",
    ]
    .iter()
    .enumerate()
    {
        let [small, large] =
            [0, 1].map(|size| median(runs.iter().map(|run| run[size][column]).collect()));
        println!("| {name} | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
    roots
}

fn pages(roots: &[PathBuf; 2]) {
    println!("\nOpening a page of the full size, beside the same page at a tenth:\n");
    header();
    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
    for route in [
        "",
        "files",
        "functions",
        "gaps",
        "fixtures",
        "file/c1/src/m5.rs?line=7",
        "test/s::00700.txt",
    ] {
        let open = |root: &Path| {
            let printed = output(
                command("node", &web, "test/open-time.mjs").arg(root.join("reports")).arg(route),
            );
            printed
                .split_once(' ')
                .map(|(time, bytes)| {
                    (time.parse::<f64>().unwrap(), bytes.trim().parse::<u64>().unwrap() >> 10)
                })
                .unwrap()
        };
        pair(
            &format!(
                "`#/{route}`, which loads {} KiB and {} KiB",
                open(&roots[1]).1,
                open(&roots[0]).1
            ),
            || open(&roots[1]).0,
            || open(&roots[0]).0,
        );
    }
}
