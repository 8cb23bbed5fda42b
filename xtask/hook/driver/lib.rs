//! Preloaded into a test that loops over files, so that `suggest` can run other inputs through that loop.
//! It is compiled alone, by the project's own rustc. `src/suggest/loops/driver.rs` is the other side.
//!
//! It stands in front of the C functions through which std reaches files. Whatever the test writes goes to
//! an overlay in a scratch folder. Where the test first opens a file of a *host* fixture, a server is forked
//! off, which forks once more for each trial input. That process goes on with the loop, reads the trial input
//! as the host's, and reports what it wrote as goldens when it comes to the next fixture. If the loop
//! asks its folder for that next one, it is given the host again, which saves the next trial its fork.

mod calls;
mod plan;
mod server;
mod turn;
mod view;
