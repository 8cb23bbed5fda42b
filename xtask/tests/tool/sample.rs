//! Small projects in temporary folders, and running the tool in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const TOOL: &str = env!("CARGO_BIN_EXE_cargo-goldcov");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `LLVM_COV` and `LLVM_PROFDATA`, wherever `setup` put them.
pub fn llvm_tools() -> [(&'static str, PathBuf); 2] {
    let rustc = |argument| run(Command::new("rustc").arg(argument)).stdout;
    let major =
        rustc("-vV").split("LLVM version: ").nth(1).unwrap().split('.').next().unwrap().to_owned();
    let toolchain = Path::new(rustc("--print=target-libdir").trim()).with_file_name("bin");
    [("LLVM_COV", "llvm-cov"), ("LLVM_PROFDATA", "llvm-profdata")].map(|(variable, name)| {
        let places = [
            std::env::var_os(variable).unwrap_or_default().into(),
            toolchain.join(name),
            format!("{name}-{major}").into(),
            name.into(),
        ];
        (variable, places.iter().find_map(|place| which::which(place).ok()).unwrap())
    })
}

pub struct Sample {
    pub root: PathBuf,
    /// Projects that link the harness share a target folder, so that it is compiled once.
    shared_target: bool,
    _folder: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sample {
    /// A folder with these files, and no Cargo project unless they make one.
    pub fn folder(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("goldcov").tempdir().unwrap();
        let sample = Self {
            root: folder.path().canonicalize().unwrap(),
            shared_target: false,
            _folder: folder,
        };
        files.iter().for_each(|(path, text)| sample.write(path, text));
        sample
    }

    /// A package named `sample`, with no dependencies.
    pub fn package(files: &[(&str, &str)]) -> Self {
        Self::folder(&[&[("Cargo.toml", manifest("sample", "").as_str())], files].concat())
    }

    /// A package with the harness, and with `tests/golden.rs` running `suites`, if there are any.
    /// No two tests may use the same `name`.
    pub fn with_harness(name: &str, suites: &str, files: &[(&str, &str)]) -> Self {
        let mut sample = Self::folder(files);
        let mut extra = format!("[dev-dependencies]\ngoldcov = {{ path = {:?} }}\n", repository());
        if !suites.is_empty() {
            extra += "[[test]]\nname = \"golden\"\nharness = false\n";
            sample.write("tests/golden.rs", format!("#[allow(unused_imports)]\nuse goldcov::*;\nfn main() -> std::process::ExitCode {{\n    run([{suites}])\n}}\n"));
        }
        sample.write("Cargo.toml", manifest(name, &extra));
        sample.share_target();
        sample
    }

    /// A copy of a project under `examples/`.
    pub fn example(name: &str) -> Self {
        let (mut sample, source) = (Self::folder(&[]), repository().join("examples").join(name));
        let wanted = |entry: &walkdir::DirEntry| {
            !["target", "reports"].iter().any(|skipped| entry.file_name() == *skipped)
        };
        for entry in walkdir::WalkDir::new(&source)
            .into_iter()
            .filter_entry(wanted)
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            sample.write(
                entry.path().strip_prefix(&source).unwrap(),
                fs::read(entry.path()).unwrap(),
            );
        }
        sample.replace("Cargo.toml", "\"../..\"", &format!("{:?}", repository()));
        sample.share_target();
        sample
    }

    fn share_target(&mut self) {
        self.shared_target = true;
        self.write("Cargo.lock", fs::read(repository().join("Cargo.lock")).unwrap());
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[cfg(unix)]
    pub fn script(&self, path: &str, text: &str) -> String {
        // Written by a child: a file that this process had open could be busy in another thread's fork.
        let path = self.root.join(path).to_str().unwrap().to_owned();
        let made = Command::new("sh").args(["-c", "mkdir -p \"${1%/*}\" && printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\" && chmod +x \"$1\"", "sh", &path, text]).status();
        assert!(made.unwrap().success());
        path
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn set_modified(&self, path: &str, time: std::time::SystemTime) {
        fs::File::options()
            .append(true)
            .open(self.root.join(path))
            .unwrap()
            .set_modified(time)
            .unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// A program in the project's folder, cut off from whatever runs these tests.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let outer = [
            "CI",
            "UPDATE_GOLDEN",
            "CARGO_TARGET_DIR",
            "CARGO_MANIFEST_DIR",
            "COLUMNS",
            "CLICOLOR_FORCE",
            "CARGO_TERM_COLOR",
            "RUST_TEST_THREADS",
            "RUSTC_WRAPPER",
        ];
        let prefixes =
            ["GITHUB_", "GITLAB_", "CI_", "GIT_", "GOLDCOV_", "NEXTEST", "__CARGO_LLVM_COV"];
        for (name, _) in std::env::vars().filter(|(name, _)| {
            outer.contains(&name.as_str()) || prefixes.iter().any(|prefix| name.starts_with(prefix))
        }) {
            command.env_remove(name);
        }
        if self.shared_target {
            command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("samples"));
        }
        command
            .current_dir(&self.root)
            .env("RUST_BACKTRACE", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        command
    }

    /// The tool, with arguments as a shell would split them.
    pub fn tool(&self, arguments: &str) -> Command {
        let mut command = self.command(TOOL);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// The tool, open to Ctrl-C even where the tests were started in the background. There a shell
    /// ignores the signal, and a child inherits that, unless this process has a handler.
    #[cfg(unix)]
    pub fn interruptible(&self, arguments: &str) -> Command {
        static HANDLER: std::sync::Once = std::sync::Once::new();
        HANDLER.call_once(|| ctrlc::set_handler(|| std::process::exit(130)).unwrap());
        self.tool(arguments)
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut self.tool(arguments))
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// `cargo test` with more arguments, and with `UPDATE_GOLDEN` set to `update`.
    pub fn test(&self, update: &str, arguments: &str) -> Ran {
        run(self
            .cargo(&format!("test --tests --no-fail-fast {arguments}"))
            .env("UPDATE_GOLDEN", update))
    }

    pub fn git(&self, arguments: &str) -> String {
        let identity = "-c user.name=Sample -c user.email=sample@example.invalid -c commit.gpgsign=false -c init.defaultBranch=main";
        run(self.command("git").args(shlex::split(&format!("{identity} {arguments}")).unwrap()))
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }

    /// The text of every file below a folder.
    pub fn all_text(&self, folder: &str) -> String {
        let files = walkdir::WalkDir::new(self.root.join(folder))
            .into_iter()
            .filter_map(|entry| fs::read(entry.ok()?.path()).ok());
        files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
    }

    /// What a command that must succeed prints with `--format json`.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("--format json {arguments}")).exits(0).json()
    }

    /// Measures, writing every golden on the way.
    #[track_caller]
    pub fn update_and_measure(&self) -> Value {
        run(self.tool("coverage --format json").env("UPDATE_GOLDEN", "1")).exits(0).json()
    }

    /// The count of each line of `file` in `reports/lcov.info`.
    pub fn lines(&self, file: &str) -> BTreeMap<u32, u64> {
        lcov_lines(&self.read("reports/lcov.info"), file)
    }
}

pub fn manifest(name: &str, extra: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.0.0\"\nedition = \"2024\"\n{extra}")
}

pub fn lcov_lines(lcov: &str, file: &str) -> BTreeMap<u32, u64> {
    let section = lcov
        .lines()
        .skip_while(|line| !(line.starts_with("SF:") && line.ends_with(file)))
        .take_while(|line| *line != "end_of_record");
    section
        .filter_map(|line| line.strip_prefix("DA:")?.split_once(','))
        .map(|(line, count)| (line.parse().unwrap(), count.parse().unwrap()))
        .collect()
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "{text:?} is not in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} is in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }
}

/// One field of each element of an array.
pub fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

/// The one element of an array in which `field` is `value`.
#[track_caller]
pub fn only<'a>(rows: &'a Value, field: &str, value: impl Into<Value>) -> &'a Value {
    let value = value.into();
    let found: Vec<_> = rows.as_array().unwrap().iter().filter(|row| row[field] == value).collect();
    assert_eq!(found.len(), 1, "{field} = {value} in {rows:#}");
    found[0]
}

/// Waits for `condition`, which another process will bring about.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let holds = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        condition()
    });
    assert!(holds, "gave up waiting for {what}");
}

/// Waits until the process is gone, or is a zombie that nobody collects.
#[cfg(unix)]
#[track_caller]
pub fn assert_ends(pid: &str) {
    eventually(&format!("process {pid} to end"), || {
        let state = run(Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout;
        state.trim().is_empty() || state.trim().starts_with('Z')
    });
}

pub fn committed(sample: Sample) -> Sample {
    sample.write(".gitignore", "target\nreports\nCargo.lock\n");
    sample.git("init");
    commit(&sample);
    sample
}

pub fn commit(sample: &Sample) -> String {
    sample.git("add --all");
    sample.git("commit --allow-empty -m change");
    sample.git("rev-parse HEAD")
}
