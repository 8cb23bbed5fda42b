//! Linked into the workspace's instrumented programs, where it stands in front of `std::env::vars` and `vars_os`.
//! They read the environment without the C library, so `watch_hook.rs` would not see it.
//!
//! The two functions' symbols differ between toolchains. So the tool first compiles this with `--cfg probe`, reads
//! them from the object, and passes them in the variables that are named below.

#[cfg(probe)]
#[no_mangle]
pub static PROBE: (fn() -> std::env::Vars, fn() -> std::env::VarsOs) =
    (std::env::vars, std::env::vars_os);

#[cfg(not(probe))]
mod wrappers {
    use std::env::{Vars, VarsOs};

    extern "C" {
        fn goldcov_watch_all_variables();
    }

    extern "Rust" {
        #[link_name = concat!("__real_", env!("VARS_SYMBOL"))]
        fn real_vars() -> Vars;
        #[link_name = concat!("__real_", env!("VARS_OS_SYMBOL"))]
        fn real_vars_os() -> VarsOs;
    }

    // Link-time optimisation makes std's functions private to the program, which must still link.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
    core::arch::global_asm!(
        concat!(".weak __real_", env!("VARS_SYMBOL")),
        concat!(".weak __real_", env!("VARS_OS_SYMBOL")),
    );

    /// They are then null, and `watch_hook.rs` knows by that that their calls are not wrapped.
    #[repr(C)]
    pub struct Originals(unsafe fn() -> Vars, unsafe fn() -> VarsOs);

    #[no_mangle]
    pub static GOLDCOV_ORIGINAL_LISTERS: Originals = Originals(real_vars, real_vars_os);

    #[export_name = concat!("__wrap_", env!("VARS_SYMBOL"))]
    pub fn vars() -> Vars {
        // Safety: it is std's function, with std's signature.
        unsafe {
            goldcov_watch_all_variables();
            real_vars()
        }
    }

    #[export_name = concat!("__wrap_", env!("VARS_OS_SYMBOL"))]
    pub fn vars_os() -> VarsOs {
        // Safety: likewise.
        unsafe {
            goldcov_watch_all_variables();
            real_vars_os()
        }
    }
}
