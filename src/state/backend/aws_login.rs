//! Finds AWS credentials as Terraform's `s3` backend does.

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::{AssumeRoleProvider, AssumeRoleProviderBuilder};
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_config::{BehaviorVersion, ConfigLoader, Region, SdkConfig, ecs, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};

use super::Failure;
use crate::system::Settings;

/// Ways to log in that the SDK's providers do not offer.
const LACKING: [&str; 5] = [
    "assume_role.source_identity",
    "assume_role.transitive_tag_keys",
    "assume_role_with_web_identity.web_identity_token",
    "assume_role_with_web_identity.policy",
    "assume_role_with_web_identity.policy_arns",
];

pub struct Profile {
    name: Option<String>,
    files: EnvConfigFiles,
}

impl Profile {
    pub fn of(settings: Settings) -> Result<Self, String> {
        Ok(Self {
            name: settings.text(&["profile"])?,
            files: profile_files(settings)?,
        })
    }

    async fn region(&self) -> Option<Region> {
        let mut builder = ProfileFileRegionProvider::builder().profile_files(self.files.clone());
        if let Some(name) = &self.name {
            builder = builder.profile_name(name);
        }

        builder.build().region().await
    }

    fn credentials(&self, config: &ProviderConfig) -> ProfileFileCredentialsProvider {
        let mut builder = ProfileFileCredentialsProvider::builder()
            .configure(config)
            .profile_files(self.files.clone());
        if let Some(name) = &self.name {
            builder = builder.profile_name(name);
        }

        builder.build()
    }

    /// Loads the SDK's settings, and no credentials.
    fn loader(&self, region: &Region) -> ConfigLoader {
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .region(region.clone())
            .no_credentials()
            .profile_files(self.files.clone());

        match &self.name {
            Some(name) => loader.profile_name(name),
            None => loader,
        }
    }
}

fn profile_files(settings: Settings) -> Result<EnvConfigFiles, String> {
    let mut configs = settings.list("shared_config_files");
    if configs.is_empty() {
        configs.extend(settings.text(&["AWS_SHARED_CONFIG_FILE"])?);
    }

    let mut credentials = settings.list("shared_credentials_files");
    credentials.extend(settings.text(&["shared_credentials_file"])?);

    let mut files = EnvConfigFiles::builder()
        .include_default_config_file(configs.is_empty())
        .include_default_credentials_file(credentials.is_empty());
    for path in &configs {
        files = files.with_file(EnvConfigFileKind::Config, settings.path(path));
    }
    for path in &credentials {
        files = files.with_file(EnvConfigFileKind::Credentials, settings.path(path));
    }

    Ok(files.build())
}

pub async fn region(settings: Settings<'_>, profile: &Profile) -> Result<Region, String> {
    if let Some(name) = settings.text(&["region", "AWS_REGION", "AWS_DEFAULT_REGION"])? {
        return Ok(Region::new(name));
    }

    let of_profile = profile.region().await;
    Ok(of_profile.unwrap_or(Region::from_static("us-east-1")))
}

/// Old configurations leave the scheme out.
pub fn with_scheme(address: String) -> String {
    if address.contains("://") {
        address
    } else {
        format!("https://{address}")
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

    let access_key = settings.text(&["access_key"])?;
    let secret_key = settings.text(&["secret_key"])?;
    if let (Some(id), Some(secret)) = (access_key, secret_key) {
        let token = settings.text(&["token"])?;
        let credentials = Credentials::new(id, secret, token, None, "backend");
        return Ok(SharedCredentialsProvider::new(credentials));
    }

    if profile.name.is_some() {
        return Ok(SharedCredentialsProvider::new(profile.credentials(&config)));
    }

    let environment = EnvironmentVariableCredentialsProvider::new();
    let container = ecs::EcsCredentialsProvider::builder().configure(&config);
    let mut chain = CredentialsProviderChain::first_try("environment", environment)
        .or_else("web identity", web_identity.build())
        .or_else("profile", profile.credentials(&config))
        .or_else("container", container.build());

    if !settings.flag(&["skip_metadata_api_check"])? {
        let instance = imds::credentials::ImdsCredentialsProvider::builder().configure(&config);
        chain = chain.or_else("instance", instance.build());
    }

    Ok(SharedCredentialsProvider::new(chain))
}

pub async fn log_in(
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
    if let Some(role) = settings.text(&["assume_role.role_arn", "role_arn"])? {
        let mut loader = profile.loader(region);
        if let Some(address) = sts {
            loader = loader.endpoint_url(with_scheme(address));
        }

        let assuming = assume_role(role, settings, loader).await?;
        provider = SharedCredentialsProvider::new(assuming.build_from_provider(provider).await);
    }

    // The SDK's errors can quote what a credential process printed.
    let credentials = provider.provide_credentials().await.map_err(|_| {
        Failure::Beyond(
            "AWS gave no credentials; export them or AWS_PROFILE, or run `aws sso login`".into(),
        )
    })?;

    Ok((credentials, profile.loader(region).load().await))
}

async fn assume_role(
    role: String,
    settings: Settings<'_>,
    mut loader: ConfigLoader,
) -> Result<AssumeRoleProviderBuilder, String> {
    if let Some(name) = settings.text(&["sts_region"])? {
        loader = loader.region(Region::new(name));
    }

    let session = settings
        .text(&["assume_role.session_name", "session_name"])?
        .unwrap_or("tfsettle".into());
    let mut builder = AssumeRoleProvider::builder(role)
        .configure(&loader.load().await)
        .session_name(session);

    if let Some(id) = settings.text(&["assume_role.external_id", "external_id"])? {
        builder = builder.external_id(id);
    }

    if let Some(policy) = settings.text(&["assume_role.policy", "assume_role_policy"])? {
        builder = builder.policy(policy);
    }

    let policy_arns = settings.list("assume_role.policy_arns");
    if !policy_arns.is_empty() {
        builder = builder.policy_arns(policy_arns);
    }

    if let Some(tags) = settings.value("assume_role.tags").as_object() {
        let tags = tags
            .iter()
            .map(|(key, tag)| (&**key, tag.as_str().unwrap_or_default()));
        builder = builder.tags(tags);
    }

    Ok(builder)
}
