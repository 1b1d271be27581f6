//! Every HTTP call of ours: bounded for each host, with timeouts, retries and a limit on the reply.
//!
//! No error passes on a server's words or a whole URL, since either can hold a credential.

use std::collections::HashMap;
use std::error::Error;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{
    Certificate, Client, ClientBuilder, Identity, Method, NoProxy, Proxy, RequestBuilder,
    StatusCode, Url, redirect,
};
use tokio::sync::Semaphore;

use crate::config::Environment;
use crate::model::Value;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
const CALLS_PER_HOST: usize = 32;
/// For a broken connection or a server's error. A rate limit is waited out instead.
const RETRIES: usize = 2;
/// After this many failures in a row, a host's remaining calls fail at once instead of each waiting in turn.
const MAX_FAILURES: usize = 2 * CALLS_PER_HOST;
const MAX_REPLY: usize = 32 << 20;

/// What the connections of one run share.
pub struct Network {
    /// How long a server may stay silent.
    pub patience: Duration,
    hosts: Mutex<HashMap<String, Arc<Host>>>,
}

struct Host {
    permits: Semaphore,
    failures: AtomicUsize,
    given_up: OnceLock<String>,
}

#[derive(Clone, Default)]
pub struct Connection {
    /// PEM. These replace the system's roots.
    pub roots: Option<Vec<u8>>,
    /// A certificate and its key, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub insecure: bool,
    /// The name that the server's certificate has, if it is not the URL's.
    pub server_name: Option<String>,
    /// In place of the environment's.
    pub proxy: Option<String>,
    /// The hosts that `proxy` is not for.
    pub no_proxy: Option<String>,
    /// Follow one redirect to another host. `Authorization` does not go with it, and any other header does.
    pub follows_elsewhere: bool,
    pub max_reply: Option<usize>,
}

pub struct Http {
    service: String,
    network: Arc<Network>,
    connection: Connection,
    clients: Mutex<HashMap<String, Result<Client, String>>>,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Network {
    pub fn new(env: &Environment) -> Arc<Self> {
        let seconds = env
            .get("TFSETTLE_TIMEOUT")
            .and_then(|seconds| seconds.parse::<u32>().ok());

        let patience = seconds.map_or(DEFAULT_PATIENCE, |seconds| {
            Duration::from_secs(seconds.into())
        });

        Arc::new(Self {
            patience,
            hosts: Mutex::default(),
        })
    }

    /// `service` names the server in errors.
    pub fn http(self: &Arc<Self>, service: &str, connection: Connection) -> Http {
        Http {
            service: service.into(),
            network: self.clone(),
            connection,
            clients: Mutex::default(),
        }
    }

    fn host(&self, origin: &str) -> Arc<Host> {
        let new = || Host {
            permits: Semaphore::new(CALLS_PER_HOST),
            failures: 0.into(),
            given_up: OnceLock::new(),
        };

        let mut hosts = self.hosts.lock().unwrap_or_else(PoisonError::into_inner);
        hosts
            .entry(origin.to_owned())
            .or_insert_with(|| Arc::new(new()))
            .clone()
    }
}

/// `base` with more segments, each escaped. A URL cannot hold `.` or `..` as a name.
pub fn under<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Result<Url, String> {
    let mut url = base.clone();
    let segments = Vec::from_iter(segments);
    if segments
        .iter()
        .any(|segment| matches!(*segment, "." | ".."))
    {
        return Err("a name of one or two dots cannot stand in a URL".into());
    }

    url.path_segments_mut()
        .map_err(|()| "the endpoint has no host")?
        .pop_if_empty()
        .extend(segments);

    Ok(url)
}

pub fn root_cause(error: &dyn Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes
        .last()
        .map_or_else(|| "the request failed".into(), ToString::to_string)
}

enum Fault {
    Transport(reqwest::Error),
    TooLarge(usize),
}

enum NextStep {
    /// The host has answered, for better or worse.
    Finish,
    RetryAfter(Duration),
    /// This counts among the host's failures.
    GiveUp,
}

fn next_step(outcome: &Result<Reply, Fault>, retries: usize, backoff: Duration) -> NextStep {
    let delay = match outcome {
        Ok(reply) if reply.is_rate_limit() => {
            let asked = reply.retry_after().unwrap_or_default();
            return NextStep::RetryAfter(asked.max(backoff));
        }
        Ok(reply) if matches!(reply.status, 408 | 412 | 500 | 502..=504) => {
            reply.retry_after().unwrap_or(backoff)
        }
        Err(Fault::Transport(error)) if error.is_timeout() || error.is_builder() => {
            return NextStep::GiveUp;
        }
        Err(Fault::Transport(_)) => backoff,
        Ok(_) | Err(Fault::TooLarge(_)) => return NextStep::Finish,
    };

    if retries < RETRIES {
        NextStep::RetryAfter(delay)
    } else {
        NextStep::GiveUp
    }
}

fn backoff_delays() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(200))
        .with_max_delay(Duration::from_secs(10))
        .with_jitter()
        .without_max_times()
        .build()
}

impl Http {
    pub async fn get(
        &self,
        url: Url,
        shape: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, String> {
        self.send(Method::GET, url, shape).await
    }

    /// The only call that is no GET: it trades one credential for another.
    pub async fn log_in(
        &self,
        url: Url,
        shape: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, String> {
        self.send(Method::POST, url, shape).await
    }

    /// The JSON of a 200, or `None` for a 404. `needs` says what a denied caller lacks.
    pub fn document(&self, reply: &Reply, needs: &str) -> Result<Option<Value>, String> {
        match (reply.status, reply.json()) {
            (200, document @ (Value::Object(_) | Value::Array(_))) => Ok(Some(document)),
            // A proxy's or another server's page says nothing about the object.
            (404 | 410, Value::Object(_)) => Ok(None),
            _ => Err(self.refusal(reply, needs)),
        }
    }

    pub fn refusal(&self, reply: &Reply, needs: &str) -> String {
        let service = &self.service;
        let status = reply.status;
        match status {
            _ if reply.is_rate_limit() => {
                format!("{service} is limiting requests ({status}); try again later")
            }
            401 => format!("{service} refused the credentials (401); log in again"),
            403 => format!("{service} denied the read (403); it needs {needs}"),
            200 | 404 | 410 => format!(
                "the server does not answer as {service} does ({status}); check its address"
            ),
            300..=399 => {
                format!("{service} redirects to where the credentials do not belong ({status})")
            }
            _ => format!(
                "{service} answered {}",
                StatusCode::from_u16(status).unwrap_or_default()
            ),
        }
    }

    async fn send(
        &self,
        method: Method,
        mut url: Url,
        shape: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, String> {
        let origin = url.origin().ascii_serialization();
        let host = self.network.host(&origin);
        let client = self.client(&url)?;
        if let Some(name) = &self.connection.server_name
            && url.scheme() == "https"
        {
            url.set_host(Some(name))
                .map_err(|_| "the TLS server name is no host name")?;
        }

        // It is held while waiting to retry, so that a rate limit slows all of the host's calls.
        let _permit = host.permits.acquire().await;

        // Three times the default patience outlasts a quota by the minute.
        let mut budget = 3 * self.network.patience;
        let mut delays = backoff_delays().enumerate();

        loop {
            if let Some(reason) = host.given_up.get() {
                return Err(reason.clone());
            }

            let started = Instant::now();
            let request = shape(client.request(method.clone(), url.clone()));
            let outcome = self.attempt(request).await;
            let status = outcome.as_ref().ok().map(|reply| reply.status);
            tracing::debug!(service = self.service, %method, status, time = ?started.elapsed(), "request");

            let (retries, backoff) = delays.next().unwrap_or_default();
            match next_step(&outcome, retries, backoff) {
                NextStep::Finish => {
                    host.failures.store(0, Ordering::Relaxed);
                    return outcome.map_err(|fault| self.describe(&origin, &fault));
                }
                NextStep::RetryAfter(delay) if delay <= budget => {
                    budget -= delay;
                    tokio::time::sleep(delay).await;
                    continue;
                }
                NextStep::RetryAfter(_) | NextStep::GiveUp => {}
            }

            if host.failures.fetch_add(1, Ordering::Relaxed) >= MAX_FAILURES {
                let reason = match &outcome {
                    Ok(reply) => self.refusal(reply, ""),
                    Err(fault) => self.describe(&origin, fault),
                };
                let _ = host.given_up.set(reason);
            }

            return outcome.map_err(|fault| self.describe(&origin, &fault));
        }
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Reply, Fault> {
        let mut response = request.send().await.map_err(Fault::Transport)?;
        let limit = self.connection.max_reply.unwrap_or(MAX_REPLY);
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(Fault::Transport)? {
            if body.len() + chunk.len() > limit {
                return Err(Fault::TooLarge(limit));
            }

            body.extend_from_slice(&chunk);
        }

        Ok(Reply {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    fn describe(&self, origin: &str, fault: &Fault) -> String {
        let service = &self.service;
        let seconds = self.network.patience.as_secs();
        match fault {
            Fault::TooLarge(limit) => {
                format!("{service} sent more than the limit of {} MiB", limit >> 20)
            }
            Fault::Transport(error) if error.is_builder() => {
                format!("a setting for {service} holds a control character")
            }
            Fault::Transport(error) if error.is_timeout() => {
                format!(
                    "{service} at {origin} did not answer within {seconds} s; TFSETTLE_TIMEOUT sets that"
                )
            }
            Fault::Transport(error) if error.is_connect() => {
                format!("cannot reach {service} at {origin}: {}", root_cause(error))
            }
            Fault::Transport(_) => format!("{service} at {origin} broke off its reply"),
        }
    }

    /// For a crate that makes its own calls.
    pub fn client(&self, url: &Url) -> Result<Client, String> {
        let origin = &url.origin().ascii_serialization();
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let build = || {
            self.build(url)
                .map_err(|error| format!("cannot set up the connection to {origin}: {error}"))
        };

        clients
            .entry(origin.to_owned())
            .or_insert_with(build)
            .clone()
    }

    fn build(&self, url: &Url) -> Result<Client, String> {
        let connection = &self.connection;
        let patience = self.network.patience;
        let builder = Client::builder()
            .user_agent(concat!("tfsettle/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect_policy(connection.follows_elsewhere))
            .referer(false)
            .connect_timeout(patience / 3)
            .read_timeout(patience)
            .timeout(20 * patience);

        let builder = connection.set_up_tls(builder, url)?;
        let builder = connection.set_up_proxy(builder, url)?;
        builder.build().map_err(|error| root_cause(&error))
    }
}

fn redirect_policy(follows_elsewhere: bool) -> redirect::Policy {
    redirect::Policy::custom(move |attempt| {
        let previous = attempt.previous();
        let next = attempt.url();
        let is_home = |url: &Url| url.origin() == previous[0].origin();

        let keeps_tls = previous[0].scheme() == "http" || next.scheme() == "https";
        let may_leave = follows_elsewhere && keeps_tls;
        let is_allowed = previous.iter().all(is_home) && (is_home(next) || may_leave);

        if is_allowed && previous.len() <= 5 {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

impl Connection {
    fn set_up_tls(&self, builder: ClientBuilder, url: &Url) -> Result<ClientBuilder, String> {
        let mut builder = builder.tls_danger_accept_invalid_certs(self.insecure);

        if let Some(pem) = &self.roots {
            let roots = Certificate::from_pem_bundle(pem).unwrap_or_default();
            if roots.is_empty() {
                return Err("the CA certificate is not PEM".into());
            }
            builder = builder.tls_certs_only(roots);
        } else if url.scheme() == "http" {
            // Loading the system's roots takes time, and fails on a machine that has none.
            builder = builder.tls_certs_only([]);
        }

        if let Some((certificate, key)) = &self.identity {
            let pem = [certificate.as_slice(), key.as_slice()].join(&b'\n');
            let identity = Identity::from_pem(&pem)
                .map_err(|_| "the client certificate or its key is not PEM")?;
            builder = builder.identity(identity);
        }

        if let Some(name) = &self.server_name {
            let addresses = url
                .socket_addrs(|| None)
                .map_err(|error| error.to_string())?;
            builder = builder.resolve_to_addrs(name, &addresses);
        }

        Ok(builder)
    }

    fn set_up_proxy(&self, builder: ClientBuilder, url: &Url) -> Result<ClientBuilder, String> {
        if let Some(address) = &self.proxy {
            let proxy = Proxy::all(address).map_err(|_| "the proxy's address is no URL")?;
            let exceptions = self.no_proxy.as_deref().and_then(NoProxy::from_string);
            return Ok(builder.proxy(proxy.no_proxy(exceptions)));
        }

        // As in Go, the environment's proxy is not for this machine's own servers.
        if is_loopback(url) {
            return Ok(builder.no_proxy());
        }

        Ok(builder)
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let address = host.parse::<IpAddr>();

    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

impl Reply {
    /// Null if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn says(&self, words: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(words)
    }

    /// Google reports some of its limits as 403.
    fn is_rate_limit(&self) -> bool {
        self.status == 429
            || (self.status == 403
                && (self.says("rateLimitExceeded") || self.says("exceeded rate limits")))
    }

    /// In seconds, or as a date.
    fn retry_after(&self) -> Option<Duration> {
        let text = self.headers.get(RETRY_AFTER)?.to_str().ok()?;
        let as_date = || {
            let until = SystemTime::from(chrono::DateTime::parse_from_rfc2822(text).ok()?);
            until.duration_since(SystemTime::now()).ok()
        };

        text.parse().ok().map(Duration::from_secs).or_else(as_date)
    }
}
