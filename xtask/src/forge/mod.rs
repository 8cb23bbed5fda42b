//! GitHub and GitLab: what a CI job knows of its request, and keeping one comment on it.

mod api;
mod http;
mod job;
mod post;

pub use api::Api;
pub use http::Denied;
pub use job::{Forge, Job};
pub use post::{IfFirst, Marker, Posted, post};
