//! Having the kernel refuse the writes that the overlay does not see, such as those of C code or of rustix.
//! That takes Landlock. Where there is none, the tool only notices if a test changes its goldens.

use std::ffi::{c_int, c_long, c_ulong};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;

use crate::plan::{with_plan, Plan};

extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

const CREATE_RULESET: c_long = 444;
const ADD_RULE: c_long = 445;
const RESTRICT_SELF: c_long = 446;
const NO_NEW_PRIVILEGES: c_int = 38;

const WRITE_FILE: u64 = 1 << 1;
const REMOVE_AND_MAKE: u64 = 0x1ff << 4;
/// These two come with Landlock's second and third versions.
const MOVE: u64 = 1 << 13;
const TRUNCATE: u64 = 1 << 14;

#[repr(C, packed)]
struct Rule {
    rights: u64,
    path: c_int,
}

/// Before `main`, so that every thread inherits it.
#[used]
#[link_section = ".init_array"]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        with_plan(|plan| unsafe { confine(plan) });
    }
    on_load
};

unsafe fn confine(plan: &Plan) {
    let (zero, one): (c_ulong, c_ulong) = (0, 1);
    let rights = match syscall(CREATE_RULESET, zero, zero, one) {
        ..=0 => return,
        1 => WRITE_FILE | REMOVE_AND_MAKE,
        2 => WRITE_FILE | REMOVE_AND_MAKE | MOVE,
        _ => WRITE_FILE | REMOVE_AND_MAKE | MOVE | TRUNCATE,
    };
    let rules = match syscall(CREATE_RULESET, &rights, size_of::<u64>(), zero) {
        ..0 => return,
        rules => File::from_raw_fd(rules as c_int),
    };
    let allow = |path: &Path, rights: u64| {
        if let Ok(file) = File::open(path) {
            syscall(
                ADD_RULE,
                rules.as_raw_fd(),
                one,
                &Rule { rights, path: file.as_raw_fd() },
                zero,
            );
        }
    };
    allow(&plan.scratch, rights);
    for path in plan.free.iter().map(AsRef::as_ref).chain([Path::new("/dev/null")]) {
        allow(path, rights & (WRITE_FILE | TRUNCATE));
    }
    prctl(NO_NEW_PRIVILEGES, one, zero, zero, zero);
    syscall(RESTRICT_SELF, rules.as_raw_fd(), zero);
}
