//! Linked into the workspace's instrumented programs, where it logs what they depend on: the files that they open,
//! the names of the variables that they ask for, and the programs that they start. All processes of a run share one
//! log. `src/collect/reads/watch_log.rs` makes it, reads it and describes its format.
//!
//! The tool adds `LOG`, the log's path, to this source, so a program that gets an empty environment is watched too.
//! Nothing is logged while there is no such file.
//!
//! As `open_hook.rs`, it is compiled alone, and must not call into `core` or panic. It takes no lock and does not
//! allocate, since std calls `execvp` between a fork and an exec.
//!
//! Safety: the arguments of the wrapped functions are passed on untouched. All other pointers are to C strings, to a
//! buffer on the stack whose size is checked, or into the mapped table, at an index below `SLOTS`.

#![no_std]
// Each wrapper is as safe as the C function that it stands in front of.
#![allow(clippy::missing_safety_doc)]

use core::ffi::{c_char, c_int, c_uint, c_ulong, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

type Text = *const c_char;
/// A pointer that is only passed on.
type Opaque = *mut c_void;

/// The start of the C library's `dl_phdr_info`.
#[repr(C)]
struct LoadedObject {
    address: usize,
    name: *const c_char,
}

extern "C" {
    /// The linker puts this at the start of the program or library that has the hook.
    static __ehdr_start: u8;
    /// The addresses of the two functions that `listing_hook.rs` wraps, or 0 where it cannot.
    static GOLDCOV_ORIGINAL_LISTERS: [usize; 2];

    fn __real_open64(path: *const c_char, flags: c_int, ...) -> c_int;
    fn __errno_location() -> *mut c_int;
    fn close(file: c_int) -> c_int;
    fn dl_iterate_phdr(
        each: unsafe extern "C" fn(*const LoadedObject, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn getauxval(kind: c_ulong) -> c_ulong;
    fn mmap(
        at: *mut c_void,
        length: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
    fn readlink(path: *const c_char, buffer: *mut c_char, length: usize) -> isize;
    fn snprintf(buffer: *mut c_char, length: usize, format: *const c_char, ...) -> c_int;
    fn strlen(text: *const c_char) -> usize;
    fn strstr(text: *const c_char, part: *const c_char) -> *const c_char;
    fn write(file: c_int, buffer: *const c_void, length: usize) -> isize;
}

const OPENED: u8 = b'F';
const VARIABLE: u8 = b'V';
const ALL_VARIABLES: u8 = b'A';
const SPAWNED: u8 = b'S';
const WATCHED: u8 = b'W';

/// The words of the table at the log's start. The first says whether a record was lost.
const SLOTS: usize = 8192;
const MAX_TEXT: usize = 4096;

const ACCESS_MODE: c_int = 3;
const CLOSE_ON_EXEC: c_int = 0o2000000;
const READ_AND_WRITE: c_int = 0o2;
const APPEND: c_int = 0o1 | 0o2000;
const PROT_READ_AND_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const AT_PHDR: c_ulong = 3;
const AT_EXECFN: c_ulong = 31;
/// A program's own headers follow its ELF header within this many bytes.
const HEADERS_BYTES: usize = 4096;

/// For linting this file alone.
#[cfg(clippy)]
static LOG: [u8; 1] = [0];

/// Null before the first call, and `NO_LOG` if there is no log.
static TABLE: AtomicPtr<AtomicU64> = AtomicPtr::new(null_mut());
/// What `mmap` returns when it fails.
const NO_LOG: *mut AtomicU64 = usize::MAX as *mut AtomicU64;

/// Defines the wrapper of a C function, which notes one of its arguments and then calls it.
macro_rules! note_argument {
    ($($kind:ident $noted:ident: $wrap:ident $real:ident ($($name:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[no_mangle]
        pub unsafe extern "C" fn $wrap($($name: $type),*) -> $result {
            extern "C" {
                fn $real($($name: $type),*) -> $result;
            }
            note($kind, $noted);
            $real($($name),*)
        }
    )*};
}

// `system` and `popen` start a shell, which has no hook, so their command stands for a program that is not watched.
note_argument! {
    VARIABLE name: __wrap_getenv __real_getenv(name: Text) -> Text;
    SPAWNED command: __wrap_system __real_system(command: Text) -> c_int;
    SPAWNED command: __wrap_popen __real_popen(command: Text, mode: Text) -> Opaque;
    SPAWNED program: __wrap_execv __real_execv(program: Text, argv: Opaque) -> c_int;
    SPAWNED program: __wrap_execvp __real_execvp(program: Text, argv: Opaque) -> c_int;
    SPAWNED program: __wrap_execve __real_execve(program: Text, argv: Opaque, envp: Opaque) -> c_int;
    SPAWNED program: __wrap_posix_spawn __real_posix_spawn(
        pid: Opaque, program: Text, actions: Opaque, attributes: Opaque, argv: Opaque, envp: Opaque
    ) -> c_int;
    SPAWNED program: __wrap_posix_spawnp __real_posix_spawnp(
        pid: Opaque, program: Text, actions: Opaque, attributes: Opaque, argv: Opaque, envp: Opaque
    ) -> c_int;
}

// std uses only `open64`, which `open_hook.rs` wraps. These are for C code in the program. Files that are opened to
// be written are passed over, since LLVM's runtime writes its profiles through them.
extern "C" {
    fn __real_open(path: Text, flags: c_int, ...) -> c_int;
    fn __real_openat(folder: c_int, path: Text, flags: c_int, ...) -> c_int;
    fn __real_openat64(folder: c_int, path: Text, flags: c_int, ...) -> c_int;
    fn __real_fopen(path: Text, mode: Text) -> Opaque;
    fn __real_fopen64(path: Text, mode: Text) -> Opaque;
    fn fileno(stream: Opaque) -> c_int;
}

#[no_mangle]
pub unsafe extern "C" fn __wrap_open(path: Text, flags: c_int, mode: c_uint) -> c_int {
    note_descriptor(__real_open(path, flags, mode), flags)
}

#[no_mangle]
pub unsafe extern "C" fn __wrap_openat(at: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int {
    note_descriptor(__real_openat(at, path, flags, mode), flags)
}

#[no_mangle]
pub unsafe extern "C" fn __wrap_openat64(
    at: c_int,
    path: Text,
    flags: c_int,
    mode: c_uint,
) -> c_int {
    note_descriptor(__real_openat64(at, path, flags, mode), flags)
}

#[no_mangle]
pub unsafe extern "C" fn __wrap_fopen(path: Text, mode: Text) -> Opaque {
    note_stream(__real_fopen(path, mode), mode)
}

#[no_mangle]
pub unsafe extern "C" fn __wrap_fopen64(path: Text, mode: Text) -> Opaque {
    note_stream(__real_fopen64(path, mode), mode)
}

unsafe fn note_descriptor(file: c_int, flags: c_int) -> c_int {
    if file >= 0 && flags & ACCESS_MODE == 0 {
        goldcov_watch_opened(file);
    }
    file
}

unsafe fn note_stream(stream: Opaque, mode: Text) -> Opaque {
    if !stream.is_null() && *mode as u8 == b'r' {
        goldcov_watch_opened(fileno(stream));
    }
    stream
}

/// `listing_hook.rs` calls this when the program lists its environment.
#[no_mangle]
pub extern "C" fn goldcov_watch_all_variables() {
    unsafe { note(ALL_VARIABLES, c"".as_ptr()) }
}

/// Notes a file that has just been opened. `open_hook.rs` calls this too.
#[no_mangle]
pub extern "C" fn goldcov_watch_opened(file: c_int) {
    unsafe {
        if table() == NO_LOG {
            return;
        }
        // The kernel knows the file's real path, whatever the current folder.
        let mut link = [0 as c_char; 32];
        snprintf(link.as_mut_ptr(), 32, c"/proc/self/fd/%d".as_ptr(), file);
        let mut path = [0 as c_char; MAX_TEXT];
        if readlink(link.as_ptr(), path.as_mut_ptr(), MAX_TEXT - 1) > 0 {
            note(OPENED, path.as_ptr());
        } else {
            note_loss();
        }
    }
}

/// The first call comes before `main`, when LLVM's runtime asks where to write the profile.
unsafe fn table() -> *mut AtomicU64 {
    if TABLE.load(Ordering::Relaxed).is_null() {
        let errno = *__errno_location();
        let file = __real_open64(LOG.as_ptr().cast(), READ_AND_WRITE | CLOSE_ON_EXEC);
        let mut table = NO_LOG;
        if file >= 0 {
            table = mmap(null_mut(), 8 * SLOTS, PROT_READ_AND_WRITE, MAP_SHARED, file, 0).cast();
            close(file);
        }
        TABLE.store(table, Ordering::Relaxed);
        if table != NO_LOG && sees_whole_program() {
            note(WATCHED, getauxval(AT_EXECFN) as *const c_char);
            if GOLDCOV_ORIGINAL_LISTERS[0] == 0 || GOLDCOV_ORIGINAL_LISTERS[1] == 0 {
                goldcov_watch_all_variables();
            }
        }
        *__errno_location() = errno;
    }
    TABLE.load(Ordering::Relaxed)
}

/// Not if the hook is only in a library that some program has loaded, nor if std is in one, whose calls are not wrapped.
unsafe fn sees_whole_program() -> bool {
    unsafe extern "C" fn is_std(object: *const LoadedObject, _: usize, _: *mut c_void) -> c_int {
        let name = (*object).name;
        (!name.is_null() && !strstr(name, c"/libstd-".as_ptr()).is_null()) as c_int
    }
    let own_start = core::ptr::addr_of!(__ehdr_start) as usize;
    let is_in_program = (getauxval(AT_PHDR) as usize).wrapping_sub(own_start) < HEADERS_BYTES;
    is_in_program && dl_iterate_phdr(is_std, null_mut()) == 0
}

/// Most tests ask for the same few things, so the table keeps the hashes of recent records, and those are not written again.
unsafe fn note(kind: u8, text: *const c_char) {
    let table = table();
    if table == NO_LOG || text.is_null() {
        return;
    }
    let length = strlen(text);
    if length >= MAX_TEXT {
        return note_loss();
    }
    // FNV-1a.
    let mut hash = 0xcbf29ce484222325 ^ ((kind as u64) << 8);
    for index in 0..length {
        hash = (hash ^ *text.add(index) as u8 as u64).wrapping_mul(0x100000001b3);
    }
    let slot = &*table.add(1 + hash as usize % (SLOTS - 1));
    if slot.load(Ordering::Relaxed) == hash {
        return;
    }
    if append(kind, text, length) {
        slot.store(hash, Ordering::Relaxed);
    } else {
        note_loss();
    }
}

/// The log is open only for a moment, so that the program's own files keep their numbers.
#[inline(never)]
unsafe fn append(kind: u8, text: *const c_char, length: usize) -> bool {
    let mut record = [0u8; MAX_TEXT + 1];
    let record = record.as_mut_ptr();
    *record = kind;
    text.copy_to_nonoverlapping(record.add(1).cast(), length);

    let errno = *__errno_location();
    let file = __real_open64(LOG.as_ptr().cast(), APPEND | CLOSE_ON_EXEC);
    let is_written = file >= 0 && write(file, record.cast(), length + 2) == length as isize + 2;
    if file >= 0 {
        close(file);
    }
    *__errno_location() = errno;
    is_written
}

unsafe fn note_loss() {
    (*table()).store(1, Ordering::Relaxed);
}
