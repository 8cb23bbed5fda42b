//! Linked into the workspace's instrumented programs, where it stands between std and the C library's
//! `open64`. For each file of the project that is opened, it logs the path and how the coverage counters
//! have moved since the last one. `src/collect/loops/open_log.rs` reads the log and describes its format.
//!
//! It is compiled alone, by the project's own rustc, and linked after everything else. So it must not
//! call into `core` or panic, which is why it is written with raw pointers.
//!
//! Safety: `open64`'s arguments are passed on untouched. All other pointers are into the counters'
//! section, the environment, a buffer on the stack, or `STATE`'s allocation, which only the holder of
//! `BUSY` uses and which has room for every counter.

#![no_std]

use core::ffi::{c_char, c_int, c_long, c_uint, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

extern "C" {
    fn __real_open64(path: *const c_char, flags: c_int, ...) -> c_int;
    fn goldcov_watch_opened(file: c_int);
    fn __llvm_profile_begin_counters() -> *const u64;
    fn __llvm_profile_end_counters() -> *const u64;
    fn __errno_location() -> *mut c_int;
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn close(file: c_int) -> c_int;
    fn getenv(name: *const c_char) -> *mut c_char;
    fn getpid() -> c_int;
    fn memcmp(first: *const c_void, second: *const c_void, length: usize) -> c_int;
    fn pthread_self() -> usize;
    fn read(file: c_int, buffer: *mut c_void, length: usize) -> isize;
    fn readlink(path: *const c_char, buffer: *mut c_char, length: usize) -> isize;
    fn snprintf(buffer: *mut c_char, length: usize, format: *const c_char, ...) -> c_int;
    fn strlen(text: *const c_char) -> usize;
    fn strncmp(a: *const c_char, b: *const c_char, length: usize) -> c_int;
    fn strrchr(text: *const c_char, wanted: c_int) -> *const c_char;
    fn strchr(text: *const c_char, wanted: c_int) -> *const c_char;
    fn strtol(text: *const c_char, end: *mut *mut c_char, base: c_int) -> c_long;
    fn usleep(microseconds: c_uint) -> c_int;
    fn write(file: c_int, buffer: *const c_void, length: usize) -> isize;
}

const ACCESS_MODE: c_int = 3;
const CLOSE_ON_EXEC: c_int = 0o2000000;
const APPEND_AND_CLOSE_ON_EXEC: c_int = 0o1 | 0o100 | 0o2000 | CLOSE_ON_EXEC;
const PATH_WORDS: usize = 512;
/// Most counters stand still, so they are compared this many at a time.
const BLOCK_WORDS: usize = 256;
const HEADER_WORDS: usize = 5;
const WAS_WRITTEN: u64 = 1;
const OTHER_THREADS: u64 = 2;

const THREAD_ID_FIELD: u32 = 1;
const THREAD_COUNT_FIELD: u32 = 20;

/// The path of the log, and that of the project. Null if nothing is to be logged.
static LOG: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
static ROOT: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
/// The main thread, and any that an emulator or a preloaded library has started. Those run none of the project's code.
static FIRST_THREADS: AtomicU32 = AtomicU32::new(1);
static BUSY: AtomicBool = AtomicBool::new(false);
static HAS_SEEN_THREADS: AtomicBool = AtomicBool::new(false);
/// The counters as they were at the last record, and then room for one record.
static STATE: AtomicPtr<u64> = AtomicPtr::new(null_mut());

/// After `fork_hook.rs` has given a test its environment, and before the program's own constructors.
#[used]
#[link_section = ".init_array.00001"]
static START: unsafe extern "C" fn() = start;

/// Later, `getenv` could race with a test's `set_var`, whose lock is std's own. The strings that it gives now last.
unsafe extern "C" fn start() {
    let log = getenv(c"GOLDCOV_OPEN_LOG".as_ptr());
    let root = getenv(c"GOLDCOV_ROOT".as_ptr());
    if log.is_null() || *log == 0 || root.is_null() {
        return;
    }
    ROOT.store(root, Ordering::Relaxed);
    LOG.store(log, Ordering::Relaxed);
    // A library may be loaded when the tests' threads are there already.
    if stat_field(THREAD_ID_FIELD) == getpid() as c_long {
        FIRST_THREADS.store(stat_field(THREAD_COUNT_FIELD) as u32, Ordering::Relaxed);
    }
}

/// # Safety
///
/// As for `open64`.
#[no_mangle]
pub unsafe extern "C" fn __wrap_open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    let file = __real_open64(path, flags, mode);
    if file >= 0 {
        let errno = *__errno_location();
        goldcov_watch_opened(file);
        note(file, if flags & ACCESS_MODE == 0 { 0 } else { WAS_WRITTEN });
        *__errno_location() = errno;
    }
    file
}

unsafe fn note(file: c_int, flags: u64) {
    let log = LOG.load(Ordering::Relaxed);
    let root = ROOT.load(Ordering::Relaxed);
    if log.is_null() {
        return;
    }
    // A record with no counters. The kernel knows the file's real path, whatever the current folder.
    let mut short = [0u64; HEADER_WORDS + PATH_WORDS];
    let (short, mut link) = (short.as_mut_ptr(), [0 as c_char; 32]);
    let path = short.add(HEADER_WORDS).cast();
    snprintf(link.as_mut_ptr(), 32, c"/proc/self/fd/%d".as_ptr(), file);
    let length = readlink(link.as_ptr(), path, 8 * PATH_WORDS - 1);
    if length <= 0 || strncmp(path, root, strlen(root)) != 0 {
        return;
    }
    let words = HEADER_WORDS + (length as usize).div_ceil(8);
    *short = getpid() as u64;
    *short.add(1) = pthread_self() as u64;
    *short.add(2) = flags | OTHER_THREADS;
    *short.add(3) = length as u64;

    // Nothing waits for the lock, so a fork or a signal cannot hang on it.
    if HAS_SEEN_THREADS.load(Ordering::Relaxed)
        || has_other_threads()
        || BUSY.swap(true, Ordering::Acquire)
    {
        HAS_SEEN_THREADS.store(true, Ordering::Relaxed);
        return append(log, short, words);
    }
    *short.add(2) = flags;
    append_with_counters(log, short, words);
    BUSY.store(false, Ordering::Release);
}

unsafe fn append_with_counters(log: *const c_char, short: *const u64, mut words: usize) {
    let counters = __llvm_profile_begin_counters();
    let count = (__llvm_profile_end_counters() as usize - counters as usize) / 8;
    if STATE.load(Ordering::Relaxed).is_null() {
        STATE.store(calloc(3 * count + HEADER_WORDS + PATH_WORDS, 8).cast(), Ordering::Relaxed);
    }
    let before = STATE.load(Ordering::Relaxed);
    if before.is_null() {
        return;
    }
    let record = before.add(count);
    short.copy_to_nonoverlapping(record, words);
    let mut start = 0;
    while start < count {
        let end = if count - start < BLOCK_WORDS { count } else { start + BLOCK_WORDS };
        if memcmp(counters.add(start).cast(), before.add(start).cast(), 8 * (end - start)) != 0 {
            for index in start..end {
                let now = *counters.add(index);
                if now != *before.add(index) {
                    *before.add(index) = now;
                    *record.add(words) = index as u64;
                    *record.add(words + 1) = now;
                    *record.add(4) += 1;
                    words += 2;
                }
            }
        }
        start = end;
    }
    append(log, record, words);
}

/// The log is open only for a moment, so that the program's own files keep their numbers.
unsafe fn append(log: *const c_char, record: *const u64, words: usize) {
    let file = __real_open64(log, APPEND_AND_CLOSE_ON_EXEC, 0o600 as c_uint);
    if file >= 0 {
        write(file, record.cast(), 8 * words);
        close(file);
    }
}

/// Whether there is a thread besides this one and the first ones. libtest's main thread only waits.
unsafe fn has_other_threads() -> bool {
    let is_main = stat_field(THREAD_ID_FIELD) == getpid() as c_long;
    let expected = FIRST_THREADS.load(Ordering::Relaxed) + if is_main { 0 } else { 1 };
    // A thread that has just been joined is still listed for a moment.
    for _ in 0..50 {
        if stat_field(THREAD_COUNT_FIELD) == expected as c_long {
            return false;
        }
        usleep(500);
    }
    true
}

/// The number in a field of this thread's `stat` file, counted as in `proc(5)`. 0 if it cannot be read.
unsafe fn stat_field(field: u32) -> c_long {
    let mut text = [0 as c_char; 512];
    let file = __real_open64(c"/proc/thread-self/stat".as_ptr(), CLOSE_ON_EXEC);
    read(file, text.as_mut_ptr().cast(), 511);
    close(file);
    // The second field is the program's name in brackets, which may hold anything.
    let mut at = if field == 1 { text.as_ptr() } else { strrchr(text.as_ptr(), b')'.into()) };
    for _ in 2..field {
        if !at.is_null() {
            at = strchr(at.add(1), b' '.into());
        }
    }
    if at.is_null() {
        0
    } else {
        strtol(at, null_mut(), 10)
    }
}
