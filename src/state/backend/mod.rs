//! Reads state from where it is kept. A backend is one file and one line below, and has no call that writes or locks.

mod aws_login;
mod azure_versions;
mod azurerm;
mod consul;
mod declaration;
mod gcs;
mod gitlab;
mod http;
mod listing;
mod local;
mod object_store;
mod outputs;
mod remote;
mod s3;
mod s3_versions;

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

pub use self::declaration::Declaration;
pub use self::outputs::read_outputs;
use super::Tool;
use crate::model::{Diagnostic, text};
use crate::system::{Io, Network, Settings};

/// The most that is read of one state, also once it is decompressed.
const MAX_STATE: usize = super::Input::MAX_SIZE;

const NOT_INITIALISED_HELP: &str =
    "`terraform init` has not run here. Run it, or pass the state's URL or file with --state";

#[async_trait]
trait Backend: Send + Sync {
    /// Where the workspace's state is, for the user. It holds no credential.
    fn place(&self, workspace: &str) -> String;

    /// `None` if nothing is stored there.
    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure>;

    async fn workspaces(&self) -> Result<Vec<String>, Failure>;

    /// The versions that are kept of the workspace's state, the oldest first. The present one is among them.
    async fn versions(&self, _workspace: &str) -> Result<Vec<KeptVersion>, Failure> {
        Ok(Vec::new())
    }

    /// `None` if it is no longer kept.
    async fn read_version(
        &self,
        _workspace: &str,
        _version: &KeptVersion,
    ) -> Result<Option<Vec<u8>>, Failure> {
        Ok(None)
    }
}

/// One write of a state, which its backend has kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptVersion {
    /// Only its backend makes sense of it.
    id: String,
    /// `None` if the backend does not tell.
    pub written: Option<DateTime<Utc>>,
}

#[derive(Clone)]
enum Failure {
    Final(String),
    /// It takes a backend or a way to log in that we lack, so Terraform itself may do better.
    Beyond(String),
}

impl<T: Into<String>> From<T> for Failure {
    fn from(reason: T) -> Self {
        Self::Final(reason.into())
    }
}

type Opened = Result<Box<dyn Backend>, Failure>;

async fn open(kind: &str, settings: Settings<'_>, network: &Arc<Network>) -> Opened {
    match kind {
        "local" => local::open(settings),
        "s3" => s3::open(settings, network).await,
        "gcs" => gcs::open(settings, network),
        "azurerm" => azurerm::open(settings, network),
        "http" => http::open(settings, network),
        "remote" | "cloud" => remote::open(settings, network, kind == "cloud").await,
        "consul" => consul::open(settings, network),
        _ => Err(Failure::Beyond(
            "tfsettle does not read this backend by itself".into(),
        )),
    }
}

/// `default`, and the names that stand between `prefix` and `suffix` in `keys`.
fn workspaces_among(
    keys: impl IntoIterator<Item = impl AsRef<str>>,
    prefix: &str,
    suffix: &str,
) -> Vec<String> {
    let name = |key: &str| Some(key.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned());
    let mut names: Vec<String> = keys
        .into_iter()
        .filter_map(|key| name(key.as_ref()))
        .collect();

    names.retain(|name| !name.is_empty() && !name.contains('/') && name != "default");
    names.sort();
    names.insert(0, "default".into());
    names
}

/// The backend that a declaration names, ready to be asked.
pub struct Store<'a> {
    declaration: &'a Declaration,
    tool: Tool<'a>,
    backend: Opened,
    io: &'a Io,
}

impl<'a> Store<'a> {
    pub fn open(declaration: &'a Declaration, tool: Tool<'a>, io: &'a Io) -> Self {
        let settings = Settings {
            block: &declaration.settings,
            env: tool.env,
            dir: &tool.workdir.root,
        };

        let backend = io.wait_for(open(&declaration.kind, settings, &io.network));

        Self {
            declaration,
            tool,
            backend,
            io,
        }
    }

    fn ask<'s, T, Answer: Future<Output = Result<T, Failure>>>(
        &'s self,
        natively: impl FnOnce(&'s dyn Backend) -> Answer,
        through_tool: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, Diagnostic> {
        let answer = match &self.backend {
            Ok(backend) => self.io.wait_for(natively(&**backend)),
            Err(failure) => Err(failure.clone()),
        };
        let failure = match answer {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };

        let Declaration { kind, source, .. } = self.declaration;
        let error =
            |reason: &str| Diagnostic::error(format!("cannot read the {kind} backend: {reason}"));
        let is_beyond_us = matches!(failure, Failure::Beyond(_));
        let (Failure::Beyond(reason) | Failure::Final(reason)) = failure;

        match source {
            declaration::Source::Init if is_beyond_us => {
                through_tool().map_err(|problem| error(&format!("{reason}; and {problem}")))
            }
            declaration::Source::Block => Err(error(&reason).help(NOT_INITIALISED_HELP)),
            _ => Err(error(&reason)),
        }
    }

    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        self.ask(Backend::workspaces, || self.tool.workspaces())
    }

    /// The oldest first. There are none where the backend keeps only the present state, or where we cannot ask it.
    pub fn versions(&self) -> Result<Vec<KeptVersion>, Diagnostic> {
        let workspace = self.declaration.workspace(self.tool.workdir);
        self.ask_of_versions(|backend| backend.versions(workspace))
    }

    /// `None` if it is no longer kept.
    pub fn read_version(&self, version: &KeptVersion) -> Result<Option<Vec<u8>>, Diagnostic> {
        let workspace = self.declaration.workspace(self.tool.workdir);
        let stored = self.ask_of_versions(|backend| backend.read_version(workspace, version))?;

        Ok(stored.filter(|bytes| !bytes.is_empty()))
    }

    /// Terraform has no command for versions, so neither it nor `terraform init` helps where we fail.
    fn ask_of_versions<'s, T: Default, Answer: Future<Output = Result<T, Failure>>>(
        &'s self,
        natively: impl FnOnce(&'s dyn Backend) -> Answer,
    ) -> Result<T, Diagnostic> {
        let answer = match &self.backend {
            Ok(backend) => self.io.wait_for(natively(&**backend)),
            Err(Failure::Beyond(_)) => Ok(T::default()),
            Err(failure) => Err(failure.clone()),
        };

        answer.map_err(|(Failure::Beyond(reason) | Failure::Final(reason))| {
            let kind = &self.declaration.kind;
            Diagnostic::error(format!(
                "cannot read the {kind} backend's versions: {reason}"
            ))
        })
    }

    /// Whether it is read without Terraform. Only then are its versions within reach.
    pub fn is_native(&self) -> bool {
        self.backend.is_ok()
    }

    /// The state's bytes, and where they are from.
    pub fn read(&self) -> Result<(Vec<u8>, String), Diagnostic> {
        let workspace = self.declaration.workspace(self.tool.workdir);
        let place = match &self.backend {
            Ok(backend) => backend.place(workspace),
            Err(_) => format!("the {} backend", self.declaration.kind),
        };

        let stored = self.ask(
            |backend| backend.read(workspace),
            || self.tool.pull(workspace),
        )?;

        match stored {
            Some(bytes) if !bytes.is_empty() => Ok((bytes, place)),
            _ => Err(self.no_state(workspace, &place)),
        }
    }

    fn no_state(&self, workspace: &str, place: &str) -> Diagnostic {
        let known = match self.declaration.source {
            declaration::Source::Url => Vec::new(),
            _ => self.workspaces().unwrap_or_default(),
        };

        let may_exist = known.is_empty() || known.iter().any(|name| name == workspace);
        let summary = if may_exist {
            format!("there is no state at {place}")
        } else {
            format!("the workspace \"{workspace}\" does not exist")
        };

        let has_others = known.iter().any(|name| name != workspace);
        let help = if has_others {
            let choices = text::join(&known, ", ");
            format!("choose with --workspace from {choices}; or pass --state FILE")
        } else {
            "run tfsettle where Terraform has applied, or pass --state FILE or --plan FILE".into()
        };

        Diagnostic::error(summary).help(help)
    }

    /// For a state whose key only OpenTofu can get.
    pub fn read_decrypted(&self) -> Option<Result<Vec<u8>, String>> {
        if self.declaration.source == declaration::Source::Url {
            return None;
        }

        let tofu = Tool {
            tofu: Some(true),
            ..self.tool
        };
        let pulled = tofu.pull(&self.tool.workdir.workspace);
        Some(pulled.map(Option::unwrap_or_default))
    }
}
