//! The C functions that are stood in for.
//!
//! Safety: each takes what its namesake takes, and passes on either that or a path that outlives the call.

#![allow(clippy::missing_safety_doc)]

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint, c_void, CStr, CString, OsStr};
use std::fs;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::plan::{with_plan, Plan};
use crate::turn;
use crate::view::{make_room, real_path, substitute, Access, Substitute};

extern "C" {
    fn __errno_location() -> *mut c_int;
    fn canonicalize_file_name(path: Text) -> *mut c_char;
    fn dlsym(library: isize, name: Text) -> usize;
    fn free(memory: *mut c_char);
    fn strcpy(to: *mut c_char, from: Text) -> *mut c_char;
    fn strdup(text: Text) -> *mut c_char;
}

type Text = *const c_char;
type Any = *mut c_void;

const NEXT_LIBRARY: isize = -1;
const CURRENT_FOLDER: c_int = -100;
const NOT_FOUND: c_int = 2;
const ACCESS_MODE: c_int = 3;
const TRUNCATE: c_int = 0o1000;

thread_local! {
    /// The listing that was read last before any turn, and what it gave. That stays valid until it is read again or closed.
    static LAST_ENTRY: Cell<Option<(Any, Any)>> = const { Cell::new(None) };
}

/// Calls the C library's own function.
macro_rules! real {
    ($name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let name = concat!(stringify!($name), "\0").as_ptr().cast();
        let address = *ADDRESS.get_or_init(|| dlsym(NEXT_LIBRARY, name));
        std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(address)($($argument),*)
    }};
}

#[no_mangle]
pub unsafe extern "C" fn open64(path: Text, flags: c_int, mode: c_uint) -> c_int {
    let access = match (flags & ACCESS_MODE, flags & TRUNCATE) {
        (0, _) => Access::Read,
        (_, 0) => Access::Change,
        _ => Access::Replace,
    };
    let open = |path| real!(open64(path => Text, flags => c_int, mode => c_uint) -> c_int);
    match with_path(CURRENT_FOLDER, path, |plan, path| substitute(plan, path, access)) {
        None | Some(Substitute::Itself) => open(path),
        Some(Substitute::Other(other)) => open(c_string(&other).as_ptr()),
        Some(Substitute::Open(file)) => file.into_raw_fd(),
        Some(Substitute::Missing) => not_found(),
    }
}

#[no_mangle]
pub unsafe extern "C" fn statx(
    at: c_int,
    path: Text,
    flags: c_int,
    mask: c_uint,
    to: Any,
) -> c_int {
    const OF_THE_DESCRIPTOR: c_int = 0x1000;
    let look = |at, path, flags| real!(statx(at => c_int, path => Text, flags => c_int, mask => c_uint, to => Any) -> c_int);
    match with_path(at, path, |plan, path| substitute(plan, path, Access::Look)) {
        None | Some(Substitute::Itself) => look(at, path, flags),
        Some(Substitute::Other(other)) => look(at, c_string(&other).as_ptr(), flags),
        Some(Substitute::Open(file)) => look(file.as_raw_fd(), c"".as_ptr(), OF_THE_DESCRIPTOR),
        Some(Substitute::Missing) => not_found(),
    }
}

#[no_mangle]
pub unsafe extern "C" fn opendir(path: Text) -> Any {
    let open = |path| real!(opendir(path => Text) -> Any);
    let listing = |plan: &'static Plan, path: &Path| match plan.listings.get(path) {
        Some(entries) => Substitute::Other(entries.clone()),
        None => substitute(plan, path, Access::Look),
    };
    match with_path(CURRENT_FOLDER, path, listing) {
        Some(Substitute::Other(other)) => open(c_string(&other).as_ptr()),
        _ => open(path),
    }
}

/// A turn that comes back to the listing that gave it its host is given the same entry again.
#[no_mangle]
pub unsafe extern "C" fn readdir64(listing: Any) -> Any {
    const NAME_OFFSET: usize = 19;

    if let Some((_, entry)) = LAST_ENTRY.get().filter(|(last, _)| *last == listing) {
        let name = as_path(entry.cast::<c_char>().add(NAME_OFFSET));
        if with_plan(|_| turn::go_round(name)) == Some(true) {
            return entry;
        }
        LAST_ENTRY.set(None);
    }
    let entry = real!(readdir64(listing => Any) -> Any);
    // A turn may list the same folder for reasons of its own.
    if with_plan(|_| turn::is_under_way()) == Some(false) {
        LAST_ENTRY.set(if entry.is_null() { None } else { Some((listing, entry)) });
    }
    entry
}

#[no_mangle]
pub unsafe extern "C" fn closedir(listing: Any) -> c_int {
    if LAST_ENTRY.get().is_some_and(|(last, _)| last == listing) {
        LAST_ENTRY.set(None);
    }
    real!(closedir(listing => Any) -> c_int)
}

/// A file in the overlay keeps the path that it stands for.
#[no_mangle]
pub unsafe extern "C" fn realpath(path: Text, to: *mut c_char) -> *mut c_char {
    let in_overlay = |plan: &Plan, path: &Path| match plan.in_overlay(path) {
        Some(own) if own.exists() => Some(c_string(path)),
        _ => None,
    };
    let mut real = canonicalize_file_name(path);
    if real.is_null() {
        let error = *__errno_location();
        match with_path(CURRENT_FOLDER, path, in_overlay).flatten() {
            Some(path) => real = strdup(path.as_ptr()),
            None => *__errno_location() = error,
        }
    }
    if !real.is_null() && !to.is_null() {
        strcpy(to, real);
        free(std::mem::replace(&mut real, to));
    }
    real
}

#[no_mangle]
pub unsafe extern "C" fn mkdir(path: Text, mode: c_uint) -> c_int {
    let make = |path| real!(mkdir(path => Text, mode => c_uint) -> c_int);
    // For one that exists, the real call gives the right error.
    let is_new = with_path(CURRENT_FOLDER, path, |_, path| !path.exists());
    match is_new {
        Some(true) => {
            in_overlay(CURRENT_FOLDER, path).map_or_else(|| make(path), |own| make(own.as_ptr()))
        }
        _ => make(path),
    }
}

#[no_mangle]
pub unsafe extern "C" fn rename(from: Text, to: Text) -> c_int {
    let moved = |plan: &Plan, from: &Path| {
        let to = real_path(as_path(to))?;
        let (own_from, own_to) = (plan.in_overlay(from), plan.in_overlay(&to));
        if own_from.is_none() && own_to.is_none() {
            return None;
        }
        let (source, target) =
            (own_from.as_deref().unwrap_or(from), own_to.as_deref().unwrap_or(&to));
        make_room(target);
        let is_done = turn::move_to_golden(source, &to)
            || fs::rename(source, target).is_ok()
            || fs::copy(from, target).is_ok();
        Some(if is_done { 0 } else { not_found() })
    };
    with_path(CURRENT_FOLDER, from, moved)
        .flatten()
        .unwrap_or_else(|| real!(rename(from => Text, to => Text) -> c_int))
}

/// Defines functions that act on the overlay's version of one path, and that succeed if there is none.
macro_rules! on_the_overlay {
    ($($name:ident($($argument:ident: $type:ty),*) at $folder:expr, $path:ident;)*) => {$(
        #[no_mangle]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            let own = in_overlay($folder, $path);
            let $path = own.as_ref().map_or($path, |own| own.as_ptr());
            let result = real!($name($($argument => $type),*) -> c_int);
            if own.is_some() { 0 } else { result }
        }
    )*};
}

on_the_overlay! {
    unlink(path: Text) at CURRENT_FOLDER, path;
    unlinkat(folder: c_int, path: Text, flags: c_int) at folder, path;
    rmdir(path: Text) at CURRENT_FOLDER, path;
    chmod(path: Text, mode: c_uint) at CURRENT_FOLDER, path;
    symlink(target: Text, path: Text) at CURRENT_FOLDER, path;
    linkat(from: c_int, target: Text, folder: c_int, path: Text, flags: c_int) at folder, path;
}

#[no_mangle]
pub unsafe extern "C" fn posix_spawnp(
    a: Any,
    program: Text,
    b: Any,
    c: Any,
    d: Any,
    e: Any,
) -> c_int {
    note_program(program);
    real!(posix_spawnp(a => Any, program => Text, b => Any, c => Any, d => Any, e => Any) -> c_int)
}

#[no_mangle]
pub unsafe extern "C" fn fork() -> c_int {
    note_program(c"a fork".as_ptr());
    real!(fork() -> c_int)
}

/// Another program sees neither the trial input nor the overlay, and could do anything with either.
unsafe fn note_program(program: Text) {
    with_plan(|plan| {
        plan.log("programs", as_path(program));
        if turn::has_read_input() {
            turn::end("program");
        }
    });
}

/// The overlay's version of a path that the test must not change. Its folder exists.
unsafe fn in_overlay(folder: c_int, path: Text) -> Option<CString> {
    let own =
        with_path(folder, path, |plan, path| plan.in_overlay(path).inspect(|own| make_room(own)));
    Some(c_string(&own??))
}

/// Calls `work` with the real path of `path`, which is relative to the open `folder`.
unsafe fn with_path<T>(
    folder: c_int,
    path: Text,
    work: impl FnOnce(&'static Plan, &Path) -> T,
) -> Option<T> {
    if path.is_null() || *path == 0 {
        return None;
    }
    let start = match folder {
        CURRENT_FOLDER => PathBuf::new(),
        _ => format!("/proc/self/fd/{folder}").into(),
    };
    with_plan(|plan| Some(work(plan, &real_path(&start.join(as_path(path)))?)))?
}

unsafe fn not_found() -> c_int {
    *__errno_location() = NOT_FOUND;
    -1
}

unsafe fn as_path<'a>(path: Text) -> &'a Path {
    Path::new(OsStr::from_bytes(CStr::from_ptr(path).to_bytes()))
}

pub fn c_string(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).expect("a path has no zero byte")
}
