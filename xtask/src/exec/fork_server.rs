//! Starting a test by a fork of its binary, which spares loading and linking that for each test.
//!
//! The binary's side is `hook/fork_hook.rs`. A request on its stdin is these fields, each ended by a NUL: the paths of
//! the test's stdout and stderr, the folder for bare counters or nothing, the last argument, and each `NAME=VALUE` to
//! set. The answer on its stdout is the test's wait status.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use goldcov::tool::{Captured, Finished, LINGER, Limits, ProcessGroup};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::workspace::guard::Guard;
use crate::workspace::project::Project;

const READY: i32 = 0x676f_6c64;
const MAX_REQUEST: usize = 4096;

pub struct ForkServer {
    group: ProcessGroup,
    process: Child,
    env: HashMap<OsString, Option<OsString>>,
    /// The id under which the server finds this process's pipes in `/proc`.
    own_id: u32,
}

/// One of a test's output streams.
struct Stream {
    /// `None` after its end.
    pipe: Option<PipeReader>,
    captured: Captured,
}

impl ForkServer {
    /// The last argument of `command` must name no test, since a binary without the hook just runs.
    pub fn start(project: &Project, command: &mut Command, timeout: Duration) -> io::Result<Self> {
        let env = command
            .get_envs()
            .map(|(name, value)| (name.to_owned(), value.map(OsString::from)))
            .collect();
        command
            .env("GOLDCOV_FORK_SERVER", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut group = project.process_group();
        let id_in_proc = project.guard.as_deref().and_then(Guard::id_in_proc);
        let own_id = id_in_proc.unwrap_or_else(std::process::id);
        let mut server = Self { process: group.spawn(command)?, group, env, own_id };
        let answer = server.wait(&mut [], timeout, 0)?;
        // A shared library may have started a thread, which a fork would lack.
        let threads = std::fs::read_dir(format!("/proc/{}/task", server.process.id()))?.count();
        if answer == Some(READY) && threads == 1 {
            Ok(server)
        } else {
            Err(io::ErrorKind::Unsupported.into())
        }
    }

    /// Runs a command that differs from the server's only in its last argument, and in variables that it sets. With
    /// `counters`, it leaves in that folder its bare counters, and no profile. After an error, the server is of no use.
    pub fn run(
        &mut self,
        command: &Command,
        counters: Option<&Path>,
        limits: Limits,
    ) -> io::Result<Finished> {
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        let mut fields =
            Vec::from([&to_stdout, &to_stderr].map(|pipe| {
                OsString::from(format!("/proc/{}/fd/{}", self.own_id, pipe.as_raw_fd()))
            }));
        fields.push(counters.unwrap_or(Path::new("")).into());
        fields.extend(command.get_args().last().map(OsString::from));
        for (name, value) in command.get_envs() {
            if let Some(value) = value
                && self.env.get(name).and_then(Option::as_deref) != Some(value)
            {
                fields.push([name, value].join("=".as_ref()));
            }
        }
        let request: Vec<u8> =
            fields.iter().flat_map(|field| [field.as_bytes(), b"\0"].concat()).collect();
        if request.len() > MAX_REQUEST {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&request)?;

        let mut streams =
            [stdout, stderr].map(|pipe| Stream { pipe: Some(pipe), captured: Captured::default() });
        let status = self.wait(&mut streams, limits.time, limits.output_bytes)?;
        drop((to_stdout, to_stderr));
        if status.is_none() || !read_to_end(&mut streams, limits.output_bytes)? {
            self.group.end(&mut self.process);
            read_to_end(&mut streams, limits.output_bytes)?;
        }
        let [stdout, stderr] = streams.map(|stream| stream.captured.with_last(limits.output_bytes));
        Ok(Finished { status: status.map(ExitStatus::from_raw), stdout, stderr })
    }

    /// False once a test has been ended by force, since that ends the server too.
    pub fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    /// Reads `streams` until the server answers. `None` if it has not within `time`.
    fn wait(
        &mut self,
        streams: &mut [Stream],
        time: Duration,
        limit: usize,
    ) -> io::Result<Option<i32>> {
        let (answers, started) = (self.process.stdout.as_mut().expect("piped"), Instant::now());
        while let Some(left) = time.checked_sub(started.elapsed()) {
            if read_some(streams, Some(answers), left, limit)? {
                let mut answer = [0; 4];
                // The hook writes it at once. To read on after less could wait for ever.
                if answers.read(&mut answer)? < answer.len() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                return Ok(Some(i32::from_ne_bytes(answer)));
            }
        }
        Ok(None)
    }
}

impl Drop for ForkServer {
    fn drop(&mut self) {
        self.group.end(&mut self.process);
    }
}

/// False if something that the test started keeps a stream open for too long.
fn read_to_end(streams: &mut [Stream], limit: usize) -> io::Result<bool> {
    let started = Instant::now();
    while streams.iter().any(|stream| stream.pipe.is_some()) {
        let Some(left) = LINGER.checked_sub(started.elapsed()) else { return Ok(false) };
        read_some(streams, None, left, limit)?;
    }
    Ok(true)
}

/// Waits for up to `time`, and reads from the streams that have something. Returns whether `other` can be read.
fn read_some(
    streams: &mut [Stream],
    other: Option<&dyn AsFd>,
    time: Duration,
    limit: usize,
) -> io::Result<bool> {
    let pipes = streams.iter().flat_map(|stream| &stream.pipe).map(AsFd::as_fd);
    let mut polled: Vec<_> = pipes
        .chain(other.map(AsFd::as_fd))
        .map(|pipe| PollFd::from_borrowed_fd(pipe, PollFlags::IN))
        .collect();
    match poll(&mut polled, Timespec::try_from(time).ok().as_ref()) {
        Err(rustix::io::Errno::INTR) => return Ok(false),
        result => result?,
    };
    let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let (mut ready, mut chunk) = (ready.into_iter(), [0; 16 << 10]);
    for stream in streams {
        if let Some(pipe) = &mut stream.pipe
            && ready.next() == Some(true)
        {
            match pipe.read(&mut chunk)? {
                0 => stream.pipe = None,
                length => stream.captured.push(&chunk[..length], limit),
            }
        }
    }
    Ok(ready.next() == Some(true))
}
