//! The user's project: its root, configuration, sources and repository, and goldcov's folders in it.

pub mod config;
pub mod copy;
pub mod git;
pub mod guard;
pub mod project;
pub mod reports_folder;
pub mod roles;
pub mod sources;
pub mod target_folder;
pub mod watch;
pub mod work_folder;
