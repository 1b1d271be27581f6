//! Where the earlier versions of the audited state are. Nothing is read until a difference asks for it.

use std::path::PathBuf;

use super::Inputs;
use crate::config::{Configuration, Environment};
use crate::model::Diagnostic;
use crate::state::{Declaration, OwnState, Store, Tool, Versions};

#[derive(Clone)]
pub struct StateArchive {
    pub place: ArchivePlace,
    /// The one that Terraform runs in.
    pub env: Environment,
    pub tofu: Option<bool>,
}

#[derive(Clone)]
pub enum ArchivePlace {
    /// From `--state-history`.
    Directory(PathBuf),
    /// The backups of this local state.
    Beside(PathBuf),
    Backend(Declaration),
}

impl Inputs {
    /// An error says why there are none to be had, and is no fault of the audit.
    pub fn state_versions(
        &self,
        config: &Configuration,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<Result<Versions<'_>, Diagnostic>> {
        let archive = self.state.archive.as_ref()?;
        let passphrases = config.passphrases(&archive.env);
        let own = OwnState {
            lineage: self.state.lineage.as_deref(),
            serial: self.state.serial,
        };

        Some(match &archive.place {
            ArchivePlace::Directory(dir) => Versions::in_directory(dir, own, passphrases, warnings),
            ArchivePlace::Beside(state) => Ok(Versions::beside(state, own, passphrases)),
            ArchivePlace::Backend(declaration) => {
                let tool = Tool {
                    workdir: &self.directory.workdir,
                    env: &archive.env,
                    tofu: archive.tofu,
                };

                let store = Store::open(declaration, tool, &self.run.io);
                Versions::in_store(store, passphrases)
            }
        })
    }
}
