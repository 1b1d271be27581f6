//! Which backend holds the state, and its settings.

use std::path::PathBuf;

use serde::Deserialize;

use crate::config::{Configuration, Environment, Workdir, bounded};
use crate::model::{Diagnostic, Str, Value};
use crate::state::Tool;
use crate::system::Settings;

pub struct Declaration {
    pub kind: String,
    /// They can hold secrets.
    pub settings: Value,
    pub(super) source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// What `terraform init` recorded, which includes what `-backend-config` added.
    Init,
    Block,
    Default,
    Url,
}

#[derive(Deserialize)]
struct Record {
    backend: Option<Recorded>,
    state_store: Option<Recorded>,
}

#[derive(Deserialize)]
struct Recorded {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    config: Value,
}

impl Declaration {
    pub fn of_directory(workdir: &Workdir, config: &Configuration) -> Result<Self, Diagnostic> {
        let path = workdir.data_dir.join("terraform.tfstate");
        let record = bounded::read(&path, bounded::MAX_FILE)
            .ok()
            .filter(|bytes| !bytes.is_empty());

        let record = record
            .map(|bytes| serde_json::from_slice::<Record>(&bytes))
            .transpose()
            .map_err(|error| {
                Diagnostic::error("the record of which backend is in use is damaged")
                    .at(path, error.line())
                    .help("run `terraform init -reconfigure`, or pass --state")
            })?;

        let recorded = record.and_then(|record| record.backend.or(record.state_store));
        let recorded = recorded.map(|found| Self {
            kind: found.kind,
            settings: found.config,
            source: Source::Init,
        });

        let declared = || {
            config.backend().map(|(kind, settings)| Self {
                kind,
                settings,
                source: Source::Block,
            })
        };

        let default = Self {
            kind: "local".into(),
            settings: Value::Null,
            source: Source::Default,
        };

        Ok(recorded.or_else(declared).unwrap_or(default))
    }

    /// `None` if `text` is no URL of a state. Keys are taken as they are written, as the clouds' own tools do.
    pub fn of_url(text: &str, env: &Environment) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let (kind, settings): (_, Vec<(&str, &str)>) = match scheme {
            "s3" => (
                "s3",
                vec![("bucket", bucket), ("key", key), ("encrypt", "true")],
            ),
            "gs" => ("gcs", vec![("bucket", bucket), ("object", key)]),
            "az" => {
                let (container, account) = bucket.split_once('@').unwrap_or((bucket, ""));
                (
                    "azurerm",
                    vec![
                        ("storage_account_name", account),
                        ("container_name", container),
                        ("key", key),
                    ],
                )
            }
            "http" | "https" => {
                let origin = |text: &str| reqwest::Url::parse(text).ok().map(|url| url.origin());
                let is_foreign = env
                    .get("TF_HTTP_ADDRESS")
                    .is_some_and(|own| origin(own) != origin(text));

                (
                    "http",
                    vec![
                        ("address", text),
                        ("anonymous", if is_foreign { "true" } else { "" }),
                    ],
                )
            }
            _ => return None,
        };

        let settings = Value::object::<Str>(
            settings
                .into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );

        Some(Self {
            kind: kind.into(),
            settings,
            source: Source::Url,
        })
    }

    /// A URL names the state itself, whatever workspace the configuration is evaluated for.
    pub(super) fn workspace<'a>(&self, workdir: &'a Workdir) -> &'a str {
        if self.source == Source::Url {
            "default"
        } else {
            &workdir.workspace
        }
    }

    /// With a `cloud` block that names its workspace, that one is selected from the start.
    pub fn only_workspace(&self) -> Option<&str> {
        let workspaces = self
            .settings
            .get("workspaces")
            .filter(|_| self.kind == "cloud")?;

        workspaces
            .items()
            .first()
            .unwrap_or(workspaces)
            .get("name")?
            .as_str()
    }

    /// Where the local backend keeps the state's previous version.
    pub fn backup(&self, tool: Tool) -> Option<PathBuf> {
        let settings = Settings {
            block: &self.settings,
            env: tool.env,
            dir: &tool.workdir.root,
        };

        let backend = super::local::open(settings)
            .ok()
            .filter(|_| self.is_local())?;

        Some(
            tool.workdir
                .root
                .join(backend.place(&tool.workdir.workspace) + ".backup"),
        )
    }

    pub fn is_local(&self) -> bool {
        self.kind == "local"
    }

    /// Whether the service can hold values of variables, which we do not see.
    pub fn keeps_variables(&self) -> bool {
        matches!(self.kind.as_str(), "remote" | "cloud")
    }
}
