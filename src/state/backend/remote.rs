//! HCP Terraform and Terraform Enterprise, for a `remote` backend or a `cloud` block.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Url};

use super::{Backend, Failure, MAX_STATE, Opened};
use crate::config::CliConfig;
use crate::model::Value;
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
    let missing = || {
        Failure::Beyond(format!(
            "there is no token for {host}; run `terraform login`"
        ))
    };

    let token = settings
        .text(&["token"])?
        .or_else(|| cli.token(&host))
        .ok_or_else(missing)?;

    let connection = Connection {
        follows_elsewhere: true,
        max_reply: Some(MAX_STATE),
        ..Connection::default()
    };

    let http = network.http(&host, connection);

    let discovery = Url::parse(&format!("https://{host}/.well-known/terraform.json"));
    let discovery = discovery.map_err(|_| "its hostname is not valid")?;
    let services = match cli.services(&host) {
        Some(services) => services,
        None => http
            .document(
                &http.get(discovery.clone(), |request| request).await?,
                NEEDS,
            )?
            .unwrap_or_default(),
    };

    let api = ["tfe.v2", "tfe.v2.1"]
        .iter()
        .find_map(|name| discovery.join(services.get(name)?.as_str()?).ok());

    let tags = settings.value("workspaces.tags");

    // `terraform init` records them together with their type.
    let tags = tags
        .get("value")
        .filter(|value| value.as_str().is_none())
        .unwrap_or(tags);

    let mut filters = Vec::new();
    if !tags.items().is_empty() {
        filters.push((
            "search[tags]".into(),
            crate::model::text::join(tags.items().iter().filter_map(Value::as_str), ","),
        ));
    }

    for (index, (key, tag)) in tags.entries().enumerate() {
        filters.push((format!("filter[tagged][{index}][key]"), key.to_string()));
        filters.push((
            format!("filter[tagged][{index}][value]"),
            tag.as_str().unwrap_or_default().into(),
        ));
    }

    let prefix = settings.text(&["workspaces.prefix"])?;
    filters.extend(prefix.clone().map(|prefix| ("search[name]".into(), prefix)));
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

fn text_at<'a>(document: &'a Value, names: &[&str]) -> Option<&'a str> {
    names
        .iter()
        .try_fold(document, |outer, name| outer.get(name))?
        .as_str()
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
        self.http.document(
            &self
                .get(under(&self.api, path.iter().copied())?, query)
                .await?,
            NEEDS,
        )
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

        let Some(found) = self
            .document(
                &["organizations", &self.organization, "workspaces", &name],
                &[],
            )
            .await?
        else {
            self.workspaces().await?;
            return Ok(None);
        };

        let id = text_at(&found, &["data", "id"]).ok_or("the workspace has no id")?;
        let Some(version) = self
            .document(&["workspaces", id, "current-state-version"], &[])
            .await?
        else {
            let may_read = [
                "data",
                "attributes",
                "permissions",
                "can-read-state-versions",
            ];

            let is_denied = may_read
                .iter()
                .try_fold(&found, |outer, name| outer.get(name))
                == Some(&Value::Bool(false));

            return if is_denied {
                Err(format!("the read was denied; it needs {NEEDS}").into())
            } else {
                Ok(None)
            };
        };

        let download = text_at(
            &version,
            &["data", "attributes", "hosted-state-download-url"],
        );

        let download = download
            .and_then(|url| self.api.join(url).ok())
            .ok_or("the state is not ready to download")?;

        let reply = self.get(download, &[]).await?;
        if reply.status == 200 {
            Ok(Some(reply.body))
        } else {
            Err(self.http.refusal(&reply, NEEDS).into())
        }
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        for page in 1.. {
            let mut query = self.filters.clone();
            query.extend([
                ("page[size]".into(), "100".into()),
                ("page[number]".into(), format!("{page}")),
            ]);

            query.extend(self.name.clone().map(|name| ("search[name]".into(), name)));
            let listing = self
                .document(&["organizations", &self.organization, "workspaces"], &query)
                .await?;

            let listing =
                listing.ok_or("the organization does not exist, or the token may not see it")?;
            let listed = listing.get("data").map_or(&[][..], Value::items);
            let own = listed.iter().filter_map(|entry| {
                text_at(entry, &["attributes", "name"])?.strip_prefix(&self.prefix)
            });

            names.extend(
                own.filter(|name| self.name.as_ref().is_none_or(|only| only == name))
                    .map(str::to_owned),
            );

            let next = listing
                .get("meta")
                .and_then(|meta| meta.get("pagination")?.get("next-page"));

            if listed.is_empty() || next.is_none_or(Value::is_null) {
                break;
            }
        }

        // The one workspace also answers to `default`.
        names.extend(
            self.name
                .as_ref()
                .filter(|_| !names.is_empty())
                .map(|_| "default".into()),
        );

        names.sort();
        Ok(names)
    }
}
