//! Requests to one host, with bounded retries. The token goes nowhere else, and into no message.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::http::{HeaderValue, Method, Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::support::exit::tool_failure;
use crate::support::ui;

pub const ATTEMPTS: u32 = 4;
/// Over all requests. A job should fail rather than sit out an hour's rate limit.
const MAX_WAITING: Duration = Duration::from_secs(300);
const MAX_PAGES: usize = 200;
const MAX_BODY: u64 = 128 << 20;

pub struct Client {
    agent: ureq::Agent,
    api: Uri,
    header: (&'static str, HeaderValue),
    token: String,
    waited: Cell<Duration>,
}

/// The token may not do this.
#[derive(Debug)]
pub struct Denied(pub String);

/// The request may or may not have been carried out.
#[derive(Debug)]
pub struct Unsure(pub String);

macro_rules! message_error {
    ($($name:ident),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
        impl std::error::Error for $name {}
    )*};
}
message_error!(Denied, Unsure);

impl Client {
    /// The token is sent in the header `name`, after `scheme`.
    pub fn new(
        api: &str,
        (name, scheme): (&'static str, &str),
        token: &str,
        timeout: Duration,
    ) -> Result<Self> {
        let api: Uri = api
            .parse()
            .ok()
            .filter(|api: &Uri| api.scheme().is_some())
            .context("the address of the forge's API is missing or not a URL")?;
        let mut value = HeaderValue::from_str(&format!("{scheme}{token}"))
            .ok()
            .context("the token has a character that no token has")?;
        value.set_sensitive(true);
        // The system's roots, since a self-hosted forge often has a private authority.
        // Rustls prefers AWS-LC for its post-quantum exchange, but that takes minutes to compile.
        #[allow(deprecated)]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .timeout_global(Some(timeout));
        // Redirects are followed here, where the host is checked.
        let agent = config
            .max_redirects(0)
            .max_redirects_will_error(false)
            .user_agent(concat!("goldcov/", env!("CARGO_PKG_VERSION")))
            .build()
            .new_agent();
        Ok(Self {
            agent,
            api,
            header: (name, value),
            token: token.to_owned(),
            waited: Cell::default(),
        })
    }

    /// Only a `POST` is not repeated after an [`Unsure`] failure.
    pub fn send(
        &self,
        method: Method,
        address: &str,
        body: Option<&Value>,
    ) -> Result<Response<Value>> {
        let mut address = self.on_own_host(address)?;
        let mut failure = String::new();
        for attempt in 0..ATTEMPTS {
            let what = self.safe(&format!("{method} {}", address.path()));
            let response = match self.once(&method, &address, body) {
                Ok(response) if !response.status().is_server_error() => response,
                other => {
                    failure = self.safe(&other.map_or_else(
                        |error| format!("{what}: {error}"),
                        |response| format!("{what}: {}", response.status()),
                    ));
                    if method == Method::POST {
                        bail!(Unsure(failure));
                    }
                    if attempt + 1 < ATTEMPTS {
                        self.wait(Duration::from_secs(1 << attempt), &failure)?;
                    }
                    continue;
                }
            };
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let message: String = response.body()["message"]
                .as_str()
                .map(|message| self.safe(message))
                .unwrap_or_default()
                .chars()
                .take(200)
                .collect();
            failure = format!("{what}: {} {message}", response.status()).trim_end().to_owned();
            let number = |name| header(name)?.trim().parse::<u64>().ok();
            let until_reset = || {
                Some(
                    number("x-ratelimit-reset")?.saturating_sub(
                        SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs(),
                    ) + 1,
                )
            };
            let exhausted = number("x-ratelimit-remaining") == Some(0);
            match response.status().as_u16() {
                200..=299 => return Ok(response),
                status @ (403 | 429)
                    if status == 429
                        || exhausted
                        || header("retry-after").is_some()
                        || message.to_lowercase().contains("rate limit") =>
                {
                    if attempt + 1 < ATTEMPTS {
                        self.wait(
                            Duration::from_secs(
                                number("retry-after")
                                    .or(until_reset().filter(|_| exhausted))
                                    .unwrap_or(60),
                            ),
                            &failure,
                        )?;
                    }
                }
                301 | 302 | 307 | 308 => {
                    address = self.on_own_host(header("location").unwrap_or_default())?
                }
                403 => bail!(Denied(failure)),
                _ => bail!(tool_failure!("{failure}")),
            }
        }
        bail!(tool_failure!("{failure}, after {ATTEMPTS} attempts"))
    }

    /// The items of every page.
    pub fn list(&self, first: &str) -> Result<Vec<Value>> {
        let (mut address, mut items) = (first.to_owned(), Vec::new());
        for _ in 0..MAX_PAGES {
            let (about, page) = self.send(Method::GET, &address, None)?.into_parts();
            let Value::Array(page) = page else {
                bail!(tool_failure!("the forge did not answer with a list"))
            };
            items.extend(page);
            let header = |name| {
                about
                    .headers
                    .get(name)
                    .and_then(|value| value.to_str().ok())
                    .filter(|value| !value.is_empty())
            };
            let next = |link: &str| {
                link.split_once('>')
                    .filter(|(_, rest)| rest.contains("rel=\"next\""))
                    .map(|(address, _)| address.to_owned())
            };
            // A GitLab behind a proxy may link to a name that it is not reached by, so its number is better.
            match header("x-next-page")
                .and_then(|page| page.parse::<u64>().ok())
                .map(|page| format!("{first}&page={page}"))
                .or_else(|| header("link")?.split('<').find_map(next))
            {
                Some(next) => address = next,
                None => return Ok(items),
            }
        }
        bail!(tool_failure!("the forge's list goes on for more than {MAX_PAGES} pages"))
    }

    pub fn wait(&self, time: Duration, reason: &str) -> Result<()> {
        self.waited.set(self.waited.get().saturating_add(time));
        if self.waited.get() > MAX_WAITING {
            bail!(tool_failure!(
                "{reason}; waiting {} more would pass the limit of 5 minutes",
                humantime::format_duration(time)
            ));
        }
        ui::warn(format_args!("{reason}; trying again in {}", humantime::format_duration(time)));
        std::thread::sleep(time);
        Ok(())
    }

    fn once(
        &self,
        method: &Method,
        address: &Uri,
        body: Option<&Value>,
    ) -> Result<Response<Value>, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(address)
            .header(self.header.0, &self.header.1)
            .header("accept", "application/json");
        let response = match body {
            Some(body) => self
                .agent
                .run(request.header("content-type", "application/json").body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        };
        let (about, mut body) = response?.into_parts();
        Ok(Response::from_parts(
            about,
            serde_json::from_slice(&body.with_config().limit(MAX_BODY).read_to_vec()?)
                .unwrap_or_default(),
        ))
    }

    fn on_own_host(&self, address: &str) -> Result<Uri> {
        match address.parse::<Uri>() {
            Ok(uri)
                if (uri.scheme(), uri.authority()) == (self.api.scheme(), self.api.authority()) =>
            {
                Ok(uri)
            }
            _ => bail!(tool_failure!(
                "the forge points to {}, which is not its own host, so the token is not sent there",
                self.safe(address)
            )),
        }
    }

    fn safe(&self, text: &str) -> String {
        ui::printable(&text.replace(&self.token, "<token>"))
    }
}
