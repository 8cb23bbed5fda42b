//! The tool, run as its users run it: on real projects, with real cargo, LLVM and git.

mod accounting;
#[cfg(target_os = "linux")]
mod actions_runner;
mod architecture;
mod bad_input;
mod base_cache;
mod bot;
#[cfg(unix)]
mod command_cases;
mod comments;
mod delta;
mod evidence;
mod example;
#[cfg(unix)]
mod faults;
mod forge;
mod forks;
mod gaps;
#[cfg(target_os = "linux")]
mod gitlab;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod guard;
mod harness;
mod import;
mod init;
mod insta;
mod layouts;
mod linking;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod loops;
mod measuring;
mod mutant_outcomes;
mod mutant_sites;
mod outdated;
mod proc_macros;
mod real_edit;
mod reviewing;
mod sample;
#[cfg(target_os = "linux")]
mod searching;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod searching_loops;
#[cfg(unix)]
mod secrets;
#[cfg(target_os = "linux")]
mod suggestions;
mod suite_layouts;
#[cfg(unix)]
mod terminal;
mod toolchains;
mod verdicts;
mod verifying;
#[cfg(target_os = "linux")]
mod workflows;
