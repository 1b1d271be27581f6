//! Logs in to IBM Cloud, and reads with the token that all its services take.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Url};
use tokio::sync::Mutex;

use super::endpoints::{Endpoints, Service};
use super::setting;
use crate::live::api::fields::member;
use crate::model::Value;
use crate::system::{Connection, Http, Network, Settings, under};

const GRANT: &str = "urn:ibm:params:oauth:grant-type";

/// The form fields that name a trusted profile. Empty if none is to be assumed.
type Profile = Vec<(&'static str, String)>;

enum Login {
    ApiKey { key: String, profile: Profile },
    Refresh(String),
    Token(String),
}

#[derive(Clone)]
struct Token {
    text: String,
    renew_at: Instant,
}

pub struct Client {
    http: Http,
    pub endpoints: Endpoints,
    login: Login,
    /// A failure is kept too, or each object would try the refused key again.
    token: Mutex<Option<Result<Token, String>>>,
}

fn trusted_profile(settings: Settings) -> Result<Profile, String> {
    let name = setting(settings, "iam_profile_name", "IAM_PROFILE_NAME")?;
    let account = setting(settings, "ibmcloud_account_id", "ACCOUNT_ID")?;
    let id = setting(settings, "iam_profile_id", "IAM_PROFILE_ID")?;

    Ok(match (id, name, account) {
        (Some(id), _, _) => vec![("profile_id", id)],
        (None, Some(name), Some(account)) => vec![("profile_name", name), ("account", account)],
        _ => Vec::new(),
    })
}

impl Login {
    fn new(settings: Settings) -> Result<Self, String> {
        let profile = trusted_profile(settings)?;
        let api_key = setting(settings, "ibmcloud_api_key", "API_KEY")?;
        let refresh_token = setting(settings, "iam_refresh_token", "IAM_REFRESH_TOKEN")?;

        if let Some(key) = api_key {
            return Ok(Self::ApiKey { key, profile });
        }
        if let Some(token) = refresh_token {
            return Ok(Self::Refresh(token));
        }

        let token = setting(settings, "iam_token", "IAM_TOKEN")?
            .ok_or("there is no IBM Cloud API key; export IC_API_KEY")?;
        Ok(Self::Token(token.trim_start_matches("Bearer ").to_owned()))
    }
}

impl Client {
    pub fn new(settings: Settings, network: &Arc<Network>) -> Result<Self, String> {
        let login = Login::new(settings)?;
        let endpoints = Endpoints::new(settings)?;

        Ok(Self {
            http: network.http("IBM Cloud", Connection::default()),
            endpoints,
            login,
            token: Mutex::default(),
        })
    }

    /// The token is to be renewed after four fifths of its life.
    async fn exchange(&self, form: &[(&str, &str)]) -> Result<Token, String> {
        let iam = self.endpoints.of(Service::Iam, &self.endpoints.region)?;
        let url = under(&iam, ["identity", "token"])?;
        let shape = |mut call: RequestBuilder| {
            // A refresh token is bound to the client that got it, which is IBM's command line.
            if let Login::Refresh(_) = self.login {
                call = call.basic_auth("bx", Some("bx"));
            }
            call.header(ACCEPT, "application/json").form(form)
        };
        let reply = self.http.log_in(url, shape).await?;

        let granted = reply.json();
        let lifetime = member(&granted, "expires_in")
            .as_duration()
            .unwrap_or_default()
            .min(Duration::from_hours(24));

        match (reply.status, member(&granted, "access_token").as_str()) {
            (200, Some(token)) => Ok(Token {
                text: token.to_owned(),
                renew_at: Instant::now() + lifetime.mul_f64(0.8),
            }),
            (400 | 401, _) => Err(format!(
                "IBM Cloud refused the credentials ({}); check IC_API_KEY",
                reply.status
            )),
            _ => Err(self.http.refusal(&reply, "a key that may log in")),
        }
    }

    async fn log_in(&self) -> Result<Token, String> {
        match &self.login {
            Login::Token(token) => Ok(Token {
                text: token.clone(),
                renew_at: Instant::now(),
            }),
            Login::Refresh(token) => {
                let form = [("grant_type", "refresh_token"), ("refresh_token", token)];
                self.exchange(&form).await
            }
            Login::ApiKey { key, profile } => {
                let own = self.exchange_api_key(key).await?;
                if profile.is_empty() {
                    Ok(own)
                } else {
                    self.assume(profile, &own).await
                }
            }
        }
    }

    async fn exchange_api_key(&self, key: &str) -> Result<Token, String> {
        let grant = format!("{GRANT}:apikey");
        let form = [
            ("grant_type", grant.as_str()),
            ("apikey", key),
            ("response_type", "cloud_iam"),
        ];

        self.exchange(&form).await
    }

    async fn assume(&self, profile: &Profile, own: &Token) -> Result<Token, String> {
        let grant = format!("{GRANT}:assume");
        let mut form = vec![
            ("grant_type", grant.as_str()),
            ("access_token", own.text.as_str()),
        ];
        form.extend(profile.iter().map(|(name, value)| (*name, value.as_str())));

        self.exchange(&form).await
    }

    async fn token(&self) -> Result<String, String> {
        let mut kept = self.token.lock().await;
        let current = match kept.take() {
            Some(Ok(token)) if Instant::now() < token.renew_at => Ok(token),
            Some(Err(failure)) => Err(failure),
            _ => self.log_in().await,
        };

        *kept = Some(current.clone());
        Ok(current?.text)
    }

    /// `None` if there is no such object.
    pub async fn get(
        &self,
        url: Url,
        headers: &[(&str, &str)],
        needs: &str,
    ) -> Result<Option<Value>, String> {
        let token = self.token().await?;
        let shape = |call: RequestBuilder| {
            let mut call = call.bearer_auth(&token).header(ACCEPT, "application/json");
            for (name, value) in headers {
                call = call.header(*name, *value);
            }
            call
        };

        let reply = self.http.get(url, shape).await?;
        self.http.document(&reply, needs)
    }
}
