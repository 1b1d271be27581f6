//! Consul's key-value store.

use std::io::Read;
use std::sync::Arc;

use async_trait::async_trait;
use md5::{Digest, Md5};
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;

use super::{Backend, Failure, MAX_STATE, Opened, workspaces_among};
use crate::system::{Connection, Http, Network, Settings, under};

struct Consul {
    http: Http,
    store: Url,
    path: String,
    token: Option<String>,
    login: Option<String>,
}

/// What stands in the place of a state that is too large for one value.
#[derive(Deserialize)]
struct Chunked {
    #[serde(rename = "current-hash")]
    hash: String,
    chunks: Vec<String>,
}

pub fn open(settings: Settings, network: &Arc<Network>) -> Opened {
    let store = store_url(settings)?;
    let connection = connection(settings)?;

    let saved = settings
        .file(&["CONSUL_HTTP_TOKEN_FILE"])?
        .map(|bytes| String::from_utf8_lossy(&bytes).trim().into());

    let path = settings.required(&["path"])?;
    let configured = settings.text(&["access_token"])?;
    let exported = settings.text(&["CONSUL_HTTP_TOKEN"])?;

    Ok(Box::new(Consul {
        http: network.http("Consul", connection),
        store,
        path: path.trim_start_matches('/').to_owned(),
        token: configured.or(saved).or(exported),
        login: settings.text(&["http_auth", "CONSUL_HTTP_AUTH"])?,
    }))
}

fn store_url(settings: Settings) -> Result<Url, Failure> {
    let address = settings
        .text(&["address", "CONSUL_HTTP_ADDR"])?
        .unwrap_or("127.0.0.1:8500".into());

    let usual = if settings.flag(&["CONSUL_HTTP_SSL"])? {
        "https"
    } else {
        "http"
    };

    let scheme = settings.text(&["scheme"])?.unwrap_or(usual.into());
    let (scheme, host) = match address.split_once("://") {
        Some(("unix", _)) => {
            return Err(Failure::Beyond(
                "tfsettle cannot reach Consul on a Unix socket".into(),
            ));
        }
        Some(("https", host)) => ("https", host),
        Some((_, host)) => (&*scheme, host),
        None => (&*scheme, &*address),
    };

    let base = Url::parse(&format!("{scheme}://{host}")).map_err(|_| "its address is not valid")?;
    let mut store = under(&base, ["v1", "kv"])?;
    for (key, setting) in [
        ("dc", "datacenter"),
        ("ns", "CONSUL_NAMESPACE"),
        ("partition", "CONSUL_PARTITION"),
    ] {
        store
            .query_pairs_mut()
            .extend_pairs(settings.text(&[setting])?.map(|name| (key, name)));
    }

    Ok(store)
}

fn connection(settings: Settings) -> Result<Connection, String> {
    let ca_file = settings.file(&["ca_file", "CONSUL_CACERT"])?;
    let ca_path = settings.files_below(&["CONSUL_CAPATH"])?;
    let certificate = settings.file(&["cert_file", "CONSUL_CLIENT_CERT"])?;
    let key = settings.file(&["key_file", "CONSUL_CLIENT_KEY"])?;
    let verify = ["CONSUL_HTTP_SSL_VERIFY"];

    Ok(Connection {
        roots: ca_file.or(ca_path),
        identity: certificate.zip(key),
        insecure: settings.text(&verify)?.is_some() && !settings.flag(&verify)?,
        server_name: settings.text(&["CONSUL_TLS_SERVER_NAME"])?,
        ..Connection::default()
    })
}

fn gunzip(packed: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(packed)
        .take(MAX_STATE as u64)
        .read_to_end(&mut bytes)?;

    Ok(bytes)
}

impl Consul {
    fn key(&self, workspace: &str) -> String {
        if workspace == "default" {
            self.path.clone()
        } else {
            format!("{}-env:{workspace}", self.path)
        }
    }

    async fn get(&self, key: &str, query: &[(&str, &str)]) -> Result<Option<Vec<u8>>, String> {
        let shape = |request: RequestBuilder| {
            let mut request = request.query(query);
            if let Some(token) = &self.token {
                request = request.header("X-Consul-Token", token);
            }
            if let Some(login) = &self.login {
                let (user, password) = login.split_once(':').unwrap_or((login, ""));
                request = request.basic_auth(user, Some(password));
            }
            request
        };

        let url = under(&self.store, key.split('/'))?;
        let reply = self.http.get(url, shape).await?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            404 => Ok(None),
            _ => Err(self.http.refusal(&reply, "a token that may read the key")),
        }
    }
}

#[async_trait]
impl Backend for Consul {
    fn place(&self, workspace: &str) -> String {
        format!("consul:{}", self.key(workspace))
    }

    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        const CHANGED: &str = "the state changed while it was read, or is damaged; try again";
        let Some(mut bytes) = self.get(&self.key(workspace), &[("raw", "")]).await? else {
            return Ok(None);
        };

        let chunked = serde_json::from_slice::<Chunked>(&bytes).ok();
        if let Some(chunked) = &chunked {
            bytes.clear();
            for key in &chunked.chunks {
                match self.get(key, &[("raw", "")]).await? {
                    Some(chunk) if bytes.len() < MAX_STATE => bytes.extend(chunk),
                    _ => return Err(CHANGED.into()),
                }
            }
        }

        let is_gzipped = bytes.first() == Some(&0x1f);
        if is_gzipped {
            bytes = gunzip(&bytes).map_err(|_| CHANGED)?;
        }

        let is_whole =
            chunked.is_none_or(|chunked| chunked.hash == hex::encode(Md5::digest(&bytes)));
        if is_whole {
            Ok(Some(bytes))
        } else {
            Err(CHANGED.into())
        }
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let prefix = self.key("");
        let listing = self
            .get(&prefix, &[("keys", ""), ("separator", "/")])
            .await?
            .unwrap_or(b"[]".into());

        let keys: Vec<String> = serde_json::from_slice(&listing)
            .map_err(|_| "the server does not answer as Consul does")?;
        Ok(workspaces_among(keys, &prefix, ""))
    }
}
