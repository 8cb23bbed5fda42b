//! A copy of the test that waits at a host fixture, and forks for each trial input.
//!
//! It talks through the named pipes `requests-N` and `answers-N`. A message is a number of fields, and then
//! each field's length and bytes; numbers have four little-endian bytes. A request has the time limit in
//! milliseconds, `missing` or `empty` for how the goldens look at first, and the input. An answer has how the
//! turn ended, its stderr, and the path and content of each golden that it wrote.

use std::ffi::{c_char, c_int, c_uint};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use crate::calls::{c_string, fork};
use crate::plan::Plan;
use crate::turn::{self, Turn};

extern "C" {
    pub fn _exit(status: c_int) -> !;
    fn dup2(file: c_int, number: c_int) -> c_int;
    fn memfd_create(name: *const c_char, flags: c_uint) -> c_int;
    fn mkfifo(path: *const c_char, mode: c_uint) -> c_int;
    fn waitpid(process: c_int, status: *mut c_int, options: c_int) -> c_int;
}

/// The exit code of a turn that has sent its own answer.
pub const ANSWERED: c_int = 213;
const KEPT_STDERR: u64 = 1 << 20;

/// The two ends that a turn needs in order to answer.
pub struct Answers {
    pipe: File,
    stderr: File,
}

/// Returns in the test's own process, and then once in the process of each trial.
pub fn fork_off(plan: &'static Plan, host: usize) {
    // The second time that the test comes here, the pipes exist.
    let Ok(requests) = new_pipe(&plan.scratch.join(format!("requests-{host}"))) else { return };
    let Ok(answers) = new_pipe(&plan.scratch.join(format!("answers-{host}"))) else { return };
    // Safety: the only other thread is libtest's main one, which waits and holds no lock.
    unsafe {
        if fork() == 0 && serve(plan, host, requests, answers).is_err() {
            _exit(1);
        }
    }
}

/// Returns `Ok` only in the process of a trial.
unsafe fn serve(plan: &'static Plan, host: usize, requests: File, pipe: File) -> io::Result<()> {
    let (mut requests, answers) = (BufReader::new(requests), Answers { pipe, stderr: in_memory() });
    let (mut input, nowhere) = (in_memory(), File::create("/dev/null")?);
    dup2(nowhere.as_raw_fd(), 1);
    dup2(answers.stderr.as_raw_fd(), 2);
    loop {
        let [time, goldens, content] = &read_message(&mut requests)?[..] else { continue };
        let milliseconds = String::from_utf8_lossy(time).parse().map_err(io::Error::other)?;
        empty(&answers.stderr)?;
        empty(&input)?;
        input.write_all(content)?;
        let trial = fork();
        if trial == 0 {
            let (host, goldens_are_missing) = (&plan.hosts[host], goldens == b"missing");
            let written = Vec::new();
            turn::start(
                Turn { plan, host, input, goldens_are_missing, written, answers },
                milliseconds,
            );
            return Ok(());
        }
        let mut status = 0;
        if trial < 0 || waitpid(trial, &mut status, 0) < 0 {
            return Err(io::Error::last_os_error());
        }
        let status = ExitStatus::from_raw(status);
        match (status.code(), status.signal()) {
            (Some(ANSWERED), _) => {}
            (Some(code), _) => answers.send(&format!("exit {code}"), Vec::new())?,
            (_, signal) => answers.send(&format!("signal {}", signal.unwrap_or(0)), Vec::new())?,
        }
    }
}

impl Answers {
    /// `goldens` has a path and a content in turn.
    pub fn send(&self, ending: &str, goldens: Vec<Vec<u8>>) -> io::Result<()> {
        let start = self.stderr.metadata()?.len().saturating_sub(KEPT_STDERR);
        let fields = [vec![ending.into(), content(&self.stderr, start)?], goldens].concat();
        let mut message = (fields.len() as u32).to_le_bytes().to_vec();
        for field in fields {
            message.extend((field.len() as u32).to_le_bytes());
            message.extend(field);
        }
        (&self.pipe).write_all(&message)
    }
}

fn read_message(pipe: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    let mut fields = Vec::new();
    for _ in 0..read_number(pipe)? {
        let mut field = vec![0; read_number(pipe)? as usize];
        pipe.read_exact(&mut field)?;
        fields.push(field);
    }
    Ok(fields)
}

fn read_number(pipe: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    pipe.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

/// Open at both ends, so that neither side waits for the other to open it.
fn new_pipe(path: &Path) -> io::Result<File> {
    if unsafe { mkfifo(c_string(path).as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    File::options().read(true).write(true).open(path)
}

pub fn in_memory() -> File {
    match unsafe { memfd_create(c"goldcov".as_ptr(), 0) } {
        ..0 => std::process::abort(),
        // Safety: nothing else owns it.
        file => unsafe { File::from_raw_fd(file) },
    }
}

pub fn empty(mut file: &File) -> io::Result<()> {
    file.set_len(0)?;
    file.rewind()
}

pub fn content(mut file: &File, start: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(io::SeekFrom::Start(start))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
