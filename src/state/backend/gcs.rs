//! Google Cloud Storage, through its JSON API, which is what a custom endpoint names.

use std::sync::Arc;

use async_trait::async_trait;
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;

use super::listing::{MAX_PAGES, newest, parse_time, too_many_pages};
use super::{Backend, Failure, KeptVersion, MAX_STATE, Opened, workspaces_among};
use crate::model::Value;
use crate::system::{Connection, GoogleLogin, GoogleSource, Http, Network, Reply, Settings, under};

struct Gcs {
    http: Http,
    login: GoogleLogin,
    objects: Url,
    bucket: String,
    /// Empty, or with its final slash.
    prefix: String,
    /// From a `gs://` URL, in place of the workspace's.
    object: Option<String>,
    encryption: Vec<(&'static str, String)>,
}

pub fn open(settings: Settings, network: &Arc<Network>) -> Opened {
    let source = GoogleSource {
        token: settings.text(&["access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"])?,
        key: settings.file_or_text(&[
            "credentials",
            "GOOGLE_BACKEND_CREDENTIALS",
            "GOOGLE_CREDENTIALS",
        ])?,
        impersonate: settings.text(&[
            "impersonate_service_account",
            "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
            "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
        ])?,
        delegates: settings.list("impersonate_service_account_delegates"),
    };

    let endpoint = [
        "storage_custom_endpoint",
        "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT",
        "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
    ];

    let endpoint = settings.url(
        &endpoint,
        Some("https://storage.googleapis.com/storage/v1/"),
    )?;

    let bucket = settings.required(&["bucket"])?;
    let encryption = encryption_headers(settings)?;

    let prefix = settings.text(&["prefix"])?.unwrap_or_default();
    let prefix = prefix
        .split('/')
        .filter(|part| !part.is_empty())
        .map(|part| format!("{part}/"))
        .collect();

    let connection = Connection {
        max_reply: Some(MAX_STATE),
        ..Connection::default()
    };
    Ok(Box::new(Gcs {
        http: network.http("Cloud Storage", connection),
        login: GoogleLogin::new(source, network).map_err(Failure::Beyond)?,
        objects: objects_of(&endpoint, &bucket)?,
        object: settings.text(&["object"])?,
        bucket,
        prefix,
        encryption,
    }))
}

fn encryption_headers(settings: Settings) -> Result<Vec<(&'static str, String)>, String> {
    let Some(key) = settings.file_or_text(&["encryption_key", "GOOGLE_ENCRYPTION_KEY"])? else {
        return Ok(Vec::new());
    };

    let key = key.trim();
    let bytes = BASE64_STANDARD
        .decode(key)
        .map_err(|_| "its encryption key is not base64")?;
    let hash = BASE64_STANDARD.encode(digest(&SHA256, &bytes));

    Ok(vec![
        ("x-goog-encryption-algorithm", "AES256".into()),
        ("x-goog-encryption-key", key.into()),
        ("x-goog-encryption-key-sha256", hash),
    ])
}

/// Terraform's manual ends an endpoint in `/storage/v1/b`, and emulators' in `/storage/v1/`. Both work in Terraform.
fn objects_of(endpoint: &Url, bucket: &str) -> Result<Url, String> {
    if endpoint.path().ends_with("/b") {
        under(endpoint, [bucket, "o"])
    } else {
        under(endpoint, ["b", bucket, "o"])
    }
}

impl Gcs {
    fn name(&self, workspace: &str) -> String {
        self.object
            .clone()
            .unwrap_or_else(|| format!("{}{workspace}.tfstate", self.prefix))
    }

    async fn get(&self, url: Url, query: &[(&str, &str)]) -> Result<Reply, Failure> {
        let login = self.login.headers().await.map_err(Failure::Beyond)?;
        let shape = |request: reqwest::RequestBuilder| {
            let mut request = request.headers(login.clone()).query(query);
            for (name, value) in &self.encryption {
                request = request.header(*name, value);
            }
            request
        };

        Ok(self.http.get(url, shape).await?)
    }

    /// Without a generation, the live one.
    async fn download(
        &self,
        workspace: &str,
        generation: Option<&str>,
    ) -> Result<Option<Vec<u8>>, Failure> {
        let mut query = vec![("alt", "media")];
        query.extend(generation.map(|generation| ("generation", generation)));

        let url = under(&self.objects, [&*self.name(workspace)])?;
        let reply = self.get(url, &query).await?;

        match reply.status {
            200 => Ok(Some(reply.body)),
            404 if reply.says("bucket does not exist") => Err("the bucket does not exist".into()),
            404 => Ok(None),
            400 if reply.says("encryption key") => {
                Err("it needs the right key in GOOGLE_ENCRYPTION_KEY".into())
            }
            _ => Err(self.http.refusal(&reply, "storage.objects.get").into()),
        }
    }

    /// `page` is empty for the first one.
    async fn list(&self, filters: &[(&str, &str)], page: &str) -> Result<Value, Failure> {
        let mut query = filters.to_vec();
        if !page.is_empty() {
            query.push(("pageToken", page));
        }

        let reply = self.get(self.objects.clone(), &query).await?;
        let listing = self.http.document(&reply, "storage.objects.list")?;
        listing.ok_or_else(|| "the bucket does not exist".into())
    }
}

fn items(listing: &Value) -> &[Value] {
    listing.get("items").map_or(&[], Value::items)
}

fn next_page(listing: &Value) -> Option<&str> {
    let token = listing.get("nextPageToken")?.as_str();
    token.filter(|token| !token.is_empty())
}

/// `None` for an empty object, which is no state.
fn kept_version(item: &Value) -> Option<KeptVersion> {
    let text = |name| item.get(name).and_then(Value::as_str);
    if text("size") == Some("0") {
        return None;
    }

    Some(KeptVersion {
        id: text("generation")?.into(),
        written: text("timeCreated").and_then(parse_time),
    })
}

#[async_trait]
impl Backend for Gcs {
    fn place(&self, workspace: &str) -> String {
        format!("gs://{}/{}", self.bucket, self.name(workspace))
    }

    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        self.download(workspace, None).await
    }

    async fn versions(&self, workspace: &str) -> Result<Vec<KeptVersion>, Failure> {
        let name = self.name(workspace);
        let filters = [("prefix", &*name), ("versions", "true")];
        let is_own = |item: &&Value| item.get("name").and_then(Value::as_str) == Some(&name);

        let mut versions = Vec::new();
        let mut page = String::new();
        for _ in 0..MAX_PAGES {
            let listing = self.list(&filters, &page).await?;
            let (own, others): (Vec<_>, Vec<_>) = items(&listing).iter().partition(is_own);
            versions.extend(own.into_iter().filter_map(kept_version));

            // A name sorts before all that it is a prefix of.
            if let Some(next) = next_page(&listing)
                && others.is_empty()
            {
                page = next.to_owned();
                continue;
            }

            // The listing goes by generation, which need not grow with time. The times have milliseconds.
            versions.sort_by_key(|version| version.written);
            return Ok(newest(versions));
        }

        Err(too_many_pages())
    }

    async fn read_version(
        &self,
        workspace: &str,
        version: &KeptVersion,
    ) -> Result<Option<Vec<u8>>, Failure> {
        self.download(workspace, Some(&version.id)).await
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        let mut page = String::new();
        loop {
            let filters = [("prefix", &*self.prefix), ("delimiter", "/")];
            let listing = self.list(&filters, &page).await?;
            for item in items(&listing) {
                names.extend(item.get("name").and_then(Value::scalar_text));
            }

            match next_page(&listing) {
                Some(next) if next != page => page = next.to_owned(),
                _ => return Ok(workspaces_among(names, &self.prefix, ".tfstate")),
            }
        }
    }
}
