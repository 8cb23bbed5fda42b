//! Finding out whether a loop can be driven and how, by giving each host its own input.

use std::time::Duration;

use anyhow::{Context, Result};

use super::answer::{AtFirst, Ending, GoldenUse, STARTS_A_PROGRAM, failure_in, in_brief};
use super::find::Loop;
use super::process::LoopProcess;
use crate::exec::executor::Executor;
use crate::exec::options::RunOptions;
use crate::model::run::{Regions, regions_hit};
use crate::suggest::code::Code;
use crate::suggest::launcher::Launcher;

const NEVER_ENDS: &str = "it does not end once it has been forked";
const HAS_THREADS: &str =
    "other threads run while it reads its fixtures, and a fork would lack them";

/// What a test and one turn of it may take beyond ten times what the test took when it was measured.
const SPARE_START_TIME: Duration = Duration::from_secs(10);
const SPARE_TURN_TIME: Duration = Duration::from_secs(2);

/// For one host. The error says why it cannot be driven.
pub type Verdict = Result<GoldenUse, String>;

/// Returns the loop as it should be started, and a verdict for each host.
pub fn calibrate(launcher: &Launcher, code: Code, quick: Loop) -> Result<(Loop, Vec<Verdict>)> {
    // A server keeps the test's pipes open, so a test that waits for the end of one would take all of its time.
    let timeout = time_limit(launcher, code, &quick, SPARE_START_TIME);
    let options = RunOptions { timeout, ..launcher.executor.options.clone() };
    let executor = Executor { options: &options, ..launcher.executor };
    let launcher = &Launcher { executor, ..launcher.clone() };

    let drivable = |verdicts: &[Verdict]| verdicts.iter().filter(|verdict| verdict.is_ok()).count();
    let mut best = (quick.clone(), try_hosts(launcher, code, &quick)?);
    // It may count its fixtures, or one of them may need another.
    let whole = Loop { hidden: Vec::new(), ..quick.clone() };
    let comparing = [&quick, &whole].map(|of| Loop { only_compares: true, ..of.clone() });
    for other in [whole].into_iter().chain(comparing) {
        let never_ends =
            best.1.iter().any(|verdict| verdict.as_ref().is_err_and(|why| why == NEVER_ENDS));
        if never_ends || drivable(&best.1) == other.hosts.len() {
            break;
        }
        let verdicts = try_hosts(launcher, code, &other)?;
        if drivable(&verdicts) > drivable(&best.1) {
            best = (other, verdicts);
        }
    }
    Ok(best)
}

fn time_limit(launcher: &Launcher, code: Code, of: &Loop, spare: Duration) -> Duration {
    let took = code.run.test_with_id(&of.test).and_then(|test| test.duration).unwrap_or_default();
    launcher.executor.options.timeout.min(10 * took + spare)
}

fn try_hosts(launcher: &Launcher, code: Code, of: &Loop) -> Result<Vec<Verdict>> {
    let root = &launcher.executor.project.root;
    let changed_at = |file| root.join(file).metadata().and_then(|about| about.modified()).ok();
    let times =
        || of.hosts.iter().flat_map(|host| host.files()).map(changed_at).collect::<Vec<_>>();
    let (before, mut process) = (times(), LoopProcess::start(launcher, of)?);
    let verdicts =
        (0..of.hosts.len()).map(|host| try_host(launcher, code, of, &mut process, host)).collect();
    // So far it has had only its own inputs, so what it has written is what was there.
    if times() != before {
        return Ok(vec![
            Err(
                "it writes its goldens in a way that goldcov cannot turn aside".to_owned()
            );
            of.hosts.len()
        ]);
    }
    verdicts
}

fn try_host(
    launcher: &Launcher,
    code: Code,
    of: &Loop,
    process: &mut LoopProcess,
    number: usize,
) -> Result<Verdict> {
    let (host, executor) = (&of.hosts[number], &launcher.executor);
    if process.driven.status.is_none() {
        return Ok(Err(NEVER_ENDS.to_owned()));
    }
    if !process.has_server(number) {
        if !process.driven.log("threads").is_empty() {
            return Ok(Err(HAS_THREADS.to_owned()));
        }
        return Ok(Err(match failure_in(&process.driven.log("stderr")) {
            Some(failure) => {
                format!("with its writes turned aside, it fails: {}", in_brief(&failure))
            }
            None => "goldcov's library could not be preloaded into it".to_owned(),
        }));
    }
    if host.goldens.iter().any(|golden| host.name.rename(golden, "").is_none()) {
        return Ok(Err("its goldens are not named after their inputs".to_owned()));
    }
    let path = executor.project.root.join(&host.input);
    let input = std::fs::read(&path).with_context(|| format!("cannot read {path}"))?;
    let usual = usual_regions(code, of, number);
    // A turn that deadlocks would take the whole of a test's time.
    let timeout = time_limit(launcher, code, of, SPARE_TURN_TIME);

    let mut reason = String::new();
    for at_first in [AtFirst::Missing, AtFirst::Empty] {
        process.start_afresh();
        let (answer, hits) = process.ask(number, &input, at_first, timeout)?;
        let (failure, are_written) = (answer.failure(), !answer.goldens.is_empty());
        let did_the_work = !hits.is_empty()
            && 2 * usual.intersection_len(&regions_hit(&hits))
                >= usual.len().min(2 * hits.len() as u64);
        reason = match (&answer.ending, &failure) {
            (Ending::Program, _) => STARTS_A_PROGRAM.to_owned(),
            (Ending::TimedOut, _) => {
                "a fork of it does not go on, as when it needs its other threads".to_owned()
            }
            (Ending::Killed(status), _) => format!("a fork of it ends with {status}"),
            (_, Some(failure))
                if !are_written && failure.contains("Os { code:") && at_first == AtFirst::Empty =>
            {
                format!("with its writes turned aside, it fails: {}", in_brief(failure))
            }
            _ if did_the_work && (are_written || at_first == AtFirst::Empty) => {
                let complaint = failure
                    .as_deref()
                    .and_then(|failure| failure.lines().next())
                    .map(str::to_owned);
                return Ok(Ok(GoldenUse { at_first, are_written, complaint }));
            }
            (_, Some(failure)) => {
                format!("with no golden, it fails before its work: {}", in_brief(failure))
            }
            (_, None) => "it does not work on one input before it reads the next".to_owned(),
        };
    }
    Ok(Err(reason))
}

/// What the host ran when the tests were measured.
fn usual_regions(code: Code, of: &Loop, host: usize) -> Regions {
    let own = code.run.tests.iter().find(|test| {
        *test.process() == of.test
            && test
                .fixture
                .as_ref()
                .is_some_and(|fixture| fixture.input.path == of.hosts[host].input)
    });
    own.map(|test| test.regions.clone()).unwrap_or_default()
}
