//! Google's credentials, for its backend and its fetchers alike.

use google_cloud_auth::credentials::{
    self, CacheableResource, Credentials, CredentialsProvider, EntityTag, external_account,
    impersonated, service_account, user_account,
};
use google_cloud_auth::errors::CredentialsError;
use http::header::AUTHORIZATION;
use http::{Extensions, HeaderMap, HeaderValue};

use super::Network;

/// Cloud KMS does not accept the read-only scope.
const SCOPES: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];

/// With neither a token nor a key, Application Default Credentials apply.
pub struct GoogleSource {
    pub token: Option<String>,
    /// The JSON of a credentials file.
    pub key: Option<String>,
    pub impersonate: Option<String>,
    pub delegates: Vec<String>,
}

pub struct GoogleLogin {
    credentials: Credentials,
    patience: std::time::Duration,
    /// Without credentials, every object would wait for the metadata server in turn.
    failure: std::sync::OnceLock<String>,
}

#[derive(Debug)]
struct Token(HeaderValue);

impl CredentialsProvider for Token {
    async fn headers(
        &self,
        _: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        let data = HeaderMap::from_iter([(AUTHORIZATION, self.0.clone())]);
        Ok(CacheableResource::New {
            entity_tag: EntityTag::new(),
            data,
        })
    }

    async fn universe_domain(&self) -> Option<String> {
        None
    }
}

fn from_key(key: &str) -> Result<Credentials, String> {
    let json: serde_json::Value = serde_json::from_str(key.trim_start_matches('\u{feff}'))
        .map_err(|_| "Google's credentials are neither a readable file nor JSON")?;
    let built = match json["type"].as_str() {
        Some("service_account") => {
            let scopes = service_account::AccessSpecifier::from_scopes(SCOPES);
            service_account::Builder::new(json)
                .with_access_specifier(scopes)
                .build()
        }
        Some("authorized_user") => user_account::Builder::new(json).build(),
        Some("impersonated_service_account") => {
            impersonated::Builder::new(json).with_scopes(SCOPES).build()
        }
        Some("external_account") => external_account::Builder::new(json)
            .with_scopes(SCOPES)
            .build(),
        _ => return Err("Google's credentials are of a type that tfsettle does not know".into()),
    };

    built.map_err(|_| "Google's credentials lack a field that their type needs".into())
}

fn from_token(token: &str) -> Result<Credentials, String> {
    let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|_| "Google's access token holds a control character")?;
    header.set_sensitive(true);

    Ok(Token(header).into())
}

fn impersonating(
    source: Credentials,
    account: String,
    delegates: &[String],
) -> Result<Credentials, String> {
    let delegates = delegates.iter().map(|name| {
        let email = name.rsplit('/').next().unwrap_or(name);
        format!("projects/-/serviceAccounts/{email}")
    });

    impersonated::Builder::from_source_credentials(source)
        .with_target_principal(account)
        .with_delegates(delegates)
        .with_scopes(SCOPES)
        .build()
        .map_err(|_| "the service account cannot be impersonated".into())
}

impl GoogleLogin {
    /// Must be called within the runtime, where tokens are renewed.
    pub fn new(source: GoogleSource, network: &Network) -> Result<Self, String> {
        let mut credentials = match (source.token, source.key) {
            (Some(token), _) => from_token(&token)?,
            (None, Some(key)) => from_key(&key)?,
            (None, None) => credentials::Builder::default()
                .with_scopes(SCOPES)
                .build()
                .map_err(|_| "Google's application default credentials cannot be read")?,
        };

        if let Some(account) = source.impersonate {
            credentials = impersonating(credentials, account, &source.delegates)?;
        }

        Ok(Self {
            credentials,
            patience: network.patience,
            failure: Default::default(),
        })
    }

    pub async fn headers(&self) -> Result<HeaderMap, String> {
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }

        let missing = "Google gave no token; run `gcloud auth application-default login`, or export GOOGLE_CREDENTIALS";
        match tokio::time::timeout(self.patience, self.credentials.headers(Extensions::new())).await
        {
            Ok(Ok(CacheableResource::New { data, .. })) => Ok(data),
            _ => Err(self.failure.get_or_init(|| missing.into()).clone()),
        }
    }
}
