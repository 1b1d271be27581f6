//! HCP Terraform and Terraform Enterprise, for a `remote` backend or a `cloud` block.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Url};

use super::listing::{MAX_PAGES, MAX_VERSIONS, newest, parse_time};
use super::{Backend, Failure, KeptVersion, MAX_STATE, Opened};
use crate::config::CliConfig;
use crate::model::{Value, text};
use crate::system::{Connection, Http, Network, Reply, Settings, under};

const NEEDS: &str = "a token that may read the workspace's state versions";

struct Remote {
    http: Http,
    api: Url,
    token: String,
    host: String,
    organization: String,
    /// The one workspace, which the `remote` backend calls `default`.
    name: Option<String>,
    prefix: String,
    filters: Vec<(String, String)>,
}

pub async fn open(settings: Settings<'_>, network: &Arc<Network>, is_cloud: bool) -> Opened {
    // Only a `cloud` block takes settings from the environment.
    let names = if is_cloud { ..2 } else { ..1 };
    let host = settings
        .text(&["hostname", "TF_CLOUD_HOSTNAME"][names])?
        .unwrap_or("app.terraform.io".into())
        .to_lowercase();

    let organization = settings.required(&["organization", "TF_CLOUD_ORGANIZATION"][names])?;
    let cli = CliConfig::read(settings.env);
    let Some(token) = settings.text(&["token"])?.or_else(|| cli.token(&host)) else {
        return Err(Failure::Beyond(format!(
            "there is no token for {host}; run `terraform login`"
        )));
    };

    let connection = Connection {
        follows_elsewhere: true,
        max_reply: Some(MAX_STATE),
        ..Connection::default()
    };

    let http = network.http(&host, connection);

    let api = discover_api(&http, &cli, &host).await?;

    let mut filters = tag_filters(settings.value("workspaces.tags"));
    let prefix = settings.text(&["workspaces.prefix"])?;
    if let Some(prefix) = &prefix {
        filters.push(("search[name]".into(), prefix.clone()));
    }

    Ok(Box::new(Remote {
        api: api.ok_or_else(|| format!("{host} does not offer the API of HCP Terraform"))?,
        name: settings.text(&["workspaces.name"])?,
        prefix: prefix.unwrap_or_default(),
        http,
        token,
        host,
        organization,
        filters,
    }))
}

/// `None` if the host does not offer it.
async fn discover_api(http: &Http, cli: &CliConfig<'_>, host: &str) -> Result<Option<Url>, String> {
    let discovery = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
        .map_err(|_| "its hostname is not valid")?;

    let services = match cli.services(host) {
        Some(services) => services,
        None => {
            let reply = http.get(discovery.clone(), |request| request).await?;
            http.document(&reply, NEEDS)?.unwrap_or_default()
        }
    };

    let url_of = |service| discovery.join(services.get(service)?.as_str()?).ok();
    Ok(url_of("tfe.v2").or_else(|| url_of("tfe.v2.1")))
}

/// The query that selects workspaces by a list of tags, or by a map of them.
fn tag_filters(tags: &Value) -> Vec<(String, String)> {
    // `terraform init` records them together with their type.
    let tags = tags
        .get("value")
        .filter(|value| value.as_str().is_none())
        .unwrap_or(tags);

    let mut filters = Vec::new();
    if !tags.items().is_empty() {
        let names = tags.items().iter().filter_map(Value::as_str);
        filters.push(("search[tags]".into(), text::join(names, ",")));
    }

    for (index, (key, value)) in tags.entries().enumerate() {
        let value = value.as_str().unwrap_or_default();
        filters.push((format!("filter[tagged][{index}][key]"), key.to_string()));
        filters.push((format!("filter[tagged][{index}][value]"), value.into()));
    }

    filters
}

fn value_at<'a>(document: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names
        .iter()
        .try_fold(document, |outer, name| outer.get(name))
}

fn text_at<'a>(document: &'a Value, names: &[&str]) -> Option<&'a str> {
    value_at(document, names)?.as_str()
}

fn denies_reading_state(workspace: &Value) -> bool {
    let permission = [
        "data",
        "attributes",
        "permissions",
        "can-read-state-versions",
    ];
    value_at(workspace, &permission) == Some(&Value::Bool(false))
}

fn has_next_page(listing: &Value) -> bool {
    let next = value_at(listing, &["meta", "pagination", "next-page"]);
    next.is_some_and(|next| !next.is_null())
}

/// Older releases of Terraform Enterprise have no status, and only such versions.
fn is_finalized(state_version: &Value) -> bool {
    let status = text_at(state_version, &["attributes", "status"]);
    status.is_none_or(|status| status == "finalized")
}

/// Its id is kept in place of its download link, which expires.
fn kept_version(state_version: &Value) -> Option<KeptVersion> {
    Some(KeptVersion {
        id: text_at(state_version, &["id"])?.into(),
        written: text_at(state_version, &["attributes", "created-at"]).and_then(parse_time),
    })
}

impl Remote {
    fn name(&self, workspace: &str) -> Option<String> {
        match &self.name {
            Some(name) => {
                Some(name.clone()).filter(|name| workspace == "default" || workspace == name)
            }
            None if workspace.starts_with(&self.prefix) => Some(workspace.to_owned()),
            None => Some(format!("{}{workspace}", self.prefix)),
        }
    }

    /// A download on another host is signed in its URL, and does not get the token.
    async fn get(&self, url: Url, query: &[(String, String)]) -> Result<Reply, String> {
        let is_own = url.origin() == self.api.origin();
        let shape = |request: RequestBuilder| match is_own {
            true => request
                .bearer_auth(&self.token)
                .header(ACCEPT, "application/vnd.api+json")
                .query(query),
            false => request,
        };

        self.http.get(url, shape).await
    }

    async fn document(
        &self,
        path: &[&str],
        query: &[(String, String)],
    ) -> Result<Option<Value>, String> {
        let url = under(&self.api, path.iter().copied())?;
        let reply = self.get(url, query).await?;
        self.http.document(&reply, NEEDS)
    }

    async fn download(&self, state_version: &Value) -> Result<Vec<u8>, String> {
        let link = ["data", "attributes", "hosted-state-download-url"];
        let url = text_at(state_version, &link)
            .and_then(|url| self.api.join(url).ok())
            .ok_or("the state is not ready to download")?;

        let reply = self.get(url, &[]).await?;
        if reply.status != 200 {
            return Err(self.http.refusal(&reply, NEEDS));
        }

        Ok(reply.body)
    }

    async fn workspace_page(&self, page: i32) -> Result<Value, String> {
        let mut query = self.filters.clone();
        query.push(("page[size]".into(), "100".into()));
        query.push(("page[number]".into(), page.to_string()));
        if let Some(name) = &self.name {
            query.push(("search[name]".into(), name.clone()));
        }

        let path = ["organizations", &self.organization, "workspaces"];
        let listing = self.document(&path, &query).await?;
        listing.ok_or_else(|| "the organization does not exist, or the token may not see it".into())
    }

    /// The newest first. The service answers 404 where it denies.
    async fn version_page(&self, name: &str, page: usize) -> Result<Value, String> {
        let query = [
            ("filter[organization][name]", self.organization.as_str()),
            ("filter[workspace][name]", name),
            ("filter[status]", "finalized"),
            ("page[size]", "100"),
            ("page[number]", &page.to_string()),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));

        let listing = self.document(&["state-versions"], &query).await?;
        listing.ok_or_else(|| format!("the listing was denied; it needs {NEEDS}"))
    }

    /// What the configuration calls a listed workspace. `None` for one that it does not select.
    fn local_name(&self, listed: &Value) -> Option<String> {
        let name = text_at(listed, &["attributes", "name"])?.strip_prefix(&self.prefix)?;
        let is_selected = self.name.as_ref().is_none_or(|only| only == name);

        is_selected.then(|| name.to_owned())
    }
}

#[async_trait]
impl Backend for Remote {
    fn place(&self, workspace: &str) -> String {
        format!(
            "{}/{}/{}",
            self.host,
            self.organization,
            self.name(workspace).as_deref().unwrap_or(workspace)
        )
    }

    /// The service answers 404 also where it denies.
    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        let Some(name) = self.name(workspace) else {
            return Ok(None);
        };

        let path = ["organizations", &self.organization, "workspaces", &name];
        let Some(found) = self.document(&path, &[]).await? else {
            self.workspaces().await?;
            return Ok(None);
        };

        let id = text_at(&found, &["data", "id"]).ok_or("the workspace has no id")?;
        let path = ["workspaces", id, "current-state-version"];
        match self.document(&path, &[]).await? {
            Some(version) => Ok(Some(self.download(&version).await?)),
            None if denies_reading_state(&found) => {
                Err(format!("the read was denied; it needs {NEEDS}").into())
            }
            None => Ok(None),
        }
    }

    async fn versions(&self, workspace: &str) -> Result<Vec<KeptVersion>, Failure> {
        let Some(name) = self.name(workspace) else {
            return Ok(Vec::new());
        };

        let mut versions = Vec::new();
        for page in 1..=MAX_PAGES {
            let listing = self.version_page(&name, page).await?;
            let listed = listing.get("data").map_or(&[][..], Value::items);
            let finalized = listed.iter().filter(|entry| is_finalized(entry));
            versions.extend(finalized.filter_map(kept_version));

            if listed.is_empty() || !has_next_page(&listing) || versions.len() >= MAX_VERSIONS {
                break;
            }
        }

        // A write between two requests pushes a version onto the next page.
        let mut seen = HashSet::new();
        versions.retain(|version| seen.insert(version.id.clone()));

        versions.reverse();
        Ok(newest(versions))
    }

    async fn read_version(
        &self,
        _workspace: &str,
        version: &KeptVersion,
    ) -> Result<Option<Vec<u8>>, Failure> {
        let found = self.document(&["state-versions", &version.id], &[]).await?;

        // Listing it took the same permission, so a 404 is no denial here.
        match found {
            Some(found) if found.get("data").is_some_and(is_finalized) => {
                Ok(Some(self.download(&found).await?))
            }
            _ => Ok(None),
        }
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        for page in 1.. {
            let listing = self.workspace_page(page).await?;
            let listed = listing.get("data").map_or(&[][..], Value::items);
            names.extend(listed.iter().filter_map(|entry| self.local_name(entry)));

            if listed.is_empty() || !has_next_page(&listing) {
                break;
            }
        }

        // The one workspace also answers to `default`.
        if self.name.is_some() && !names.is_empty() {
            names.push("default".into());
        }

        names.sort();
        Ok(names)
    }
}
