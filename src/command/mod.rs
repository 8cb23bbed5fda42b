//! Command cases: a real process in a fresh folder.

pub mod case;
mod transcript;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::checks::Check;
use crate::compare::{Form, Judged, Pinned};
use crate::files::{failed, shown};
use crate::process::{Finished, Limits, ProcessGroup, describe_status};
use crate::{Rules, diff, programs, secrets};
use case::Case;

const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// What a program needs in order to start, and to leave its coverage with the test's.
const PASSED_ON: [&str; 9] = [
    crate::protocol::SWITCHES_VAR,
    crate::protocol::MUTANT_VAR,
    crate::protocol::PROBE_LOG_VAR,
    "LD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "LLVM_PROFILE_FILE",
    "SYSTEMROOT",
    "PATHEXT",
    "COMSPEC",
];

/// Runs the case whose file is `path` and has the content `input`.
pub fn evaluate(suite_rules: &Rules, input: &[u8], path: &Path) -> Judged {
    let mut rules = suite_rules.clone();
    let case = Case::parse(input, path);
    let expected_failure = case.as_ref().ok().and_then(|case| case.expect_fail.clone());
    let result = case.and_then(|case| {
        add_rules(&case, &mut rules, path).and_then(|()| pin(&case, &rules, input, path))
    });
    Judged { result, secrets: rules.secrets, expected_failure }
}

/// Runs a case, and says only how it ended.
pub fn probe(input: &[u8], path: &Path) -> Result<Finished, String> {
    let case = Case::parse(input, path)?;
    add_rules(&case, &mut Rules::new(), path)?;
    Ok(execute(&case, path)?.finished)
}

/// Declares the secrets of the case in `path` without running it. Its own test reports its mistakes.
pub fn declare_secrets(path: &Path) {
    let input = crate::files::read(path).unwrap_or_default();
    if String::from_utf8_lossy(&input).contains("secrets") {
        let _ =
            Case::parse(&input, path).and_then(|case| add_rules(&case, &mut Rules::new(), path));
    }
}

fn add_rules(case: &Case, rules: &mut Rules, path: &Path) -> Result<(), String> {
    for mask in &case.mask {
        let mut mask = mask.0.clone();
        mask.declared_at = shown(path);
        rules.add_mask(mask);
    }
    // The suite's validators read what a consumer would, which a failed command does not print.
    rules.checks.retain(|check| case.status == 0 || !check.is_validator());
    rules.checks.extend(case.checks());
    for name in &case.secrets {
        let value = case
            .env
            .get(name)
            .cloned()
            .or_else(|| env::var(name).ok())
            .or_else(|| case.inherit.contains(name).then(String::new));
        let value = value.ok_or_else(|| {
            format!(
                "{}: `secrets` names {name}, which is in neither `env` nor `inherit`",
                shown(path)
            )
        })?;
        rules.add_secret(&format!("{}: the secret {name}", shown(path)), &value);
    }
    Ok(())
}

struct Execution {
    finished: Finished,
    /// Where it ran, and what was there at the start.
    folder: PathBuf,
    before: transcript::Snapshot,
    temporary: tempfile::TempDir,
}

fn execute(case: &Case, path: &Path) -> Result<Execution, String> {
    let temporary = tempfile::Builder::new()
        .prefix("goldcov-case")
        .tempdir()
        .map_err(failed("make a folder in", &env::temp_dir()))?;
    let folder = temporary.path().join("case");
    let before = prepare(case, path, temporary.path(), &folder)
        .map_err(failed("lay out the files of", path))?;
    let program = &case.run.0[0];
    let found = programs::find(program, &folder)
        .map_err(|error| format!("{}: cannot run `{program}`: {error}", shown(path)))?;
    let mut command = Command::new(found);
    command
        .args(&case.run.0[1..])
        .current_dir(&folder)
        .env_clear()
        .env("PATH", programs::search_path()?)
        .envs(environment(case, temporary.path()));
    let limits =
        Limits { time: case.timeout, output_bytes: MAX_OUTPUT_BYTES, stop_on_overflow: true };
    // The group ends here, so nothing that the command left running can still change the folder.
    let finished = ProcessGroup::default().run(&mut command, case.stdin.as_bytes(), limits).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("{}: cannot run `{program}`: it is neither a binary of this package nor a program on PATH", shown(path)),
        _ => format!("{}: cannot run `{program}`: {error}", shown(path)),
    })?;
    Ok(Execution { finished, folder, before, temporary })
}

fn pin(case: &Case, rules: &Rules, input: &[u8], path: &Path) -> Result<Pinned, String> {
    let mut masker = rules.masker()?;
    let Execution { finished, folder, before, temporary } = execute(case, path)?;
    masker.add_folder("dir", &folder);
    masker.add_folder("temp", temporary.path());
    if let Some(home) = case.env.get("HOME") {
        masker.add_home(home.as_ref());
    }
    let program = &case.run.0[0];
    if finished.stdout.overflowed || finished.stderr.overflowed {
        return Err(format!("`{program}` printed more than the limit of 64 MiB, and was ended"));
    }
    let (stdout, stderr) = (finished.stdout.bytes, finished.stderr.bytes);
    let mut said = || {
        format!(
            "stdout:\n{}stderr:\n{}",
            diff::excerpt(&secrets::hide(&masker.text(stdout.clone()))),
            diff::excerpt(&secrets::hide(&masker.text(stderr.clone())))
        )
    };
    let Some(status) = finished.status.map(describe_status) else {
        return Err(format!(
            "`{program}` timed out after {}, and was ended with all that it started\n{}",
            humantime::format_duration(case.timeout),
            said()
        ));
    };
    if status != case.status.to_string() && case.expect_fail.is_none() {
        return Err(format!(
            "`{program}` ended with status {status}, and {} says `status = {}`. No update overrides this.\n{}",
            shown(path),
            case.status,
            said()
        ));
    }
    let masked = match masker.main_output(stdout.clone()) {
        Err(_) if status != "0" => masker.text(stdout.clone()),
        other => other?,
    };
    rules.check(input, &stdout, &masked, false)?;
    let after = transcript::snapshot(&folder).map_err(failed("read the folder of", path))?;
    let bytes =
        transcript::write(&status, &masked, stderr, &before, after, &mut masker)?.into_bytes();
    let validated = rules.checks.iter().any(Check::may_run_project_code);
    Ok(Pinned {
        bytes,
        form: Form::Transcript,
        masked: masker.count,
        masks: masker.uses,
        hidden: masker.hidden,
        validated,
    })
}

/// Fills `folder` from the folder `<case>.in`, then from the case's `files`.
fn prepare(
    case: &Case,
    path: &Path,
    temporary: &Path,
    folder: &Path,
) -> io::Result<transcript::Snapshot> {
    [folder, &temporary.join("home"), &temporary.join("tmp")]
        .into_iter()
        .try_for_each(fs::create_dir)?;
    let template = path.with_extension("in");
    if template.is_dir() {
        for entry in walkdir::WalkDir::new(&template).min_depth(1).follow_links(true) {
            let entry = entry?;
            let copy =
                folder.join(entry.path().strip_prefix(&template).expect("walked from there"));
            if entry.file_type().is_dir() {
                fs::create_dir(copy)?
            } else {
                fs::copy(entry.path(), copy).map(drop)?
            }
        }
    }
    for (name, content) in &case.files {
        let file = folder.join(&name.0);
        fs::create_dir_all(file.parent().expect("inside the folder"))?;
        fs::write(file, content)?;
    }
    transcript::snapshot(folder)
}

fn environment<'a>(case: &'a Case, temporary: &Path) -> BTreeMap<&'a str, OsString> {
    let mut variables = BTreeMap::from([("TZ", "UTC".into()), ("LANG", "C.UTF-8".into())]);
    for (folder, names) in [("home", &["HOME", "USERPROFILE"][..]), ("tmp", &["TMPDIR", "TEMP"])] {
        // The first name is Unix's, and the second Windows's.
        variables.insert(names[usize::from(cfg!(windows))], temporary.join(folder).into());
    }
    variables.extend(
        PASSED_ON
            .into_iter()
            .chain(case.inherit.iter().map(String::as_str).filter(|name| *name != "PATH"))
            .filter_map(|name| Some((name, env::var_os(name)?))),
    );
    variables.extend(case.env.iter().map(|(name, value)| (name.as_str(), value.into())));
    variables
}
