//! A copy of the test that waits at a host fixture, and forks for each trial input.
//!
//! It talks through the named pipes `requests-N` and `answers-N`. A message is a number of fields, and then
//! each field's length and bytes; numbers have four little-endian bytes. A request has the time limit in
//! milliseconds, `missing` or `empty` for how the goldens look at first, and the input. One with no fields ends
//! a process that has stayed for more trials. An answer has how the turn ended, its stderr, and the path and
//! content of each golden that it wrote.

use std::ffi::{c_char, c_int, c_uint};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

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

pub struct Server {
    requests: File,
    answers: File,
    stderr: File,
    pub input: File,
}

/// A trial whose input is in place.
#[derive(Clone, Copy)]
pub struct Request {
    pub milliseconds: i64,
    /// Otherwise they are empty until they are written.
    pub goldens_are_missing: bool,
}

/// Returns in the test's own process, and then once in each process that is forked for trials.
pub fn fork_off(plan: &'static Plan, host: usize) {
    let path_of = |name: &str| plan.scratch.join(format!("{name}-{host}"));
    // The second time that the test comes here, the pipes exist.
    if path_of("requests").exists() {
        return;
    }
    // A fork has only the thread that made it. It would keep the others' locks taken, and their pipes open.
    if plan.scratch.join("threads").exists() || has_other_threads() {
        return plan.log("threads", &plan.hosts[host].input);
    }
    let Ok(requests) = new_pipe(&path_of("requests")) else { return };
    let Ok(answers) = new_pipe(&path_of("answers")) else { return };
    // Safety: the only other thread is libtest's main one, which waits and holds no lock.
    unsafe {
        if fork() == 0 {
            let server = Server { requests, answers, stderr: in_memory(), input: in_memory() };
            match server.serve() {
                Ok(request) => turn::start(Turn::new(plan, &plan.hosts[host], server, request)),
                Err(_) => _exit(1),
            }
        }
    }
}

/// Whether there is a thread besides this one and libtest's main thread, which only waits.
fn has_other_threads() -> bool {
    let own = fs::read_link("/proc/thread-self").unwrap_or_default();
    let is_main = own.ends_with(std::process::id().to_string());
    let expected = if is_main { 1 } else { 2 };
    // A thread that has just been joined is still listed for a moment.
    for _ in 0..50 {
        if fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() <= expected) {
            return false;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    true
}

impl Server {
    /// Returns `Ok` only in the process of a trial.
    unsafe fn serve(&self) -> io::Result<Request> {
        dup2(File::create("/dev/null")?.as_raw_fd(), 1);
        dup2(self.stderr.as_raw_fd(), 2);
        loop {
            let Some(request) = self.next_request()? else { continue };
            let (trial, mut status) = (fork(), 0);
            if trial == 0 {
                return Ok(request);
            }
            if trial < 0 || waitpid(trial, &mut status, 0) < 0 {
                return Err(io::Error::last_os_error());
            }
            let status = ExitStatus::from_raw(status);
            match (status.code(), status.signal()) {
                (Some(ANSWERED), _) => {}
                (Some(code), _) => self.send(&format!("exit {code}"), Vec::new())?,
                (_, signal) => self.send(&format!("signal {}", signal.unwrap_or(0)), Vec::new())?,
            }
        }
    }

    /// `None` for one with no fields. Nothing is read ahead, since another process may read the next.
    pub fn next_request(&self) -> io::Result<Option<Request>> {
        let [time, goldens, content] = &read_message(&mut &self.requests)?[..] else {
            return Ok(None);
        };
        let milliseconds = String::from_utf8_lossy(time).parse().map_err(io::Error::other)?;
        empty(&self.stderr)?;
        self.input.write_all_at(content, 0)?;
        self.input.set_len(content.len() as u64)?;
        Ok(Some(Request { milliseconds, goldens_are_missing: goldens == b"missing" }))
    }

    /// `goldens` has a path and a content in turn.
    pub fn send(&self, ending: &str, goldens: Vec<Vec<u8>>) -> io::Result<()> {
        let start = self.stderr.metadata()?.len().saturating_sub(KEPT_STDERR);
        let fields = [vec![ending.into(), content(&self.stderr, start)?], goldens].concat();
        let mut message = (fields.len() as u32).to_le_bytes().to_vec();
        for field in fields {
            message.extend((field.len() as u32).to_le_bytes());
            message.extend(field);
        }
        (&self.answers).write_all(&message)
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
