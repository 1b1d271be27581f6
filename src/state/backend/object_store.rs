//! Reading through the object_store crate, which signs the requests for S3 and Azure.

use std::fmt;
use std::sync::{Arc, LazyLock};

use futures::TryStreamExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::path::Path;
use object_store::{ClientOptions, Error, ObjectStore, ObjectStoreExt, RetryConfig};
use regex::Regex;

use super::{Failure, MAX_STATE};
use crate::system::{Connection, Http, Network, root_cause};

static CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<Code>([A-Za-z]{1,64})</Code>").expect("a valid pattern"));
static STATUS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("status code: ([0-9]{3})").expect("a valid pattern"));

pub struct Bucket(pub Box<dyn ObjectStore>);

/// Our own clients. The crate's would follow a redirect to any host, with the session token and the customer's key.
#[derive(Clone)]
pub struct Connector(Arc<Http>);

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Connector {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let url = request
            .uri()
            .to_string()
            .parse()
            .map_err(|_| "the endpoint is no URL".to_owned());
        let client = url.and_then(|url| self.0.client(&url));
        client
            .map_err(|why| HttpError::new(HttpErrorKind::Unknown, std::io::Error::other(why)))?
            .call(request)
            .await
    }
}

/// The crate's defaults retry for minutes.
pub fn policies(network: &Arc<Network>, connection: Connection) -> (Connector, RetryConfig) {
    let retry = RetryConfig {
        max_retries: 2,
        retry_timeout: network.patience,
        ..RetryConfig::default()
    };
    (
        Connector(Arc::new(network.http("the store", connection))),
        retry,
    )
}

/// The error's own text has the URL, which can hold a token, and the server's words.
fn describe(error: &Error) -> String {
    let text = error.to_string();
    let [code, status] =
        [&CODE, &STATUS].map(|pattern| pattern.captures(&text).map(|found| found[1].to_owned()));
    match (code.as_deref(), status.as_deref()) {
        (Some(code @ ("NoSuchBucket" | "ContainerNotFound")), _) => {
            format!("the bucket or container does not exist ({code})")
        }
        (
            Some(
                code @ ("ExpiredToken"
                | "InvalidAccessKeyId"
                | "SignatureDoesNotMatch"
                | "AuthenticationFailed"),
            ),
            _,
        ) => {
            format!("the credentials were refused ({code}); log in again")
        }
        (code, Some(status @ ("401" | "403"))) => {
            format!("the read was denied ({})", code.unwrap_or(status))
        }
        (Some(answer), _) | (None, Some(answer)) => format!("the service answered {answer}"),
        _ if text.contains("redirect") => "the bucket is in another region".into(),
        _ => format!("no answer: {}", root_cause(error)),
    }
}

/// `Path::from` would escape some characters, and so ask for another key.
fn path(key: &str) -> Result<Path, Failure> {
    Path::parse(key).map_err(|_| Failure::Beyond("its key has an empty or relative part".into()))
}

impl Bucket {
    pub async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, Failure> {
        let object = match self.0.get(&path(key)?).await {
            Err(error @ Error::NotFound { .. }) if !describe(&error).contains("does not exist") => {
                return Ok(None);
            }
            found => found.map_err(|error| describe(&error))?,
        };
        if object.meta.size > MAX_STATE as u64 {
            return Err(format!(
                "the state is larger than the limit of {} MiB",
                MAX_STATE >> 20
            )
            .into());
        }
        Ok(Some(
            object
                .bytes()
                .await
                .map_err(|error| describe(&error))?
                .into(),
        ))
    }

    pub async fn keys_below(&self, directory: &str) -> Result<Vec<String>, Failure> {
        let keys = self
            .0
            .list(Some(&path(directory)?))
            .map_ok(|object| object.location.to_string());
        Ok(keys.try_collect().await.map_err(|error| describe(&error))?)
    }
}
