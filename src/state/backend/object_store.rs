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

/// Why a call to a store failed. The crate's own error has the URL, which can hold a token, and the server's words.
pub enum StoreError {
    BadKey,
    TooLarge,
    NoBucket(String),
    BadCredentials(String),
    Denied(String),
    OtherRegion,
    Answered(String),
    NoAnswer(String),
}

impl From<Error> for StoreError {
    /// The crate keeps the status and the service's code only in its message.
    fn from(error: Error) -> Self {
        let text = error.to_string();
        let find = |pattern: &Regex| pattern.captures(&text).map(|found| found[1].to_owned());
        let status = find(&STATUS);
        let is_denied = matches!(status.as_deref(), Some("401" | "403"));

        let Some(answer) = find(&CODE).or(status) else {
            return match text.contains("redirect") {
                true => Self::OtherRegion,
                false => Self::NoAnswer(root_cause(&error)),
            };
        };

        match &*answer {
            "NoSuchBucket" | "ContainerNotFound" => Self::NoBucket(answer),
            "ExpiredToken"
            | "InvalidAccessKeyId"
            | "SignatureDoesNotMatch"
            | "AuthenticationFailed" => Self::BadCredentials(answer),
            _ if is_denied => Self::Denied(answer),
            _ => Self::Answered(answer),
        }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadKey => f.write_str("its key has an empty or relative part"),
            Self::TooLarge => write!(
                f,
                "the state is larger than the limit of {} MiB",
                MAX_STATE >> 20
            ),
            Self::NoBucket(code) => write!(f, "the bucket or container does not exist ({code})"),
            Self::BadCredentials(code) => {
                write!(f, "the credentials were refused ({code}); log in again")
            }
            Self::Denied(code) => write!(f, "the read was denied ({code})"),
            Self::OtherRegion => f.write_str("the bucket is in another region"),
            Self::Answered(answer) => write!(f, "the service answered {answer}"),
            Self::NoAnswer(cause) => write!(f, "no answer: {cause}"),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::BadKey => Self::Beyond(error.to_string()),
            _ => Self::Final(error.to_string()),
        }
    }
}

/// `Path::from` would escape some characters, and so ask for another key.
fn path(key: &str) -> Result<Path, StoreError> {
    Path::parse(key).map_err(|_| StoreError::BadKey)
}

impl Bucket {
    pub async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let object = match self.0.get(&path(key)?).await {
            Err(missing @ Error::NotFound { .. }) => {
                return match missing.into() {
                    no_bucket @ StoreError::NoBucket(_) => Err(no_bucket),
                    _ => Ok(None),
                };
            }
            found => found?,
        };

        if object.meta.size > MAX_STATE as u64 {
            return Err(StoreError::TooLarge);
        }

        Ok(Some(object.bytes().await?.into()))
    }

    pub async fn keys_below(&self, directory: &str) -> Result<Vec<String>, StoreError> {
        let objects = self.0.list(Some(&path(directory)?));
        let keys = objects.map_ok(|object| object.location.to_string());

        Ok(keys.try_collect().await?)
    }
}
