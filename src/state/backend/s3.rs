//! Amazon S3, and stores that speak its API.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_config::{BehaviorVersion, Region, SdkConfig, ecs, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::AmazonS3Builder;
use reqwest::Url;

use super::object_store::{Bucket, StoreError, policies};
use super::{Backend, Failure, Opened, workspaces_among};
use crate::system::{Connection, Network, Settings};

/// Ways to log in that the SDK's providers do not offer.
const LACKING: [&str; 5] = [
    "assume_role.source_identity",
    "assume_role.transitive_tag_keys",
    "assume_role_with_web_identity.web_identity_token",
    "assume_role_with_web_identity.policy",
    "assume_role_with_web_identity.policy_arns",
];

struct S3 {
    bucket: Bucket,
    name: String,
    key: String,
    /// Empty, or with its final slash.
    prefix: String,
}

pub async fn open(settings: Settings<'_>, network: &Arc<Network>) -> Opened {
    let name = settings.required(&["bucket"])?;
    let key = settings.required(&["key"])?;
    let profile = Profile {
        name: settings.text(&["profile"])?,
        files: profile_files(settings)?,
    };

    let region = match settings.text(&["region", "AWS_REGION", "AWS_DEFAULT_REGION"])? {
        Some(region) => Region::new(region),
        None => profile
            .region()
            .await
            .unwrap_or(Region::from_static("us-east-1")),
    };

    let (credentials, sdk) =
        tokio::time::timeout(4 * network.patience, log_in(settings, &profile, &region))
            .await
            .map_err(|_| Failure::Beyond("logging in to AWS took too long".into()))??;

    let connection = Connection {
        insecure: settings.flag(&["insecure"])?,
        roots: settings.file(&["custom_ca_bundle", "AWS_CA_BUNDLE"])?,
        proxy: settings.text(&["https_proxy", "http_proxy"])?,
        no_proxy: settings.text(&["no_proxy", "NO_PROXY"])?,
        ..Connection::default()
    };

    let (connector, retry) = policies(network, connection);
    let own = ServiceConfigKey::builder()
        .service_id("S3")
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build()
        .ok();

    let own = own
        .zip(sdk.service_config())
        .and_then(|(key, config)| config.load_config(key));

    let (endpoint, is_virtual) = endpoint(
        settings,
        &name,
        region.as_ref(),
        own.as_deref().or(sdk.endpoint_url()),
    )?;

    let mut builder = AmazonS3Builder::new()
        .with_http_connector(connector)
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
    if let Some(key) = settings
        .text(&["sse_customer_key", "AWS_SSE_CUSTOMER_KEY"])?
        .filter(|_| encrypts)
    {
        builder = builder.with_ssec_encryption(key);
    }

    let bucket = Bucket(Box::new(
        builder
            .build()
            .map_err(|_| "its customer key or proxy is not valid")?,
    ));

    let prefix = settings
        .value("workspace_key_prefix")
        .as_str()
        .unwrap_or("env:")
        .trim_matches('/');

    let prefix = if prefix.is_empty() {
        String::new()
    } else {
        format!("{prefix}/")
    };

    Ok(Box::new(S3 {
        bucket,
        name,
        key,
        prefix,
    }))
}

/// Old configurations leave the scheme out.
fn with_scheme(address: String) -> String {
    if address.contains("://") {
        address
    } else {
        format!("https://{address}")
    }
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

struct Profile {
    name: Option<String>,
    files: EnvConfigFiles,
}

fn profile_files(settings: Settings) -> Result<EnvConfigFiles, String> {
    let mut configs = settings.list("shared_config_files");
    configs.extend(
        settings
            .text(&["AWS_SHARED_CONFIG_FILE"])?
            .filter(|_| configs.is_empty()),
    );

    let mut credentials = settings.list("shared_credentials_files");
    credentials.extend(settings.text(&["shared_credentials_file"])?);
    let mut files = EnvConfigFiles::builder()
        .include_default_config_file(configs.is_empty())
        .include_default_credentials_file(credentials.is_empty());

    for (kind, paths) in [
        (EnvConfigFileKind::Config, configs),
        (EnvConfigFileKind::Credentials, credentials),
    ] {
        let paths = paths
            .iter()
            .map(|path| settings.path(path))
            .collect::<Vec<PathBuf>>();

        files = paths
            .into_iter()
            .fold(files, |files, path| files.with_file(kind, path));
    }

    Ok(files.build())
}

impl Profile {
    async fn region(&self) -> Option<Region> {
        let builder = ProfileFileRegionProvider::builder().profile_files(self.files.clone());
        self.name
            .iter()
            .fold(builder, |builder, name| builder.profile_name(name))
            .build()
            .region()
            .await
    }

    fn credentials(&self, config: &ProviderConfig) -> ProfileFileCredentialsProvider {
        let builder = ProfileFileCredentialsProvider::builder()
            .configure(config)
            .profile_files(self.files.clone());

        self.name
            .iter()
            .fold(builder, |builder, name| builder.profile_name(name))
            .build()
    }
}

/// Unlike in the SDK's own chain, a configured profile beats the environment, and instance metadata can be left out.
fn first_credentials(
    settings: Settings,
    profile: &Profile,
    region: &Region,
) -> Result<SharedCredentialsProvider, String> {
    let config = ProviderConfig::without_region().with_region(Some(region.clone()));
    let config = config.with_behavior_version(Some(BehaviorVersion::latest()));
    let web_identity = WebIdentityTokenCredentialsProvider::builder().configure(&config);
    if let Some(role_arn) = settings.text(&["assume_role_with_web_identity.role_arn"])? {
        let file = [
            "assume_role_with_web_identity.web_identity_token_file",
            "AWS_WEB_IDENTITY_TOKEN_FILE",
        ];

        let session_name = settings
            .text(&["assume_role_with_web_identity.session_name"])?
            .unwrap_or("tfsettle".into());

        let web_identity_token_file = settings.path(&settings.required(&file)?);
        let given = StaticConfiguration {
            web_identity_token_file,
            role_arn,
            session_name,
        };

        return Ok(SharedCredentialsProvider::new(
            web_identity.static_configuration(given).build(),
        ));
    }

    if let Some((id, secret)) = settings
        .text(&["access_key"])?
        .zip(settings.text(&["secret_key"])?)
    {
        return Ok(SharedCredentialsProvider::new(Credentials::new(
            id,
            secret,
            settings.text(&["token"])?,
            None,
            "backend",
        )));
    }

    if profile.name.is_some() {
        return Ok(SharedCredentialsProvider::new(profile.credentials(&config)));
    }

    let chain = CredentialsProviderChain::first_try(
        "environment",
        EnvironmentVariableCredentialsProvider::new(),
    )
    .or_else("web identity", web_identity.build())
    .or_else("profile", profile.credentials(&config))
    .or_else(
        "container",
        ecs::EcsCredentialsProvider::builder()
            .configure(&config)
            .build(),
    );

    Ok(SharedCredentialsProvider::new(
        match settings.flag(&["skip_metadata_api_check"])? {
            true => chain,
            false => chain.or_else(
                "instance",
                imds::credentials::ImdsCredentialsProvider::builder()
                    .configure(&config)
                    .build(),
            ),
        },
    ))
}

async fn log_in(
    settings: Settings<'_>,
    profile: &Profile,
    region: &Region,
) -> Result<(Credentials, SdkConfig), Failure> {
    if let Some(name) = LACKING.iter().find(|name| !settings.value(name).is_blank()) {
        return Err(Failure::Beyond(format!(
            "tfsettle cannot log in with {name}"
        )));
    }

    let sts = settings.text(&["endpoints.sts", "sts_endpoint", "AWS_STS_ENDPOINT"])?;
    let has_web_identity = [
        "assume_role_with_web_identity.role_arn",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
    ];

    if sts.is_some() && settings.text(&has_web_identity)?.is_some() {
        return Err(Failure::Beyond(
            "tfsettle cannot take a web identity to an STS endpoint of your own".into(),
        ));
    }

    let mut provider = first_credentials(settings, profile, region)?;
    let loader = || {
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .region(region.clone())
            .no_credentials();

        profile.name.iter().fold(
            loader.profile_files(profile.files.clone()),
            |loader, name| loader.profile_name(name),
        )
    };

    if let Some(role) = settings.text(&["assume_role.role_arn", "role_arn"])? {
        let loader = sts.into_iter().fold(loader(), |loader, address| {
            loader.endpoint_url(with_scheme(address))
        });

        let loader = loader.region(
            settings
                .text(&["sts_region"])?
                .map_or(region.clone(), Region::new),
        );

        let session = settings
            .text(&["assume_role.session_name", "session_name"])?
            .unwrap_or("tfsettle".into());

        let mut assuming = AssumeRoleProvider::builder(role)
            .configure(&loader.load().await)
            .session_name(session);

        if let Some(id) = settings.text(&["assume_role.external_id", "external_id"])? {
            assuming = assuming.external_id(id);
        }

        if let Some(policy) = settings.text(&["assume_role.policy", "assume_role_policy"])? {
            assuming = assuming.policy(policy);
        }

        if let arns @ [_, ..] = settings.list("assume_role.policy_arns").as_slice() {
            assuming = assuming.policy_arns(arns.to_vec());
        }

        if let Some(tags) = settings.value("assume_role.tags").as_object() {
            assuming = assuming.tags(
                tags.iter()
                    .map(|(key, tag)| (&**key, tag.as_str().unwrap_or_default())),
            );
        }

        provider = SharedCredentialsProvider::new(assuming.build_from_provider(provider).await);
    }

    // The SDK's errors can quote what a credential process printed.
    let credentials = provider.provide_credentials().await.map_err(|_| {
        Failure::Beyond(
            "AWS gave no credentials; export them or AWS_PROFILE, or run `aws sso login`".into(),
        )
    })?;

    Ok((credentials, loader().load().await))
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
