//! Linked into the workspace's instrumented programs. Asked to, it holds a test binary before its first
//! constructor, and forks it once for each test. `src/exec/fork_server.rs` asks, and describes the requests.
//!
//! It is compiled as `open_hook.rs` is, so it must not call into `core` or panic either.
//!
//! Safety: all of this runs while the process has one thread, but for `write_counters`, which only reads the
//! counters' section. Every other pointer is into the arguments or into an allocation of its own.

#![no_std]

use core::ffi::{c_char, c_int, c_uint, c_ulong, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};

extern "C" {
    static __ehdr_start: [u64; 8];
    fn __llvm_profile_begin_counters() -> *const u64;
    fn __llvm_profile_end_counters() -> *const u64;
    fn __llvm_profile_set_filename(path: *const c_char);
    fn _exit(code: c_int) -> !;
    fn atexit(function: unsafe extern "C" fn()) -> c_int;
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn close(file: c_int) -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    fn fork() -> c_int;
    fn getauxval(key: c_ulong) -> c_ulong;
    fn getenv(name: *const c_char) -> *const c_char;
    fn getpid() -> c_int;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn putenv(variable: *mut c_char) -> c_int;
    fn read(file: c_int, buffer: *mut c_void, length: usize) -> isize;
    fn snprintf(buffer: *mut c_char, length: usize, format: *const c_char, ...) -> c_int;
    fn strlen(text: *const c_char) -> usize;
    fn unsetenv(name: *const c_char) -> c_int;
    fn waitpid(process: c_int, status: *mut c_int, options: c_int) -> c_int;
    fn write(file: c_int, buffer: *const c_void, length: usize) -> isize;
}

const READY: c_int = 0x676f_6c64;
/// `PIPE_BUF`, so that one `read` gets a request whole.
const MAX_REQUEST: usize = 4096;
const WRITE: c_int = 0o1;
const CREATE: c_int = 0o100;
const AT_PHDR: c_ulong = 3;

/// The folder for the counters.
static FOLDER: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

/// Before all others, so that each test runs the constructors itself, and LLVM's runtime reads its environment.
#[used]
#[link_section = ".init_array.00000"]
static SERVE: unsafe extern "C" fn(c_int, *mut *mut c_char) = serve;

/// Returns only in a test's process.
unsafe extern "C" fn serve(count: c_int, arguments: *mut *mut c_char) {
    let variable = c"GOLDCOV_FORK_SERVER".as_ptr();
    if getenv(variable).is_null() {
        return;
    }
    unsetenv(variable);
    // A library of the workspace comes here before the program does, and goes on to choose its profile's path. Forks
    // would all share that path, so with the variable gone the program does not serve.
    if !is_in_program() {
        return;
    }
    let request: *mut c_char = calloc(MAX_REQUEST + 1, 1).cast();
    let mut status = READY;
    loop {
        write(1, (&raw const status).cast(), 4);
        let length = read(0, request.cast(), MAX_REQUEST);
        if length <= 0 {
            _exit(0);
        }
        *request.add(length as usize) = 0;
        let (stdout, stderr) = (open(request, WRITE), open(next(request), WRITE));
        let test = if stdout < 0 || stderr < 0 { -1 } else { fork() };
        if test == 0 {
            redirect(open(c"/dev/null".as_ptr(), 0), 0);
            redirect(stdout, 1);
            redirect(stderr, 2);
            return become_test(next(next(request)), arguments.add(count as usize - 1));
        }
        close(stdout);
        close(stderr);
        if test < 0 || waitpid(test, &mut status, 0) != test {
            _exit(1);
        }
    }
}

unsafe fn is_in_program() -> bool {
    let header = (&raw const __ehdr_start).cast::<u64>();
    header as c_ulong + *header.add(4) as c_ulong == getauxval(AT_PHDR)
}

unsafe fn next(field: *mut c_char) -> *mut c_char {
    field.add(strlen(field) + 1)
}

unsafe fn redirect(from: c_int, to: c_int) {
    dup2(from, to);
    close(from);
}

unsafe fn become_test(folder: *mut c_char, last_argument: *mut *mut c_char) {
    if *folder != 0 {
        FOLDER.store(folder, Ordering::Relaxed);
        __llvm_profile_set_filename(c"/dev/null".as_ptr());
        // The first to be registered is the last to run.
        atexit(write_counters);
    }
    *last_argument = next(folder);
    let mut variable = next(next(folder));
    while *variable != 0 {
        putenv(variable);
        variable = next(variable);
    }
}

/// In place of a profile, most of which is the same for every test. `src/collect/llvm/decoder.rs` reads it.
unsafe extern "C" fn write_counters() {
    let counters = __llvm_profile_begin_counters();
    let count = (__llvm_profile_end_counters() as usize - counters as usize) / 8;
    let (words, mut length) = (calloc(2 * count + 1, 8).cast::<u64>(), 0);
    let path: *mut c_char = calloc(2 * MAX_REQUEST, 1).cast();
    if words.is_null() || path.is_null() {
        return;
    }
    for index in 0..count {
        let value = counters.add(index).read_volatile();
        if value != 0 {
            *words.add(length) = index as u64;
            *words.add(length + 1) = value;
            length += 2;
        }
    }
    *words.add(length) = count as u64;
    let folder = FOLDER.load(Ordering::Relaxed);
    snprintf(path, 2 * MAX_REQUEST, c"%s/%d.counters".as_ptr(), folder, getpid());
    let file = open(path, WRITE | CREATE, 0o600 as c_uint);
    write(file, words.cast(), 8 * (length + 1));
    close(file);
}
