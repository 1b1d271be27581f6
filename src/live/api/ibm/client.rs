//! IBM Cloud's endpoints, and the token that they all take.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Url};
use tokio::sync::Mutex;

use crate::config::Environment;
use crate::live::api::fields::member;
use crate::model::Value;
use crate::system::{Connection, Http, Network, Settings, under};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Iam,
    ResourceController,
    CodeEngine,
    KeyProtect,
}

enum Login {
    ApiKey {
        key: String,
        profile: Vec<(&'static str, String)>,
    },
    Refresh(String),
    Token(String),
}

pub struct Client {
    http: Http,
    pub endpoints: Endpoints,
    login: Login,
    /// A failure is kept too, or each object would try the refused key again.
    token: Mutex<Option<Result<(String, Instant), String>>>,
}

pub struct Endpoints {
    env: Environment,
    pub region: String,
    visibility: String,
    /// By variable, visibility and region.
    file: Value,
}

impl Endpoints {
    pub fn is_private(&self) -> bool {
        self.visibility != "public"
    }

    /// The one that the user set, if any. As in the provider, a variable beats the file and the visibility.
    pub fn overridden(&self, service: Service, region: &str) -> Option<&str> {
        let variable = match service {
            Service::Iam => "IBMCLOUD_IAM_API_ENDPOINT",
            Service::ResourceController => "IBMCLOUD_RESOURCE_CONTROLLER_API_ENDPOINT",
            Service::CodeEngine => "IBMCLOUD_CODE_ENGINE_API_ENDPOINT",
            Service::KeyProtect => "IBMCLOUD_KP_API_ENDPOINT",
        };

        let filed = self
            .file
            .get(variable)
            .and_then(|file| file.get(&self.visibility)?.get(region)?.as_str());

        let filed = filed.filter(|_| self.visibility != "public-and-private");

        let url = self.env.get(variable).or(filed)?;
        Some(match service {
            Service::KeyProtect => url.trim_end_matches("/api/v2/keys"),
            _ => url,
        })
    }

    /// `region` can come from a state, and must not lead the token to another host.
    pub fn of(&self, service: Service, region: &str) -> Result<Url, String> {
        if !region
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-')
        {
            return Err("its region is not valid".into());
        }

        let is_american = matches!(region, "us-south" | "us-east");
        let host = match (service, self.is_private()) {
            (Service::Iam, true) if is_american => format!("private.{region}.iam"),
            (Service::Iam, true) => "private.iam".into(),
            (Service::Iam, false) => "iam".into(),
            (Service::ResourceController, true) if is_american => {
                format!("private.{region}.resource-controller")
            }
            (Service::ResourceController, true) if self.visibility == "private" => {
                "private.us-south.resource-controller".into()
            }
            (Service::ResourceController, _) => "resource-controller".into(),
            (Service::CodeEngine, true) => format!("api.private.{region}.codeengine"),
            (Service::CodeEngine, false) => format!("api.{region}.codeengine"),
            (Service::KeyProtect, true) => format!("private.{region}.kms"),
            (Service::KeyProtect, false) => format!("{region}.kms"),
        };

        let usual = format!(
            "https://{host}.cloud.ibm.com{}",
            if service == Service::CodeEngine {
                "/v2"
            } else {
                ""
            }
        );

        Url::parse(self.overridden(service, region).unwrap_or(&usual))
            .map_err(|_| "an IBM Cloud endpoint is no URL".into())
    }
}

impl Client {
    pub fn new(settings: Settings, network: &Arc<Network>) -> Result<Self, String> {
        let text = |argument, name: &str| {
            settings.text(&[argument, &format!("IC_{name}"), &format!("IBMCLOUD_{name}")])
        };

        let named = text("iam_profile_name", "IAM_PROFILE_NAME")?
            .zip(text("ibmcloud_account_id", "ACCOUNT_ID")?);
        let profile = match (text("iam_profile_id", "IAM_PROFILE_ID")?, named) {
            (Some(id), _) => vec![("profile_id", id)],
            (None, Some((name, account))) => vec![("profile_name", name), ("account", account)],
            (None, None) => Vec::new(),
        };

        let login = match (
            text("ibmcloud_api_key", "API_KEY")?,
            text("iam_refresh_token", "IAM_REFRESH_TOKEN")?,
        ) {
            (Some(key), _) => Login::ApiKey { key, profile },
            (None, Some(token)) => Login::Refresh(token),
            (None, None) => {
                let token = text("iam_token", "IAM_TOKEN")?
                    .ok_or("there is no IBM Cloud API key; export IC_API_KEY")?;
                Login::Token(token.trim_start_matches("Bearer ").to_owned())
            }
        };

        let file = settings.file(&[
            "endpoints_file_path",
            "IC_ENDPOINTS_FILE_PATH",
            "IBMCLOUD_ENDPOINTS_FILE_PATH",
        ])?;

        let file = file
            .map(|bytes| serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0))
            .transpose();

        let endpoints = Endpoints {
            env: settings.env.clone(),
            region: text("region", "REGION")?.unwrap_or("us-south".into()),
            visibility: text("visibility", "VISIBILITY")?.unwrap_or("public".into()),
            file: file
                .map_err(|_| "IBM Cloud's endpoints file is not JSON")?
                .unwrap_or_default(),
        };

        Ok(Self {
            http: network.http("IBM Cloud", Connection::default()),
            endpoints,
            login,
            token: Mutex::default(),
        })
    }

    /// The token, and when to renew it: after four fifths of its life.
    async fn exchange(&self, form: &[(&str, &str)]) -> Result<(String, Instant), String> {
        let url = under(
            &self.endpoints.of(Service::Iam, &self.endpoints.region)?,
            ["identity", "token"],
        )?;

        let shape = |call: RequestBuilder| match self.login {
            // A refresh token is bound to the client that got it, which is IBM's command line.
            Login::Refresh(_) => call
                .basic_auth("bx", Some("bx"))
                .header(ACCEPT, "application/json")
                .form(form),
            _ => call.header(ACCEPT, "application/json").form(form),
        };

        let reply = self.http.log_in(url, shape).await?;
        let granted = reply.json();
        let lifetime = member(&granted, "expires_in")
            .as_duration()
            .unwrap_or_default()
            .min(Duration::from_hours(24));

        match (reply.status, member(&granted, "access_token").as_str()) {
            (200, Some(token)) => Ok((token.to_owned(), Instant::now() + lifetime.mul_f64(0.8))),
            (400 | 401, _) => Err(format!(
                "IBM Cloud refused the credentials ({}); check IC_API_KEY",
                reply.status
            )),
            _ => Err(self.http.refusal(&reply, "a key that may log in")),
        }
    }

    async fn log_in(&self) -> Result<(String, Instant), String> {
        const GRANT: &str = "urn:ibm:params:oauth:grant-type";
        match &self.login {
            Login::Token(token) => Ok((token.clone(), Instant::now())),
            Login::Refresh(token) => {
                self.exchange(&[("grant_type", "refresh_token"), ("refresh_token", token)])
                    .await
            }
            Login::ApiKey { key, profile } => {
                let form = [
                    ("grant_type", &*format!("{GRANT}:apikey")),
                    ("apikey", key),
                    ("response_type", "cloud_iam"),
                ];

                let own = self.exchange(&form).await?;
                if profile.is_empty() {
                    return Ok(own);
                }

                let grant = format!("{GRANT}:assume");
                let profile = profile.iter().map(|(name, value)| (*name, value.as_str()));
                self.exchange(
                    &[("grant_type", &*grant), ("access_token", &own.0)]
                        .into_iter()
                        .chain(profile)
                        .collect::<Vec<_>>(),
                )
                .await
            }
        }
    }

    async fn token(&self) -> Result<String, String> {
        let mut kept = self.token.lock().await;
        let usable = kept.take().filter(|kept| {
            !kept
                .as_ref()
                .is_ok_and(|(_, renewal)| *renewal <= Instant::now())
        });

        let current = match usable {
            Some(current) => current,
            None => self.log_in().await,
        };

        kept.insert(current).clone().map(|(token, _)| token)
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
            let call = call.bearer_auth(&token).header(ACCEPT, "application/json");
            headers
                .iter()
                .fold(call, |call, (name, value)| call.header(*name, *value))
        };

        self.http.document(&self.http.get(url, shape).await?, needs)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn endpoints_follow_the_visibility_the_variables_and_the_file() {
        let hosts =
            |visibility: &str, region: &str, env: &[(&str, &str)], file: serde_json::Value| {
                let env = Environment(
                    env.iter()
                        .map(|(name, value)| (name.to_string(), value.to_string()))
                        .collect(),
                );

                let endpoints = Endpoints {
                    env,
                    region: region.into(),
                    visibility: visibility.into(),
                    file: file.into(),
                };

                [
                    Service::Iam,
                    Service::ResourceController,
                    Service::CodeEngine,
                    Service::KeyProtect,
                ]
                .map(|service| {
                    endpoints
                        .of(service, region)
                        .map(|url| url.host_str().unwrap().replace(".cloud.ibm.com", ""))
                        .unwrap_or_default()
                })
            };

        assert_eq!(
            hosts("public", "eu-de", &[], json!({})),
            [
                "iam",
                "resource-controller",
                "api.eu-de.codeengine",
                "eu-de.kms"
            ]
        );

        assert_eq!(
            hosts("private", "eu-de", &[], json!({})),
            [
                "private.iam",
                "private.us-south.resource-controller",
                "api.private.eu-de.codeengine",
                "private.eu-de.kms"
            ]
        );

        let filed = json!({"public": {"r": "https://filed"}});
        let exported = ["IBMCLOUD_IAM_API_ENDPOINT", "IBMCLOUD_KP_API_ENDPOINT"]
            .map(|name| (name, "https://exported"));
        let found = hosts(
            "public",
            "r",
            &exported,
            json!({"IBMCLOUD_IAM_API_ENDPOINT": filed, "IBMCLOUD_KP_API_ENDPOINT": filed}),
        );

        assert_eq!([&found[0], &found[3]], ["exported", "exported"]);
        assert_eq!(hosts("private", "r", &exported, json!({}))[0], "exported");

        let only_filed = json!({"IBMCLOUD_IAM_API_ENDPOINT": filed});
        assert_eq!(hosts("public", "r", &[], only_filed)[0], "filed");
        assert_eq!(
            hosts("public", "example.com/", &[], json!({})),
            ["", "", "", ""]
        );
    }
}
