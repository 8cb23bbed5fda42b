//! Finding, and on request installing, cargo-llvm-cov and LLVM's tools.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use cargo_config2::ResolveOptions;
use goldcov::tool::write_atomically;

use super::export::Llvm;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::support::ui;
use crate::workspace::project::Project;

/// The first with `--continuous-mode`.
const OLDEST_CARGO_LLVM_COV: [u32; 3] = [0, 9, 4];
const INSTALL_CARGO_LLVM_COV: [&str; 3] = ["install", "cargo-llvm-cov", "--locked"];

/// The compiler, and LLVM tools of its own version.
pub struct Tools {
    pub llvm: Llvm,
    /// The output of `rustc -vV`.
    pub version: String,
    /// That of cargo-llvm-cov.
    pub wrapper_version: Vec<u32>,
    pub cargo_config: cargo_config2::Config,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Fail,
    Install,
}

/// The LLVM that goes with the project's compiler.
struct WantedLlvm {
    major: u32,
    /// Where rustup puts its tools.
    toolchain: PathBuf,
}

impl Tools {
    pub fn find(project: &Project, if_missing: IfMissing) -> Result<Self> {
        let load_config = |options| {
            cargo_config2::Config::load_with_options(project.folder(), options)
                .context("cannot read cargo's configuration")
        };
        let program = load_config(ResolveOptions::default())?.build.rustc;
        let rustc = |argument: &str| stdout(rustc(program.as_deref(), project).arg(argument));
        // Each of these starts a process, and every run waits for them.
        let ((version, libraries), mut wrapper_version) = rayon::join(
            || rayon::join(|| rustc("-vV"), || rustc("--print=target-libdir")),
            || cargo_llvm_cov_version(project),
        );
        let (version, libraries) = (version?, libraries?);
        let has_wrapper = wrapper_version.as_slice() >= OLDEST_CARGO_LLVM_COV.as_slice();
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host = host.context(tool_failure!("`rustc -vV` names no host"))?;
        // Told the host, it need not ask cargo.
        let cargo_config = load_config(ResolveOptions::default().host_triple(host))?;
        let major = llvm_major(&version)
            .context(tool_failure!("`rustc -vV` names no LLVM version, and coverage needs LLVM"))?;
        let wanted =
            WantedLlvm { major, toolchain: Path::new(libraries.trim_end()).with_file_name("bin") };
        let found = wanted.find()?;
        if if_missing == IfMissing::Fail && (found.is_none() || !has_wrapper) {
            let mut missing = String::new();
            if !has_wrapper {
                missing += &how_to_get_cargo_llvm_cov();
            }
            if found.is_none() {
                missing += &wanted.how_to_get();
            }
            bail!(tool_failure!(
                "a tool is missing:{missing}\nTo install all that is missing: {} coverage --setup",
                ui::invocation()
            ));
        }
        if !has_wrapper {
            install_cargo_llvm_cov()?;
            wrapper_version = cargo_llvm_cov_version(project);
        }
        let llvm = match found {
            Some(llvm) => llvm,
            None => wanted.install(project)?,
        };
        Ok(Self { llvm, version, wrapper_version, cargo_config })
    }

    /// The compiler that cargo uses for the project.
    pub fn rustc(&self, project: &Project) -> Command {
        rustc(self.cargo_config.build.rustc.as_deref(), project)
    }

    /// Writes `sources`, which are names and code, beside `output`. The command compiles the first of them to it.
    pub fn rustc_for_hook(
        &self,
        project: &Project,
        sources: &[(&str, &str)],
        output: &Utf8Path,
    ) -> Result<Command> {
        for (name, code) in sources {
            let path = output.with_file_name(name);
            write_atomically(path.as_ref(), code.as_bytes())
                .with_context(|| tool_failure!("cannot write {path}"))?;
        }
        let mut rustc = self.rustc(project);
        rustc.arg(output.with_file_name(sources[0].0)).arg("-o").arg(output);
        rustc.args(["--edition=2021", "--cap-lints=allow"]);
        if let Some(linker) = self.cargo_config.linker(self.cargo_config.host_triple()?)? {
            rustc.arg(format!("-Clinker={}", linker.display()));
        }
        Ok(rustc)
    }
}

/// Changes with the code of a hook's `sources`.
pub fn hook_version(sources: &[(&str, &str)]) -> String {
    digest(sources.iter().map(|(_, code)| *code).collect::<String>().as_bytes())
}

impl WantedLlvm {
    fn find(&self) -> Result<Option<Llvm>> {
        let cov = locate("llvm-cov", "LLVM_COV", self.major, &self.toolchain)?;
        let profdata = locate("llvm-profdata", "LLVM_PROFDATA", self.major, &self.toolchain)?;
        Ok(cov.zip(profdata).map(|(cov, profdata)| Llvm { cov, profdata }))
    }

    fn how_to_get(&self) -> String {
        let mut line = format!(
            "\n  llvm-cov and llvm-profdata of LLVM {}: rustup component add llvm-tools",
            self.major
        );
        if let Some(command) = system_packages(self.major).last() {
            line += &format!(", or {}", command.join(" "));
        }
        line
    }

    fn install(&self, project: &Project) -> Result<Llvm> {
        let mut rustup = Command::new("rustup");
        if let Err(error) = run_installer(
            rustup.args(["component", "add", "llvm-tools"]).current_dir(project.folder()),
        ) {
            ui::warn(format_args!("{error:#}; trying the system's packages"));
        }
        if let Some(llvm) = self.find()? {
            return Ok(llvm);
        }
        for command in system_packages(self.major) {
            run_installer(Command::new(&command[0]).args(&command[1..]))?;
        }
        self.find()?.context(tool_failure!(
            "cannot install LLVM {}. Install it yourself, and name its tools in LLVM_COV and LLVM_PROFDATA",
            self.major
        ))
    }
}

fn how_to_get_cargo_llvm_cov() -> String {
    let oldest = OLDEST_CARGO_LLVM_COV.map(|part| part.to_string()).join(".");
    format!("\n  cargo-llvm-cov {oldest} or later: cargo {}", INSTALL_CARGO_LLVM_COV.join(" "))
}

/// With the default toolchain, since the one that a project pins may be too old to build it.
fn install_cargo_llvm_cov() -> Result<()> {
    let mut cargo = Command::new("cargo");
    run_installer(
        cargo
            .args(INSTALL_CARGO_LLVM_COV)
            .env_remove("RUSTUP_TOOLCHAIN")
            .current_dir(std::env::temp_dir()),
    )
}

fn rustc(configured: Option<&Path>, project: &Project) -> Command {
    let mut rustc = Command::new(configured.unwrap_or("rustc".as_ref()));
    rustc.current_dir(project.folder());
    rustc
}

/// Looks in `variable`, then in the toolchain, then on PATH.
fn locate(name: &str, variable: &str, major: u32, toolchain: &Path) -> Result<Option<PathBuf>> {
    let version = |path: &Path| {
        stdout(Command::new(path).arg("--version")).ok().and_then(|text| llvm_major(&text))
    };
    if let Some(named) = std::env::var_os(variable).filter(|value| !value.is_empty()) {
        let shown = named.to_string_lossy();
        let path = which::which(&named).with_context(|| {
            tool_failure!("{variable} names {shown}, which cannot be run. Correct it or unset it")
        })?;
        return match version(&path) {
            Some(own) if own != major => bail!(tool_failure!(
                "{variable} names {shown}, which is of LLVM {own}, but rustc has LLVM {major}. Correct it or unset it"
            )),
            _ => Ok(Some(path)),
        };
    }
    if let Ok(path) = which::which(toolchain.join(name)) {
        return Ok(Some(path));
    }
    let homebrew = ["/opt/homebrew", "/usr/local"]
        .map(|prefix| format!("{prefix}/opt/llvm@{major}/bin/{name}"));
    let names = [format!("{name}-{major}"), format!("{name}{major}"), name.to_owned()];
    Ok(names
        .iter()
        .chain(&homebrew)
        .filter_map(|name| which::which(name).ok())
        .find(|path| version(path) == Some(major)))
}

/// From the output of `rustc -vV` or of an LLVM tool's `--version`.
fn llvm_major(text: &str) -> Option<u32> {
    text.split_once("LLVM version")?
        .1
        .trim_start_matches([':', ' '])
        .split('.')
        .next()?
        .parse()
        .ok()
}

/// Empty if it is not installed.
fn cargo_llvm_cov_version(project: &Project) -> Vec<u32> {
    let text = stdout(project.cargo().args(["llvm-cov", "--version"])).unwrap_or_default();
    text.split_whitespace()
        .nth(1)
        .unwrap_or_default()
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}

/// The commands that install LLVM with this system's package manager.
fn system_packages(major: u32) -> Vec<Vec<String>> {
    let has = |program: &str| which::which(program).is_ok();
    let is_root = || stdout(Command::new("id").arg("-u")).is_ok_and(|id| id.trim() == "0");
    let sudo = if has("sudo") && !is_root() { "sudo " } else { "" };
    let commands = if has("apt-get") {
        vec![
            format!("{sudo}apt-get update"),
            format!("{sudo}apt-get install -y --no-install-recommends llvm-{major}"),
        ]
    } else if has("dnf") {
        vec![format!("{sudo}dnf install -y llvm{major}")]
    } else if has("brew") {
        vec![format!("brew install llvm@{major}")]
    } else {
        Vec::new()
    };
    commands.iter().map(|command| command.split(' ').map(str::to_owned).collect()).collect()
}

fn run_installer(command: &mut Command) -> Result<()> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let shown = std::iter::once(program)
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ");
    ui::status("Installing", &shown);
    let status = command
        .stdin(Stdio::inherit())
        .stdout(std::io::stderr())
        .status()
        .with_context(|| tool_failure!("cannot run `{shown}`"))?;
    if !status.success() {
        bail!(tool_failure!("`{shown}` failed"));
    }
    Ok(())
}
