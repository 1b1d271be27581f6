//! Reading through the object_store crate, which signs the requests for S3 and Azure.

use std::fmt;
use std::sync::{Arc, LazyLock};

use futures::TryStreamExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpService,
};
use object_store::path::Path;
use object_store::{ClientOptions, Error, GetOptions, ObjectStore, RetryConfig};
use regex::Regex;
use reqwest::Url;

use super::{Failure, MAX_STATE};
use crate::system::{Connection, Http, Network, Reply, root_cause};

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

impl Connector {
    /// For a call that the crate lacks. `sign` hands the request to one of the crate's authorizers.
    pub async fn get_signed(
        &self,
        url: Url,
        sign: impl FnOnce(&mut HttpRequest) -> object_store::Result<()>,
    ) -> Result<Reply, StoreError> {
        let mut request = http::Request::get(url.as_str())
            .body(HttpRequestBody::empty())
            .map_err(|_| StoreError::Unsigned)?;
        sign(&mut request).map_err(|_| StoreError::Unsigned)?;

        // A SAS token is added to the query.
        let signed_url = request.uri().to_string();
        let signed_url = Url::parse(&signed_url).map_err(|_| StoreError::Unsigned)?;
        let headers = request.headers();

        let reply = self.0.get(signed_url, |call| call.headers(headers.clone()));
        reply.await.map_err(StoreError::NoAnswer)
    }
}

/// A space is written as in the signed form of the query, since not every store takes `+` for one.
pub fn with_query(url: &Url, pairs: &[(&str, &str)]) -> Url {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    let query = query.extend_pairs(pairs).finish().replace('+', "%20");

    let mut url = url.clone();
    url.set_query((!query.is_empty()).then_some(query.as_str()));
    url
}

/// The crate's defaults retry for minutes.
pub fn policies(network: &Arc<Network>, connection: Connection) -> (Connector, RetryConfig) {
    let retry = RetryConfig {
        max_retries: 2,
        retry_timeout: network.patience,
        ..RetryConfig::default()
    };

    let connection = Connection {
        max_reply: Some(MAX_STATE),
        ..connection
    };

    (
        Connector(Arc::new(network.http("the store", connection))),
        retry,
    )
}

/// Why a call to a store failed. The crate's own error has the URL, which can hold a token, and the server's words.
pub enum StoreError {
    BadKey,
    Unsigned,
    TooLarge,
    Archived,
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

        Self::of_answer(answer, is_denied)
    }
}

impl StoreError {
    pub fn of_reply(reply: &Reply) -> Self {
        let body = String::from_utf8_lossy(&reply.body);
        let answer = match CODE.captures(&body) {
            Some(code) => code[1].to_owned(),
            None => reply.status.to_string(),
        };

        Self::of_answer(answer, matches!(reply.status, 401 | 403))
    }

    /// A denial then names the permission.
    pub fn needing(self, permission: &str) -> Failure {
        match self {
            Self::Denied(_) => format!("{self}; it needs {permission}").into(),
            _ => self.into(),
        }
    }

    /// `answer` is the service's code, or else the status.
    fn of_answer(answer: String, is_denied: bool) -> Self {
        match &*answer {
            "InvalidObjectState" | "BlobArchived" => Self::Archived,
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
            Self::Unsigned => f.write_str("the request cannot be signed"),
            Self::Archived => f.write_str("the state is archived, and has to be restored first"),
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
        self.read_version(key, None).await
    }

    /// Without a version, the present one.
    pub async fn read_version(
        &self,
        key: &str,
        version: Option<&str>,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let options = GetOptions::new().with_version(version);
        let object = match self.0.get_opts(&path(key)?, options).await {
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
