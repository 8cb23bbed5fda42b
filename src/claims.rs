//! Noticing when two tests of one run want different text in one golden.
//!
//! The tests may be in different processes, so each leaves its claim in a file. Only the first can
//! make that file, so there is no need for a lock.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::compare::{Subject, User};
use crate::files::{digest, failed, shown, with_suffix};
use crate::settings;

/// How long the claims of a run are kept.
const LIFE: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
struct Claim {
    process: u32,
    test: String,
    text: u64,
}

/// Fails if another test of this run has claimed the golden for other text.
pub fn claim(subject: &Subject, text: &[u8]) -> Result<(), String> {
    let folder = subject.golden.parent().and_then(|folder| folder.canonicalize().ok());
    let golden = folder
        .zip(subject.golden.file_name())
        .map_or_else(|| subject.golden.to_owned(), |(folder, name)| folder.join(name));
    let path = run_folder().join(format!("{:016x}", digest(golden.as_os_str().as_encoded_bytes())));
    let place = match subject.user {
        User::Function(_) => {
            format!(" at {}:{}", shown(&subject.source()), subject.declared_at.line())
        }
        User::Fixture { .. } => String::new(),
    };
    let own = Claim {
        process: std::process::id(),
        test: format!("`{}`{place}", subject.test()),
        text: digest(text),
    };
    match rival(&path, &own).map_err(failed("write", &path))? {
        Some(rival) => Err(format!(
            "{} and {} have different output for {}, so the second is refused. Give each a golden of its own",
            rival.test,
            own.test,
            shown(&golden)
        )),
        None => Ok(()),
    }
}

/// Makes the claim, unless there is one. Returns that one if it is for other text.
fn rival(path: &Path, own: &Claim) -> io::Result<Option<Claim>> {
    let draft = with_suffix(path, &format!("-{}-{:?}", own.process, std::thread::current().id()));
    std::fs::create_dir_all(path.parent().expect("in a folder"))?;
    std::fs::write(&draft, serde_json::to_vec(own)?)?;
    // A link appears whole, and only where there is no file yet.
    if std::fs::hard_link(&draft, path).is_err() {
        match current_claim(path, own) {
            Some(earlier) => {
                std::fs::remove_file(draft)?;
                return Ok((earlier.text != own.text).then_some(earlier));
            }
            None => return std::fs::rename(draft, path).map(|()| None),
        }
    }
    std::fs::remove_file(draft).map(|()| None)
}

/// The claim in `path`, unless it is left from another run or from an earlier try of the same test.
fn current_claim(path: &Path, own: &Claim) -> Option<Claim> {
    // Process ids come round again, but a claim from before this binary was built is of another run.
    if modified(path)? < modified(&std::env::current_exe().ok()?)? {
        return None;
    }
    let earlier: Claim = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    (earlier.test != own.test || earlier.process == own.process).then_some(earlier)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// The folder of this run's claims. Those of old runs are deleted on the way.
fn run_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let all = settings::work_folder().join("claims");
        for old in all.read_dir().into_iter().flatten().flatten() {
            if modified(&old.path()).and_then(|time| time.elapsed().ok()) > Some(LIFE) {
                // Another test may be at it too.
                let _ = std::fs::remove_dir_all(old.path());
            }
        }
        // Under plain `cargo test`, the binaries of one run share cargo as their parent.
        let run = settings::run_id().unwrap_or_else(|| crate::process::parent_id().to_string());
        all.join(format!("run-{:016x}", digest(run.as_bytes())))
    });
    &FOLDER
}
