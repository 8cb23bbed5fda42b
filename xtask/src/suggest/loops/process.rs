//! A started loop, with a server waiting at each of its hosts. `hook/driver/server.rs` has the messages.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result};

use super::answer::{Answer, AtFirst};
use super::driver::{Driven, View};
use super::find::Loop;
use crate::collect::llvm::live_counters::LiveCounters;
use crate::model::run::Hits;
use crate::suggest::launcher::Launcher;
use crate::support::exit::tool_failure;
use crate::workspace::project::Project;

pub struct LoopProcess<'a> {
    project: &'a Project,
    name: String,
    /// By host. `None` for one that the test did not come to.
    servers: Vec<Option<Server>>,
    counters: Option<LiveCounters<'a>>,
    pub driven: Driven,
}

struct Server {
    requests: File,
    answers: BufReader<File>,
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
        let connect = |host: usize| {
            let pipe = |name: &str| driven.scratch.path().join(format!("{name}-{host}"));
            // While this end writes too, the other opens at once, even if the server is gone.
            let _both_ends = File::options().read(true).write(true).open(pipe("answers")).ok()?;
            let answers = BufReader::new(File::open(pipe("answers")).ok()?);
            let _both_ends = File::options().read(true).write(true).open(pipe("requests")).ok()?;
            Some(Server {
                requests: File::options().write(true).open(pipe("requests")).ok()?,
                answers,
                is_used: false,
            })
        };
        let mut counters = launcher.counters(driven.scratch.path());
        if let Some(counters) = &mut counters {
            counters.discover()?;
            counters.take()?;
        }
        let servers = (0..of.hosts.len()).map(connect).collect();
        Ok(Self {
            project: launcher.executor.project,
            name: of.name.clone(),
            servers,
            counters,
            driven,
        })
    }

    /// Ends the processes that have stayed for more trials, so that the next one has a fork to itself.
    pub fn start_afresh(&mut self) {
        for server in self.servers.iter_mut().flatten().filter(|server| server.is_used) {
            server.is_used = false;
            // If it is gone, the next request says so.
            let _ = server.send(&[]);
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
        let server = self.servers[host].as_mut().ok_or(io::ErrorKind::NotFound.into());
        let fields = server
            .and_then(|server| {
                server.exchange(&[milliseconds.as_bytes(), goldens.as_bytes(), input])
            })
            .with_context(|| {
                tool_failure!("the loop of {} has stopped taking inputs", self.name)
            })?;
        let hits = self.counters.as_mut().map(LiveCounters::take).transpose()?;
        Ok((Answer::new(fields, self.project), hits.unwrap_or_default()))
    }
}

impl Server {
    fn send(&mut self, request: &[&[u8]]) -> io::Result<()> {
        let mut message = (request.len() as u32).to_le_bytes().to_vec();
        for field in request {
            message.extend((field.len() as u32).to_le_bytes());
            message.extend(*field);
        }
        self.requests.write_all(&message)
    }

    fn exchange(&mut self, request: &[&[u8]]) -> io::Result<Vec<Vec<u8>>> {
        self.is_used = true;
        self.send(request)?;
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
