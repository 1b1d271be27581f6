//! A fetcher that is one GET, and a map from the reply's fields to attributes.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;

use crate::config::Environment;
use crate::live::api::Context;
use crate::live::{Fetcher, Live, Reading, Request};
use crate::model::{Path, Str, Value};
use crate::system::{Connection, Http};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\+?)([^{}]*)\}").expect("a valid pattern"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    #[serde(rename = "type")]
    type_name: String,
    url: Template,
    auth: Option<Auth>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Where each lies in the reply.
    attributes: BTreeMap<Str, Path>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Auth {
    env: String,
    header: Option<String>,
    #[serde(default)]
    prefix: String,
}

/// `{name}` is a stored attribute, escaped; `{+name}` keeps its slashes; `{env.NAME}` is a variable as it is.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Template(String);

impl TryFrom<String> for Template {
    type Error = String;

    /// A state must not choose the host that gets the credential.
    fn try_from(text: String) -> Result<Self, String> {
        let first = PLACEHOLDER
            .captures_iter(&text)
            .find(|found| !found[2].starts_with("env."));

        let fixed = &text[..first.map_or(text.len(), |found| found.get_match().start())];
        let has_path = fixed
            .split_once("://")
            .map_or(fixed, |(_, rest)| rest)
            .contains('/');

        if has_path || fixed == text {
            Ok(Self(text))
        } else {
            Err("an attribute cannot stand in a URL's host".into())
        }
    }
}

impl Template {
    fn fill(&self, stored: &Value, env: &Environment) -> Result<Url, String> {
        let mut url = String::new();
        let mut done = 0;
        for found in PLACEHOLDER.captures_iter(&self.0) {
            url += &self.0[done..found.get_match().start()];
            done = found.get_match().end();
            if let Some(variable) = found[2].strip_prefix("env.") {
                url += env
                    .get(variable)
                    .ok_or_else(|| format!("its fetcher needs {variable}"))?
                    .trim_end_matches('/');

                continue;
            }

            let value = stored.at(&found[2].parse()?).and_then(Value::scalar_text);
            let value = value
                .ok_or_else(|| format!("its fetcher needs {}, which the state lacks", &found[2]))?;
            let parts: Vec<&str> = if found[1].is_empty() {
                vec![&value]
            } else {
                value.split('/').collect()
            };

            if parts.iter().any(|part| matches!(*part, "" | "." | "..")) {
                return Err(format!("its {} cannot stand in a URL", &found[2]));
            }

            url += &crate::model::text::join(
                parts.iter().map(|part| utf8_percent_encode(part, ESCAPED)),
                "/",
            );
        }

        Url::parse(&(url + &self.0[done..])).map_err(|_| "its fetcher's url is no URL".into())
    }
}

pub struct ByUrl {
    description: Description,
    context: Arc<Context>,
    http: Http,
}

impl ByUrl {
    pub fn new(description: Description, context: &Arc<Context>) -> Self {
        let http = context.network.http(
            &format!("the API of {}", description.type_name),
            Connection::default(),
        );

        Self {
            description,
            context: context.clone(),
            http,
        }
    }
}

#[async_trait]
impl Fetcher for ByUrl {
    fn covers(&self, request: &Request) -> bool {
        request.address.type_name() == self.description.type_name
    }

    fn credentials(&self) -> Option<&str> {
        self.context.env.get(&self.description.auth.as_ref()?.env)
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        let Description {
            url,
            auth,
            headers,
            attributes,
            ..
        } = &self.description;

        let mut headers = headers.clone();
        if let Some(Auth {
            env,
            header,
            prefix,
        }) = auth
        {
            let secret = self
                .credentials()
                .ok_or_else(|| format!("its fetcher needs {env}"))?;

            headers.insert(
                header.clone().unwrap_or("Authorization".into()),
                format!("{prefix}{secret}"),
            );
        }

        let shape = |call: RequestBuilder| {
            headers
                .iter()
                .fold(call, |call, (name, value)| call.header(name, value))
        };

        let reply = self
            .http
            .get(url.fill(request.attributes(), &self.context.env)?, shape)
            .await?;

        let Some(reply) = self
            .http
            .document(&reply, "a credential that may read it")?
        else {
            return Ok(Live::Gone.into());
        };

        // A field that the reply lacks was not fetched: the map may be wrong, and that must not pass for drift.
        let found = attributes
            .iter()
            .filter_map(|(name, path)| Some((name.clone(), reply.at(path)?.clone())));

        Ok(super::reading(found, request.attributes(), reply.clone()))
    }
}
