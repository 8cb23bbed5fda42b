//! Noticing when two tests of one run want different text in one golden.
//!
//! The tests may be in different processes, so each leaves its claim in a file.

use std::io::{Read, Seek, Write};

use serde::{Deserialize, Serialize};

use crate::compare::{Subject, User};
use crate::files::{digest, failed, shown};
use crate::{protocol, settings};

#[derive(Serialize, Deserialize)]
struct Claim {
    run: String,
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
    let path = settings::work_folder()
        .join(format!("claims/{:016x}", digest(golden.as_os_str().as_encoded_bytes())));
    let place = match subject.user {
        User::Function(_) => {
            format!(" at {}:{}", shown(&subject.source()), subject.declared_at.line())
        }
        User::Fixture { .. } => String::new(),
    };
    let own = Claim {
        run: run_id(),
        process: std::process::id(),
        test: format!("`{}`{place}", subject.test()),
        text: digest(text),
    };
    let rival = || {
        std::fs::create_dir_all(path.parent().expect("in a folder"))?;
        let mut file = std::fs::File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)?;
        file.lock()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // Process ids come round again, but a claim from before this binary was built is of another run.
        let is_recent =
            file.metadata()?.modified()? >= std::env::current_exe()?.metadata()?.modified()?;
        let earlier = serde_json::from_slice::<Claim>(&bytes)
            .ok()
            .filter(|earlier| is_recent && earlier.run == own.run);
        match earlier.filter(|earlier| earlier.test != own.test || earlier.process == own.process) {
            Some(earlier) => Ok(Some(earlier).filter(|earlier| earlier.text != own.text)),
            None => {
                file.set_len(0)?;
                file.rewind()?;
                file.write_all(&serde_json::to_vec(&own)?).map(|()| None)
            }
        }
    };
    match rival().map_err(failed("write", &path))? {
        Some(rival) => Err(format!(
            "{} and {} have different output for {}, so the second is refused. Give each a golden of its own",
            rival.test,
            own.test,
            shown(&golden)
        )),
        None => Ok(()),
    }
}

/// Under plain `cargo test`, the binaries of one run share cargo as their parent.
fn run_id() -> String {
    std::env::var(protocol::RUN_VAR)
        .or_else(|_| std::env::var("NEXTEST_RUN_ID"))
        .unwrap_or_else(|_| crate::process::parent_id().to_string())
}
