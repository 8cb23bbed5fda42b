//! A loopback server that stands in for GitHub or GitLab.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub const TOKEN: &str = "t0ken-of-the-job";

pub struct Forge {
    pub address: String,
    pub github: bool,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

#[derive(Default)]
pub struct State {
    /// Author and body. A comment's id is its index plus one.
    pub comments: Vec<(String, String)>,
    /// The method and address of every request.
    pub log: Vec<String>,
    /// Each applies once, to the next request that starts with its text.
    pub faults: VecDeque<(&'static str, Fault)>,
    /// The last commit of request 7, if the forge is to know it.
    pub head: Option<String>,
    pub read_only: bool,
    /// Where `Link` points, if not here.
    pub link_host: Option<String>,
}

pub enum Fault {
    /// Answers with this status and these headers, and does nothing.
    Refuse(u16, Vec<(&'static str, String)>),
    /// Does the work, then answers 502.
    FailAfter,
    /// Does the work, and never answers.
    Hang,
}

type Answer = (u16, Vec<(&'static str, String)>, Value);

impl Forge {
    pub fn start(github: bool) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let forge = Self {
            address: format!("http://{}", server.server_addr()),
            github,
            state: Arc::default(),
            server,
        };
        let (server, state, address) =
            (Arc::clone(&forge.server), Arc::clone(&forge.state), forge.address.clone());
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut request in server.incoming_requests() {
                let mut state = state.lock().unwrap();
                let line = format!("{} {}", request.method(), request.url());
                state.log.push(line.clone());
                let (name, value) = if github {
                    ("authorization", format!("Bearer {TOKEN}"))
                } else {
                    ("private-token", TOKEN.to_owned())
                };
                let authorised = request
                    .headers()
                    .iter()
                    .any(|header| header.field.equiv(name) && header.value == value);
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let (status, headers, body) = match state
                    .faults
                    .pop_front_if(|(start, _)| line.starts_with(*start))
                    .map(|(_, fault)| fault)
                {
                    _ if !authorised => (401, vec![], json!({ "message": "Bad credentials" })),
                    Some(Fault::Refuse(status, headers)) => {
                        (status, headers, json!({ "message": format!("refused for {TOKEN}") }))
                    }
                    fault => match (state.serve(github, &address, &line, &body), fault) {
                        (answer, None) => answer,
                        (_, Some(Fault::FailAfter)) => (502, vec![], Value::Null),
                        _ => {
                            unanswered.push(request);
                            continue;
                        }
                    },
                };
                let response = Response::from_string(body.to_string()).with_status_code(status);
                request
                    .respond(headers.into_iter().fold(response, |response, (name, value)| {
                        response.with_header(Header::from_bytes(name, value).unwrap())
                    }))
                    .unwrap();
            }
        });
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The bodies of the comments that the token's user wrote.
    pub fn own_comments(&self) -> Vec<String> {
        self.state()
            .comments
            .iter()
            .filter(|(author, _)| author == bot(self.github))
            .map(|(_, body)| body.clone())
            .collect()
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub fn bot(github: bool) -> &'static str {
    if github { "github-actions[bot]" } else { "project_1_bot" }
}

impl State {
    fn serve(&mut self, github: bool, address: &str, line: &str, body: &Value) -> Answer {
        let (target, query) = line.split_once('?').unwrap_or((line, ""));
        let (method, path) = target.split_once(' ').unwrap();
        let parts: Vec<_> = path.split('/').skip(3).collect();
        let text = body["body"].as_str().unwrap_or_default().to_owned();
        let ok = |value| (200, vec![], value);
        match (method, github, parts.as_slice()) {
            ("GET", true, ["user"]) => {
                (403, vec![], json!({ "message": "Resource not accessible by integration" }))
            }
            ("GET", false, ["user"]) => ok(json!({ "username": bot(false) })),
            (
                "GET",
                true,
                ["repos", "o", "r", "issues", "7", "comments"]
                | ["repositories", "1", "issues", "7", "comments"],
            )
            | ("GET", false, ["projects", "1", "merge_requests", "7", "notes"]) => {
                self.page(github, address, query)
            }
            ("GET", _, [.., "pulls" | "merge_requests", "7"]) if self.head.is_some() => {
                ok(json!({ "sha": self.head, "head": { "sha": self.head } }))
            }
            ("GET", true, ["repos", "o", "r", "pulls"]) => {
                let request = |number, fork| json!({ "number": number, "head": { "sha": self.head, "ref": "topic", "repo": { "full_name": fork } } });
                ok(json!([request(6, "fork/other"), request(7, "fork/r")]))
            }
            ("POST" | "PATCH", ..) if self.read_only => {
                (403, vec![], json!({ "message": "Resource not accessible by integration" }))
            }
            _ if text.len() > 65_536 => (422, vec![], json!({ "message": "Body is too long" })),
            ("POST", true, ["repos", "o", "r", "issues", "7", "comments"])
            | ("POST", false, ["projects", "1", "merge_requests", "7", "notes"]) => {
                self.comments.push((bot(github).to_owned(), text));
                (201, vec![], json!({ "id": self.comments.len() }))
            }
            ("PATCH", true, ["repos", "o", "r", "issues", "comments", id])
            | ("PUT", false, ["projects", "1", "merge_requests", "7", "notes", id]) => {
                self.comments[id.parse::<usize>().unwrap() - 1].1 = text;
                ok(json!({}))
            }
            _ => (404, vec![], json!({ "message": "Not Found" })),
        }
    }

    fn page(&self, github: bool, address: &str, query: &str) -> Answer {
        let number = |name: &str| {
            query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
        };
        let (page, size) = (
            number("page=").unwrap_or(1),
            number("per_page=").unwrap_or(if github { 30 } else { 20 }).min(100),
        );
        let comment = |(id, (author, body)): (usize, &(String, String))| match github {
            true => json!({ "id": id, "body": body, "user": { "login": author } }),
            false => {
                json!({ "id": id, "body": body, "author": { "username": author.trim_start_matches("system ") }, "system": author.starts_with("system ") })
            }
        };
        let mut all: Vec<_> = (1..).zip(&self.comments).map(comment).collect();
        if !github {
            all.reverse();
        }
        let host = self.link_host.as_deref().unwrap_or(address);
        let next = match github {
            true => (
                "link",
                format!(
                    "<{host}/api/v3/repositories/1/issues/7/comments?per_page={size}&page={}>; rel=\"next\", <{host}/x>; rel=\"last\"",
                    page + 1
                ),
            ),
            false => ("x-next-page", (page + 1).to_string()),
        };
        (
            200,
            Vec::from_iter((all.len() > page * size).then_some(next)),
            all.into_iter().skip((page - 1) * size).take(size).collect(),
        )
    }
}
