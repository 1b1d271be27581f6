//! Where each service of IBM Cloud is reached.

use reqwest::Url;

use super::setting;
use crate::config::Environment;
use crate::model::Value;
use crate::system::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Iam,
    ResourceController,
    CodeEngine,
    KeyProtect,
}

pub struct Endpoints {
    env: Environment,
    pub region: String,
    visibility: String,
    /// By variable, visibility and region.
    file: Value,
}

impl Endpoints {
    pub fn new(settings: Settings) -> Result<Self, String> {
        let bytes = settings.file(&[
            "endpoints_file_path",
            "IC_ENDPOINTS_FILE_PATH",
            "IBMCLOUD_ENDPOINTS_FILE_PATH",
        ])?;
        let region = setting(settings, "region", "REGION")?;
        let visibility = setting(settings, "visibility", "VISIBILITY")?;

        let file = match bytes {
            Some(bytes) => {
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                serde_json::from_str(&text).map_err(|_| "IBM Cloud's endpoints file is not JSON")?
            }
            None => Value::Null,
        };

        Ok(Self {
            env: settings.env.clone(),
            region: region.unwrap_or("us-south".into()),
            visibility: visibility.unwrap_or("public".into()),
            file,
        })
    }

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

        let url = self.env.get(variable).or(self.in_file(variable, region))?;
        Some(match service {
            Service::KeyProtect => url.trim_end_matches("/api/v2/keys"),
            _ => url,
        })
    }

    fn in_file(&self, variable: &str, region: &str) -> Option<&str> {
        if self.visibility == "public-and-private" {
            return None;
        }

        let by_region = self.file.get(variable)?.get(&self.visibility)?;
        by_region.get(region)?.as_str()
    }

    /// `region` can come from a state, and must not lead the token to another host.
    pub fn of(&self, service: Service, region: &str) -> Result<Url, String> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        if !region.chars().all(is_allowed) {
            return Err("its region is not valid".into());
        }

        let subdomain = self.subdomain(service, region);
        let path = match service {
            Service::CodeEngine => "/v2",
            _ => "",
        };
        let usual = format!("https://{subdomain}.cloud.ibm.com{path}");

        let url = self.overridden(service, region).unwrap_or(&usual);
        Url::parse(url).map_err(|_| "an IBM Cloud endpoint is no URL".into())
    }

    fn subdomain(&self, service: Service, region: &str) -> String {
        let is_american = matches!(region, "us-south" | "us-east");
        match (service, self.is_private()) {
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
        }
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
