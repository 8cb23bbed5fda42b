//! A started loop, with a server waiting at each of its hosts. `hook/driver/server.rs` has the messages.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::answer::{Answer, AtFirst};
use super::driver::{Driven, View};
use super::find::Loop;
use super::timed_pipe::{Direction, TimedPipe};
use crate::collect::llvm::live_counters::LiveCounters;
use crate::model::run::Hits;
use crate::suggest::launcher::Launcher;
use crate::support::exit::tool_failure;

/// The driver ends a trial that is out of time, and answers. After this much longer, it is taken to hang itself.
const ANSWER_TIME: Duration = Duration::from_secs(3);

pub struct LoopProcess<'a> {
    launcher: Launcher<'a>,
    of: Loop,
    /// By host. `None` for one that the test did not come to.
    servers: Vec<Option<Server>>,
    counters: Option<LiveCounters<'a>>,
    pub driven: Driven,
}

struct Server {
    requests: TimedPipe,
    answers: BufReader<TimedPipe>,
    /// Whether it has had a trial since it last started afresh.
    is_used: bool,
}

impl<'a> LoopProcess<'a> {
    pub fn start(launcher: &Launcher<'a>, of: &Loop) -> Result<Self> {
        let view = View {
            hosts: &of.hosts,
            fixture_files: &of.fixture_files,
            hidden: &of.hidden,
            added: Vec::new(),
            only_compares: of.only_compares,
        };
        let driven = Driven::run(launcher, &of.test, &view)?;
        let mut counters = launcher.counters(driven.scratch.path());
        if let Some(counters) = &mut counters {
            counters.discover()?;
            counters.take()?;
        }
        let servers = (0..of.hosts.len())
            .map(|host| Server::connect(driven.scratch.path(), host))
            .collect::<io::Result<_>>()
            .with_context(|| tool_failure!("cannot open a pipe to the loop of {}", of.name))?;
        Ok(Self { launcher: launcher.clone(), of: of.clone(), servers, counters, driven })
    }

    /// Ends the processes that have stayed for more trials, so that the next one has a fork to itself.
    pub fn start_afresh(&mut self) {
        for server in self.servers.iter_mut().flatten().filter(|server| server.is_used) {
            server.is_used = false;
            // If it is gone, the next request says so.
            let _ = server.send(&[], ANSWER_TIME);
        }
    }

    pub fn has_server(&self, host: usize) -> bool {
        self.servers[host].is_some()
    }

    pub fn ask(
        &mut self,
        host: usize,
        input: &[u8],
        goldens: AtFirst,
        timeout: Duration,
    ) -> Result<(Answer, Hits)> {
        let milliseconds = timeout.as_millis().clamp(1, u32::MAX.into()).to_string();
        let goldens = match goldens {
            AtFirst::Missing => "missing",
            AtFirst::Empty => "empty",
        };
        let request = [milliseconds.as_bytes(), goldens.as_bytes(), input];
        let fields = match &mut self.servers[host] {
            Some(server) => server.exchange(&request, timeout.saturating_add(ANSWER_TIME)),
            None => Err(io::ErrorKind::NotFound.into()),
        };
        let hits = self.counters.as_mut().map(LiveCounters::take).transpose()?.unwrap_or_default();
        if fields.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
            // Its late answer would be taken for that to the next input.
            *self = Self::start(&self.launcher, &self.of)?;
            return Ok((Answer::timed_out(), hits));
        }
        let fields = fields.with_context(|| {
            tool_failure!("the loop of {} has stopped taking inputs", self.of.name)
        })?;
        Ok((Answer::new(fields, self.launcher.executor.project), hits))
    }
}

impl Server {
    /// `None` if none is waiting at that host.
    fn connect(scratch: &Path, host: usize) -> io::Result<Option<Self>> {
        let open =
            |name, direction| TimedPipe::open(&scratch.join(format!("{name}-{host}")), direction);
        let Some(answers) = open("answers", Direction::Read)? else { return Ok(None) };
        let Some(requests) = open("requests", Direction::Write)? else { return Ok(None) };
        Ok(Some(Self { requests, answers: BufReader::new(answers), is_used: false }))
    }

    /// `time` is for the request and its answer together.
    fn send(&mut self, request: &[&[u8]], time: Duration) -> io::Result<()> {
        // The driver's own timer takes no more.
        let deadline = Instant::now() + time.min(Duration::from_millis(u32::MAX.into()));
        self.requests.deadline = deadline;
        self.answers.get_mut().deadline = deadline;
        let mut message = (request.len() as u32).to_le_bytes().to_vec();
        for field in request {
            message.extend((field.len() as u32).to_le_bytes());
            message.extend(*field);
        }
        self.requests.write_all(&message)
    }

    fn exchange(&mut self, request: &[&[u8]], time: Duration) -> io::Result<Vec<Vec<u8>>> {
        self.is_used = true;
        self.send(request, time)?;
        let mut fields = Vec::new();
        for _ in 0..self.read_number()? {
            let mut field = vec![0; self.read_number()? as usize];
            self.answers.read_exact(&mut field)?;
            fields.push(field);
        }
        Ok(fields)
    }

    fn read_number(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.answers.read_exact(&mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }
}
