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
use crate::model::{Path, Str, Value, text};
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
        let first_attribute = PLACEHOLDER
            .captures_iter(&text)
            .find(|found| !found[2].starts_with("env."));

        if let Some(attribute) = first_attribute {
            let before = &text[..attribute.get_match().start()];
            let after_scheme = before.split_once("://").map_or(before, |(_, rest)| rest);
            if !after_scheme.contains('/') {
                return Err("an attribute cannot stand in a URL's host".into());
            }
        }

        Ok(Self(text))
    }
}

impl Template {
    fn fill(&self, stored: &Value, env: &Environment) -> Result<Url, String> {
        let mut url = String::new();
        let mut done = 0;
        for found in PLACEHOLDER.captures_iter(&self.0) {
            url += &self.0[done..found.get_match().start()];
            done = found.get_match().end();

            let keeps_slashes = !found[1].is_empty();
            let name = &found[2];
            match name.strip_prefix("env.") {
                Some(variable) => url += variable_text(env, variable)?,
                None => url += &attribute_text(stored, name, keeps_slashes)?,
            }
        }
        url += &self.0[done..];

        Url::parse(&url).map_err(|_| "its fetcher's url is no URL".into())
    }
}

fn variable_text<'a>(env: &'a Environment, name: &str) -> Result<&'a str, String> {
    match env.get(name) {
        Some(text) => Ok(text.trim_end_matches('/')),
        None => Err(format!("its fetcher needs {name}")),
    }
}

fn attribute_text(stored: &Value, name: &str, keeps_slashes: bool) -> Result<String, String> {
    let path: Path = name.parse()?;
    let Some(value) = stored.at(&path).and_then(Value::scalar_text) else {
        return Err(format!("its fetcher needs {name}, which the state lacks"));
    };

    let segments: Vec<&str> = if keeps_slashes {
        value.split('/').collect()
    } else {
        vec![&value]
    };
    if segments
        .iter()
        .any(|segment| matches!(*segment, "" | "." | ".."))
    {
        return Err(format!("its {name} cannot stand in a URL"));
    }

    let escaped = segments
        .iter()
        .map(|segment| utf8_percent_encode(segment, ESCAPED));
    Ok(text::join(escaped, "/"))
}

pub struct ByUrl {
    description: Description,
    context: Arc<Context>,
    http: Http,
}

impl ByUrl {
    pub fn new(description: Description, context: &Arc<Context>) -> Self {
        let service = format!("the API of {}", description.type_name);
        let http = context.network.http(&service, Connection::default());

        Self {
            description,
            context: context.clone(),
            http,
        }
    }

    fn headers(&self) -> Result<BTreeMap<String, String>, String> {
        let mut headers = self.description.headers.clone();
        if let Some(auth) = &self.description.auth {
            let secret = self
                .credentials()
                .ok_or_else(|| format!("its fetcher needs {}", auth.env))?;
            let name = auth.header.clone().unwrap_or("Authorization".into());
            headers.insert(name, format!("{}{secret}", auth.prefix));
        }

        Ok(headers)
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
        let stored = request.attributes();
        let headers = self.headers()?;
        let url = self.description.url.fill(stored, &self.context.env)?;

        let shape = |mut call: RequestBuilder| {
            for (name, value) in &headers {
                call = call.header(name, value);
            }
            call
        };
        let reply = self.http.get(url, shape).await?;
        let needs = "a credential that may read it";
        let Some(reply) = self.http.document(&reply, needs)? else {
            return Ok(Live::Gone.into());
        };

        // A field that the reply lacks was not fetched: the map may be wrong, and that must not pass for drift.
        let found = self
            .description
            .attributes
            .iter()
            .filter_map(|(name, path)| Some((name.clone(), reply.at(path)?.clone())));

        Ok(super::reading(found, stored, reply.clone()))
    }
}
