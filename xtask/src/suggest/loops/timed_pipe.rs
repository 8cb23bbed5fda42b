//! One end of a named pipe, on which nothing waits past a deadline.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Instant;

pub struct TimedPipe {
    file: File,
    /// After it, a read or a write that would wait fails with [`io::ErrorKind::TimedOut`].
    pub deadline: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Read,
    Write,
}

impl TimedPipe {
    /// `None` if there is no such pipe, or if nothing would read what is written to it.
    pub fn open(path: &Path, direction: Direction) -> io::Result<Option<Self>> {
        let mut options = File::options();
        options.read(direction == Direction::Read).write(direction == Direction::Write);
        let file = open_without_waiting(path, &mut options)?;
        Ok(file.map(|file| Self { file, deadline: Instant::now() }))
    }

    fn when_ready(
        &self,
        direction: Direction,
        mut transfer: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match transfer(&self.file) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.wait(direction)?,
                result => return result,
            }
        }
    }

    #[cfg(unix)]
    fn wait(&self, direction: Direction) -> io::Result<()> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let event = if direction == Direction::Read { PollFlags::IN } else { PollFlags::OUT };
        let left = Timespec::try_from(self.deadline.saturating_duration_since(Instant::now()));
        match poll(&mut [PollFd::new(&self.file, event)], left.ok().as_ref())? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }

    #[cfg(not(unix))]
    fn wait(&self, _: Direction) -> io::Result<()> {
        let is_late = Instant::now() > self.deadline;
        Err(if is_late { io::ErrorKind::TimedOut } else { io::ErrorKind::Unsupported }.into())
    }
}

#[cfg(unix)]
fn open_without_waiting(path: &Path, options: &mut OpenOptions) -> io::Result<Option<File>> {
    use std::os::unix::fs::OpenOptionsExt;
    match options.custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENXIO)) => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(not(unix))]
fn open_without_waiting(_: &Path, _: &mut OpenOptions) -> io::Result<Option<File>> {
    Ok(None)
}

impl Read for TimedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(Direction::Read, |mut file| file.read(buffer))
    }
}

impl Write for TimedPipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(Direction::Write, |mut file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
