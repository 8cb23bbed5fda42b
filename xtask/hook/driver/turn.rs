//! One turn of the loop with a trial input, in a process that was forked for it.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Mutex;

use crate::plan::{with_plan, Host, Plan};
use crate::server::{_exit, content, empty, in_memory, Request, Server, ANSWERED};
use crate::view::{Access, Substitute};

extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn setitimer(clock: c_int, times: *const [i64; 4], old_times: *mut c_void) -> c_int;
}

/// A loop may keep something of each turn, so a process does not stay for ever.
const MAX_TURNS: u32 = 500;

pub struct Turn {
    plan: &'static Plan,
    host: &'static Host,
    server: Server,
    request: Request,
    written: Vec<(PathBuf, File)>,
    has_read_input: bool,
    has_come_to_golden: bool,
    /// How many this process has had.
    number: u32,
}

static TURN: Mutex<Option<Turn>> = Mutex::new(None);

pub fn start(turn: Turn) {
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        with_plan(|_| end(&format!("exit {status}")));
    }
    die_in(turn.request.milliseconds);
    *TURN.lock().unwrap() = Some(turn);
    unsafe { on_exit(at_exit, null_mut()) };
}

/// If this is a turn that is done, and whose host's entry has this name, answers it and waits for the next. Says whether it did.
pub fn go_round(name: &Path) -> bool {
    let mut turn = TURN.lock().unwrap();
    let Some(turn) =
        turn.as_mut().filter(|turn| turn.has_come_to_golden && turn.host.entry.ends_with(name))
    else {
        return false;
    };
    if turn.number == MAX_TURNS {
        turn.end("next");
    }
    turn.answer("next");
    let Ok(Some(request)) = turn.server.next_request() else { unsafe { _exit(ANSWERED) } };
    turn.written.clear();
    (turn.has_read_input, turn.has_come_to_golden) = (false, false);
    (turn.request, turn.number) = (request, turn.number + 1);
    die_in(request.milliseconds);
    true
}

pub fn is_under_way() -> bool {
    TURN.lock().unwrap().is_some()
}

/// Answers and exits, if this process is a turn.
pub fn end(ending: &str) {
    if let Some(turn) = &*TURN.lock().unwrap() {
        turn.end(ending);
    }
}

/// Whether a program that is started now could be given something of a trial input.
pub fn has_read_input() -> bool {
    TURN.lock().unwrap().as_ref().is_some_and(|turn| turn.has_read_input)
}

/// `None` if `path` is no business of a turn's.
pub fn substitute(path: &Path, access: Access) -> Option<Substitute> {
    let mut turn = TURN.lock().unwrap();
    let turn = turn.as_mut()?;
    let writes = matches!(access, Access::Replace | Access::Change);
    if !turn.host.has(path) && access != Access::Look && turn.plan.fixture_files.contains(path) {
        turn.end("next");
    }
    if path == turn.host.input {
        turn.has_read_input |= access == Access::Read;
    } else {
        turn.has_come_to_golden |= turn.has_read_input && turn.host.may_have_golden(path);
    }
    if writes && turn.host.may_have_golden(path) && turn.file(path).is_none() {
        turn.written.push((path.to_owned(), in_memory()));
    }
    let Some(mut file) = turn.file(path) else {
        return match (turn.host.has(path), turn.request.goldens_are_missing) {
            (false, _) => None,
            (true, true) => Some(Substitute::Missing),
            (true, false) => Some(Substitute::Open(in_memory())),
        };
    };
    match access {
        Access::Look => {}
        Access::Read => file.rewind().ok()?,
        Access::Replace => empty(file).ok()?,
        Access::Change => drop(file.seek(SeekFrom::End(0)).ok()?),
    }
    file.try_clone().ok().map(Substitute::Open)
}

/// Takes the file `from` as the golden `to`, if it may be one, and says whether it did.
pub fn move_to_golden(from: &Path, to: &Path) -> bool {
    match (&mut *TURN.lock().unwrap(), File::open(from)) {
        (Some(turn), Ok(file)) if turn.host.may_have_golden(to) => {
            turn.written.push((to.to_owned(), file));
            true
        }
        _ => false,
    }
}

impl Turn {
    pub fn new(plan: &'static Plan, host: &'static Host, server: Server, request: Request) -> Self {
        Self {
            plan,
            host,
            server,
            request,
            written: Vec::new(),
            has_read_input: false,
            has_come_to_golden: false,
            number: 1,
        }
    }

    fn file(&self, path: &Path) -> Option<&File> {
        if path == self.host.input {
            return Some(&self.server.input);
        }
        self.written.iter().find(|(written, _)| written == path).map(|(_, file)| file)
    }

    fn end(&self, ending: &str) -> ! {
        self.answer(ending);
        unsafe { _exit(ANSWERED) }
    }

    fn answer(&self, ending: &str) {
        die_in(0);
        let mut goldens = Vec::new();
        for (path, file) in &self.written {
            goldens.push(path.as_os_str().as_bytes().to_vec());
            goldens.push(content(file, 0).unwrap_or_default());
        }
        if self.server.send(ending, goldens).is_err() {
            unsafe { _exit(1) }
        }
    }
}

/// By `SIGALRM`. With 0, never.
fn die_in(milliseconds: i64) {
    let times = [0, 0, milliseconds / 1000, milliseconds % 1000 * 1000];
    unsafe { setitimer(0, &times, null_mut()) };
}
