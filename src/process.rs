//! Child processes that cannot outlive their time or their parent.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Processes that end together: on [`kill`](Self::kill), on drop, or when this process dies.
///
/// On Unix the group's leader is a shell that kills the group once a pipe from this process
/// closes. On Windows the group is a job object, which ends its processes once its handle closes.
/// The system closes both however we die, so Ctrl-C and `kill -9` need no handler.
#[derive(Default)]
pub struct ProcessGroup {
    #[cfg(unix)]
    leader: Option<Child>,
    #[cfg(windows)]
    job: Option<win32job::Job>,
    /// What starts its members, where that is not [`Command::spawn`].
    pub spawner: Option<Spawner>,
}

/// Starts a command, and may put limits on the process.
pub type Spawner = Arc<dyn Fn(&mut Command) -> io::Result<Child> + Send + Sync>;

/// What a process may use before it is ended.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Wall time.
    pub time: Duration,
    /// How much of the end of each output stream is kept.
    pub output_bytes: usize,
    /// Whether writing more than that ends the process.
    pub stop_on_overflow: bool,
}

/// How a process ended.
pub struct Finished {
    /// `None` when it was ended for passing a limit.
    pub status: Option<ExitStatus>,
    /// Its standard output.
    pub stdout: Captured,
    /// Its standard error.
    pub stderr: Captured,
}

/// The end of an output stream.
#[derive(Default)]
pub struct Captured {
    /// What was kept.
    pub bytes: Vec<u8>,
    /// Whether earlier bytes were dropped.
    pub overflowed: bool,
}

impl Captured {
    /// Adds `chunk`, and keeps between `limit` bytes and twice as many.
    pub fn push(&mut self, chunk: &[u8], limit: usize) {
        self.bytes.extend_from_slice(chunk);
        let excess = self.bytes.len().saturating_sub(limit);
        self.overflowed |= excess > 0;
        if excess > limit {
            self.bytes.drain(..excess);
        }
    }

    /// With only its last `limit` bytes.
    pub fn with_last(mut self, limit: usize) -> Self {
        self.bytes.drain(..self.bytes.len().saturating_sub(limit));
        self
    }

    /// What was kept, less a first line that was cut, which could hold half of a secret.
    pub fn whole_lines(&self) -> &[u8] {
        let after_break = || {
            self.bytes.iter().position(|&byte| byte == b'\n').map_or(self.bytes.len(), |at| at + 1)
        };
        &self.bytes[if self.overflowed { after_break() } else { 0 }..]
    }
}

const TICK: Duration = Duration::from_millis(25);
/// How long a process's own children may keep its output open after it has exited.
pub const LINGER: Duration = Duration::from_millis(500);

impl ProcessGroup {
    /// Starts `command` as a member of the group.
    #[cfg(unix)]
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        use std::os::unix::process::CommandExt;
        if self.leader.as_mut().is_none_or(|leader| !matches!(leader.try_wait(), Ok(None))) {
            self.leader = Some(start_leader()?);
        }
        command.process_group(self.leader.as_ref().map_or(0, Child::id) as i32);
        self.spawn_outside(command)
    }

    /// Starts `command` as a member of the group.
    #[cfg(windows)]
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        use std::os::windows::io::AsRawHandle;
        use std::os::windows::process::CommandExt;
        // Otherwise the console sends it Ctrl-C too, and a search would take its end for a crash.
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        let mut child = self.spawn_outside(command.creation_flags(CREATE_NEW_PROCESS_GROUP))?;
        let job = match &mut self.job {
            Some(job) => job,
            none => {
                let mut limits = win32job::ExtendedLimitInfo::new();
                none.insert(win32job::Job::create_with_limit_info(
                    limits.limit_kill_on_job_close(),
                )?)
            }
        };
        // A process that has already ended cannot join, and need not.
        match job.assign_process(child.as_raw_handle() as isize) {
            Err(error) if child.try_wait()?.is_none() => {
                child.kill()?;
                Err(error.into())
            }
            _ => Ok(child),
        }
    }

    /// Starts `command` as a member would be started, without making it one.
    pub fn spawn_outside(&self, command: &mut Command) -> io::Result<Child> {
        spawn_in_turn(|| match &self.spawner {
            Some(spawner) => spawner(command),
            None => command.spawn(),
        })
    }

    /// Runs `command` to its end or to a limit, feeding it `stdin` and capturing its output.
    pub fn run(
        &mut self,
        command: &mut Command,
        stdin: &[u8],
        limits: Limits,
    ) -> io::Result<Finished> {
        self.run_until(command, stdin, limits, &|| false)
    }

    /// As [`run`](Self::run), but it also ends the process once `is_cancelled` holds.
    pub fn run_until(
        &mut self,
        command: &mut Command,
        stdin: &[u8],
        limits: Limits,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Finished> {
        let input = if stdin.is_empty() { Stdio::null() } else { Stdio::piped() };
        let mut child =
            self.spawn(command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        if let Some(mut pipe) = child.stdin.take() {
            let stdin = stdin.to_vec();
            // A program may exit without reading its input.
            thread::spawn(move || pipe.write_all(&stdin).ok());
        }
        let (open, closed) = mpsc::channel::<()>();
        let stdout =
            capture(child.stdout.take().expect("piped"), limits.output_bytes, open.clone());
        let stderr = capture(child.stderr.take().expect("piped"), limits.output_bytes, open);
        let still_open = |wait| closed.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);

        let started = Instant::now();
        let mut pause = Duration::from_micros(20);
        let status = loop {
            let open = still_open(TICK);
            if let Some(status) = child.try_wait()? {
                break Some(status);
            }
            let flooded = limits.stop_on_overflow
                && [&stdout, &stderr].iter().any(|s| s.lock().unwrap().overflowed);
            if flooded || started.elapsed() >= limits.time || is_cancelled() {
                self.end(&mut child);
                break None;
            }
            if !open {
                thread::sleep(pause);
                pause = (pause * 2).min(TICK);
            }
        };
        if still_open(LINGER) {
            self.kill();
            still_open(LINGER);
        }
        let take = |stream: Arc<Mutex<Captured>>| {
            std::mem::take(&mut *stream.lock().unwrap()).with_last(limits.output_bytes)
        };
        Ok(Finished { status, stdout: take(stdout), stderr: take(stderr) })
    }

    /// Ends `child` and the rest of the group, and waits for it.
    pub fn end(&mut self, child: &mut Child) {
        self.kill();
        // It may have left the group. An error means that it has already gone.
        let _ = child.kill();
        let _ = child.wait();
    }

    /// Ends every member. The group can be used again.
    pub fn kill(&mut self) {
        #[cfg(windows)]
        drop(self.job.take());
        #[cfg(unix)]
        if let Some(mut leader) = self.leader.take() {
            // A line ends its wait even if another process has inherited this end of the pipe.
            let _ = leader.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
            let _ = leader.wait();
        }
    }
}

/// Calls `spawn`, which starts a process, when that is safe beside other threads that do so.
///
/// macOS cannot make a pipe and mark it close-on-exec in one step. A program that another thread starts in between
/// inherits the pipe, and keeps it open (rust-lang/rust#95584). So there, one thread spawns at a time.
pub fn spawn_in_turn(spawn: impl FnOnce() -> io::Result<Child>) -> io::Result<Child> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = cfg!(target_vendor = "apple").then(|| TURN.lock());
    spawn()
}

/// A member that touches the terminal gets the whole group stopped, and a stopped leader would
/// never end it. So no member starts before the leader has said that it ignores those signals.
#[cfg(unix)]
fn start_leader() -> io::Result<Child> {
    use std::os::unix::process::CommandExt;
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", "trap '' INT TERM HUP TSTP TTIN TTOU; echo; read _; kill -9 0"])
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0);
    let mut leader = spawn_in_turn(|| shell.spawn())?;
    leader.stdout.take().expect("piped").read_exact(&mut [0])?;
    Ok(leader)
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Reads `pipe` on a thread of its own, which drops `open` at the end of the stream.
pub fn capture(
    mut pipe: impl Read + Send + 'static,
    limit: usize,
    open: mpsc::Sender<()>,
) -> Arc<Mutex<Captured>> {
    let shared = Arc::new(Mutex::new(Captured::default()));
    let sink = Arc::clone(&shared);
    thread::spawn(move || {
        let _open = open;
        let mut chunk = [0; 16 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut chunk) {
            sink.lock().unwrap().push(&chunk[..length], limit);
        }
    });
    shared
}

/// The id of the process that started this one or, where that is not known, of this one.
pub fn parent_id() -> u32 {
    #[cfg(unix)]
    return std::os::unix::process::parent_id();
    #[cfg(not(unix))]
    return std::process::id();
}

/// The code with which a process exited. `None` if it crashed or was killed.
pub fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().filter(|&code| !(cfg!(windows) && is_windows_exception(code)))
}

/// Windows has no signals. A process that crashes there exits with an `NTSTATUS` error, such as 0xC0000005 for a bad
/// address, 0xC00000FD for a stack overflow or 0xC0000409 for an abort.
fn is_windows_exception(code: i32) -> bool {
    code as u32 >> 28 == 0xC
}

/// An exit code, or the signal that ended a process.
pub fn describe_status(status: ExitStatus) -> String {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return format!("signal {signal}");
    }
    status.code().unwrap_or_default().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_exit_code_is_no_windows_exception() {
        for exception in [0xC000_0005_u32, 0xC000_00FD, 0xC000_0409] {
            assert!(is_windows_exception(exception as i32));
        }
        for code in [0, 1, 101, -1, -255] {
            assert!(!is_windows_exception(code));
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_group_is_killed_though_the_pipe_to_its_leader_has_leaked() {
        use std::os::fd::AsFd;
        let mut group = ProcessGroup::default();
        let mut member = group.spawn(Command::new("sleep").arg("600")).unwrap();
        let pipe = group.leader.as_ref().unwrap().stdin.as_ref().unwrap();
        let _leaked = pipe.as_fd().try_clone_to_owned().unwrap();
        group.kill();
        assert_eq!(describe_status(member.wait().unwrap()), "signal 9");
    }
}
