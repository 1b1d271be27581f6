//! Amazon S3, and stores that speak its API.

use std::sync::Arc;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::{AmazonS3Builder, AwsCredential};
use reqwest::Url;

use super::aws_login::{Profile, log_in, region, with_scheme};
use super::object_store::{Bucket, StoreError, policies};
use super::s3_versions::VersionLister;
use super::{Backend, Failure, KeptVersion, Opened, workspaces_among};
use crate::system::{Connection, Network, Settings, under};

const TO_READ_VERSION: &str = "s3:GetObjectVersion, and kms:Decrypt with SSE-KMS";

struct S3 {
    bucket: Bucket,
    lister: VersionLister,
    name: String,
    key: String,
    /// Empty, or with its final slash.
    prefix: String,
}

pub async fn open(settings: Settings<'_>, network: &Arc<Network>) -> Opened {
    let name = settings.required(&["bucket"])?;
    let key = settings.required(&["key"])?;

    let profile = Profile::of(settings)?;
    let region = region(settings, &profile).await?;
    let login = log_in(settings, &profile, &region);
    let Ok(logged_in) = tokio::time::timeout(4 * network.patience, login).await else {
        return Err(Failure::Beyond("logging in to AWS took too long".into()));
    };
    let (credentials, sdk) = logged_in?;

    let connection = Connection {
        insecure: settings.flag(&["insecure"])?,
        roots: settings.file(&["custom_ca_bundle", "AWS_CA_BUNDLE"])?,
        proxy: settings.text(&["https_proxy", "http_proxy"])?,
        no_proxy: settings.text(&["no_proxy", "NO_PROXY"])?,
        ..Connection::default()
    };

    let (connector, retry) = policies(network, connection);

    let shared = shared_endpoint(&sdk);
    let (endpoint, is_virtual) = endpoint(settings, &name, region.as_ref(), shared.as_deref())?;

    let mut builder = AmazonS3Builder::new()
        .with_http_connector(connector.clone())
        .with_retry(retry)
        .with_bucket_name(&name)
        .with_region(region.as_ref())
        .with_endpoint(endpoint.as_str().trim_end_matches('/'))
        .with_virtual_hosted_style_request(is_virtual)
        .with_access_key_id(credentials.access_key_id())
        .with_secret_access_key(credentials.secret_access_key());

    if let Some(token) = credentials.session_token() {
        builder = builder.with_token(token);
    }

    let encrypts = settings.flag(&["encrypt"])?;
    let customer_key = settings.text(&["sse_customer_key", "AWS_SSE_CUSTOMER_KEY"])?;
    if encrypts && let Some(key) = customer_key {
        builder = builder.with_ssec_encryption(key);
    }

    let store = builder
        .build()
        .map_err(|_| "its customer key or proxy is not valid")?;

    let lister = VersionLister {
        connector,
        bucket_url: match is_virtual {
            true => endpoint,
            false => under(&endpoint, [name.as_str()])?,
        },
        credential: AwsCredential {
            key_id: credentials.access_key_id().into(),
            secret_key: credentials.secret_access_key().into(),
            token: credentials.session_token().map(str::to_owned),
        },
        region: region.to_string(),
    };

    Ok(Box::new(S3 {
        bucket: Bucket(Box::new(store)),
        lister,
        name,
        key,
        prefix: workspace_prefix(settings),
    }))
}

fn workspace_prefix(settings: Settings) -> String {
    let written = settings.value("workspace_key_prefix").as_str();
    match written.unwrap_or("env:").trim_matches('/') {
        "" => String::new(),
        prefix => format!("{prefix}/"),
    }
}

/// What AWS's own files and variables name for S3, or else for every service.
fn shared_endpoint(sdk: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder()
        .service_id("S3")
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build();

    if let Ok(key) = key
        && let Some(config) = sdk.service_config()
        && let Some(for_s3) = config.load_config(key)
    {
        return Some(for_s3);
    }

    sdk.endpoint_url().map(str::to_owned)
}

/// Also whether the bucket is in the host's name. An address, or a name with dots, cannot be prefixed under TLS.
fn endpoint(
    settings: Settings,
    bucket: &str,
    region: &str,
    shared: Option<&str>,
) -> Result<(Url, bool), String> {
    let fips = if settings.flag(&["use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT"])? {
        "-fips"
    } else {
        ""
    };

    let dual = if settings.flag(&["use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT"])? {
        ".dualstack"
    } else {
        ""
    };

    let china = if region.starts_with("cn-") { ".cn" } else { "" };
    let custom = settings.text(&[
        "endpoints.s3",
        "endpoint",
        "AWS_ENDPOINT_URL_S3",
        "AWS_S3_ENDPOINT",
    ])?;

    let address = custom
        .or(shared.map(str::to_owned))
        .unwrap_or(format!("s3{fips}{dual}.{region}.amazonaws.com{china}"));

    let mut url = Url::parse(&with_scheme(address)).map_err(|_| "its endpoint is no URL")?;
    let is_label = bucket
        .chars()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');

    let by_path =
        settings.flag(&["use_path_style"])? || settings.flag(&["force_path_style"])? || !is_label;
    let host = url
        .domain()
        .filter(|_| !by_path)
        .map(|domain| format!("{bucket}.{domain}"));

    let is_virtual = host.is_some_and(|host| url.set_host(Some(&host)).is_ok());
    Ok((url, is_virtual))
}

impl S3 {
    fn key(&self, workspace: &str) -> String {
        if workspace == "default" {
            self.key.clone()
        } else {
            format!("{}{workspace}/{}", self.prefix, self.key)
        }
    }
}

#[async_trait]
impl Backend for S3 {
    fn place(&self, workspace: &str) -> String {
        format!("s3://{}/{}", self.name, self.key(workspace))
    }

    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        Ok(self.bucket.read(&self.key(workspace)).await?)
    }

    async fn versions(&self, workspace: &str) -> Result<Vec<KeptVersion>, Failure> {
        self.lister.list(&self.key(workspace)).await
    }

    async fn read_version(
        &self,
        workspace: &str,
        version: &KeptVersion,
    ) -> Result<Option<Vec<u8>>, Failure> {
        let key = self.key(workspace);
        let stored = self.bucket.read_version(&key, Some(&version.id)).await;

        stored.map_err(|error| error.needing(TO_READ_VERSION))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let keys = match self.bucket.keys_below(&self.prefix).await {
            // Terraform takes this to mean that workspaces are not in use.
            Err(StoreError::Denied(_)) if self.prefix == "env:/" => Vec::new(),
            listed => listed?,
        };

        Ok(workspaces_among(
            keys,
            &self.prefix,
            &format!("/{}", self.key),
        ))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_bucket_goes_into_the_host_where_it_can() {
        for (block, bucket, expected) in [
            (json!({}), "b", "https://b.s3.eu-west-1.amazonaws.com/"),
            (json!({}), "a.b", "https://s3.eu-west-1.amazonaws.com/"),
            (
                json!({"use_fips_endpoint": true}),
                "b",
                "https://b.s3-fips.eu-west-1.amazonaws.com/",
            ),
            (
                json!({"endpoint": "s3.example.com"}),
                "b",
                "https://b.s3.example.com/",
            ),
            (
                json!({"endpoints": {"s3": "http://minio:9000"}, "use_path_style": true}),
                "b",
                "http://minio:9000/",
            ),
            (
                json!({"endpoints": {"s3": "http://127.0.0.1:9000"}}),
                "b",
                "http://127.0.0.1:9000/",
            ),
        ] {
            let settings = Settings {
                block: &block.into(),
                env: &Default::default(),
                dir: ".".as_ref(),
            };

            assert_eq!(
                endpoint(settings, bucket, "eu-west-1", None)
                    .unwrap()
                    .0
                    .as_str(),
                expected
            );
        }
    }
}
