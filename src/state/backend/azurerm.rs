//! Azure Blob Storage.

use async_trait::async_trait;
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue};
use object_store::azure::{MicrosoftAzureBuilder, split_sas};

use super::azure_versions::Container;
use super::object_store::{Bucket, StoreError, policies};
use super::{Backend, Failure, KeptVersion, Opened, workspaces_among};
use crate::system::{Network, Settings, under};

struct Azure {
    bucket: Bucket,
    container: Container,
    place: String,
    key: String,
    /// Terraform has more ways to an identity than we have, and may fetch the account's key with it.
    uses_identity: bool,
}

struct Cloud {
    storage_suffix: &'static str,
    authority: &'static str,
}

impl Cloud {
    fn of(settings: Settings) -> Result<Self, Failure> {
        let environment = settings.text(&["environment", "ARM_ENVIRONMENT"])?;
        match environment.as_deref() {
            None | Some("public" | "global") => Ok(Self {
                storage_suffix: "windows.net",
                authority: "https://login.microsoftonline.com",
            }),
            Some("usgovernment") => Ok(Self {
                storage_suffix: "usgovcloudapi.net",
                authority: "https://login.microsoftonline.us",
            }),
            Some("china") => Ok(Self {
                storage_suffix: "chinacloudapi.cn",
                authority: "https://login.chinacloudapi.cn",
            }),
            Some(_) => Err(Failure::Beyond(
                "tfsettle does not know this cloud environment".into(),
            )),
        }
    }
}

pub fn open(settings: Settings, network: &std::sync::Arc<Network>) -> Opened {
    let metadata_host = [
        "metadata_host",
        "ARM_METADATA_HOSTNAME",
        "ARM_METADATA_HOST",
    ];
    let needs_lookup = settings.text(&metadata_host)?.is_some()
        || settings.flag(&["lookup_blob_endpoint", "ARM_USE_DNS_ZONE_ENDPOINT"])?;
    if needs_lookup {
        return Err(Failure::Beyond(
            "tfsettle cannot look up the storage account's endpoint".into(),
        ));
    }

    let account = settings.required(&["storage_account_name", "AZURE_STORAGE_ACCOUNT"])?;
    if !account.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err("its storage account's name is not valid".into());
    }

    let container = settings.required(&["container_name"])?;
    let key = settings.required(&["key"])?;

    let cloud = Cloud::of(settings)?;
    let usual_endpoint = format!("https://{account}.blob.core.{}", cloud.storage_suffix);
    let endpoint = settings.url(&["AZURE_STORAGE_ENDPOINT"], Some(&usual_endpoint))?;

    let (connector, retry) = policies(network, Default::default());
    let mut builder = MicrosoftAzureBuilder::new()
        .with_http_connector(connector.clone())
        .with_retry(retry)
        .with_account(&account)
        .with_container_name(&container)
        .with_endpoint(endpoint.to_string());

    let mut encryption = HeaderMap::new();
    if let Some(key) = settings.text(&["customer_provided_key", "ARM_CUSTOMER_PROVIDED_KEY"])? {
        encryption = encryption_headers(&key).ok_or("its customer key is not base64")?;
        builder = builder.with_encryption_key(key);
    }

    let access_key = settings.text(&["access_key", "ARM_ACCESS_KEY"])?;
    let sas_token = settings.text(&["sas_token", "ARM_SAS_TOKEN"])?;
    let uses_identity = access_key.is_none() && sas_token.is_none();
    builder = if let Some(key) = access_key {
        builder.with_access_key(key)
    } else if let Some(token) = sas_token {
        let query = split_sas(&token).map_err(|_| "its SAS token is not valid")?;
        builder.with_sas_authorization(query)
    } else {
        with_identity(builder.with_authority_host(cloud.authority), settings)?
    };

    let store = builder
        .build()
        .map_err(|_| "its key is not base64, or its identity lacks a client or tenant id")?;

    let place = format!("az://{container}@{account}/");
    let container = Container {
        connector,
        url: under(&endpoint, [container.as_str()])?,
        account,
        credentials: store.credentials().clone(),
        encryption,
    };

    Ok(Box::new(Azure {
        bucket: Bucket(Box::new(store)),
        container,
        place,
        key,
        uses_identity,
    }))
}

fn encryption_headers(key: &str) -> Option<HeaderMap> {
    let bytes = BASE64_STANDARD.decode(key).ok()?;
    let hash = BASE64_STANDARD.encode(digest(&SHA256, &bytes));

    let mut headers = HeaderMap::new();
    headers.insert(
        "x-ms-encryption-algorithm",
        HeaderValue::from_static("AES256"),
    );
    headers.insert("x-ms-encryption-key", key.parse().ok()?);
    headers.insert("x-ms-encryption-key-sha256", hash.parse().ok()?);
    Some(headers)
}

/// The kind is always named, or the crate would ask instance metadata when it finds nothing else.
fn with_identity(
    mut builder: MicrosoftAzureBuilder,
    settings: Settings,
) -> Result<MicrosoftAzureBuilder, String> {
    if let Some(id) = settings.text(&["client_id", "ARM_CLIENT_ID", "AZURE_CLIENT_ID"])? {
        builder = builder.with_client_id(id);
    }

    if let Some(id) = settings.text(&["tenant_id", "ARM_TENANT_ID", "AZURE_TENANT_ID"])? {
        builder = builder.with_tenant_id(id);
    }

    if let Some(secret) = settings.text(&["client_secret", "ARM_CLIENT_SECRET"])? {
        builder = builder.with_client_secret(secret);
        return Ok(builder.with_credential_type("client_secret"));
    }

    let token_file = [
        "oidc_token_file_path",
        "ARM_OIDC_TOKEN_FILE_PATH",
        "AZURE_FEDERATED_TOKEN_FILE",
    ];
    if let Some(path) = settings.text(&token_file)? {
        builder = builder.with_federated_token_file(settings.path(&path).to_string_lossy());
        return Ok(builder.with_credential_type("workload_identity"));
    }

    if settings.flag(&["use_msi", "ARM_USE_MSI"])? {
        if let Some(endpoint) = settings.text(&["msi_endpoint", "ARM_MSI_ENDPOINT"])? {
            builder = builder.with_msi_endpoint(endpoint);
        }
        return Ok(builder.with_credential_type("managed_identity"));
    }

    Ok(builder.with_credential_type("azure_cli"))
}

impl Azure {
    fn key(&self, workspace: &str) -> String {
        if workspace == "default" {
            self.key.clone()
        } else {
            format!("{}env:{workspace}", self.key)
        }
    }

    fn handed_on(&self, error: StoreError) -> Failure {
        if !self.uses_identity || matches!(error, StoreError::BadKey) {
            return error.into();
        }

        let cause = match error {
            StoreError::NoAnswer(_) => "no token or no answer".into(),
            other => other.to_string(),
        };

        Failure::Beyond(format!(
            "{cause} for this identity; run `az login`, or export ARM_ACCESS_KEY"
        ))
    }
}

#[async_trait]
impl Backend for Azure {
    fn place(&self, workspace: &str) -> String {
        self.place.clone() + &self.key(workspace)
    }

    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        self.bucket
            .read(&self.key(workspace))
            .await
            .map_err(|failure| self.handed_on(failure))
    }

    async fn versions(&self, workspace: &str) -> Result<Vec<KeptVersion>, Failure> {
        self.container.versions(&self.key(workspace)).await
    }

    async fn read_version(
        &self,
        workspace: &str,
        version: &KeptVersion,
    ) -> Result<Option<Vec<u8>>, Failure> {
        self.container.read(&self.key(workspace), version).await
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let (directory, _) = self.key.rsplit_once('/').unwrap_or_default();
        let listed = self.bucket.keys_below(directory).await;
        let keys = listed.map_err(|failure| self.handed_on(failure))?;

        Ok(workspaces_among(keys, &self.key(""), ""))
    }
}
