//! Files in the working directory.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;

use super::{Backend, Failure, Opened, workspaces_among};
use crate::config::bounded;
use crate::system::Settings;

/// How often to look again, a tenth of a second apart, at a file that Terraform is writing.
const RETRIES: usize = 20;

struct Local {
    root: PathBuf,
    default: PathBuf,
    others: PathBuf,
}

pub fn open(settings: Settings) -> Opened {
    let default = settings.text(&["path"])?;
    let others = settings.text(&["workspace_dir"])?;

    Ok(Box::new(Local {
        root: settings.dir.to_owned(),
        default: default.as_deref().unwrap_or("terraform.tfstate").into(),
        others: others.as_deref().unwrap_or("terraform.tfstate.d").into(),
    }))
}

impl Local {
    fn path(&self, workspace: &str) -> PathBuf {
        if workspace == "default" {
            self.default.clone()
        } else {
            self.others.join(workspace).join("terraform.tfstate")
        }
    }
}

#[async_trait]
impl Backend for Local {
    fn place(&self, workspace: &str) -> String {
        self.path(workspace).display().to_string()
    }

    /// Terraform empties the file and writes it anew, while its lock file lies beside it.
    async fn read(&self, workspace: &str) -> Result<Option<Vec<u8>>, Failure> {
        let path = self.root.join(self.path(workspace));
        let name = path.file_name().unwrap_or_default().display();
        let lock = path.with_file_name(format!(".{name}.lock.info"));

        let is_whole =
            |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
        for _ in 0..RETRIES {
            match bounded::read(&path, super::MAX_STATE) {
                Ok(bytes) if lock.exists() && !is_whole(&bytes) => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                Ok(bytes) => return Ok(Some(bytes)),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                Err(error) => return Err(format!("{}: {error}", self.place(workspace)).into()),
            }
        }

        Err(format!(
            "Terraform is writing {}; try again when it has finished",
            self.place(workspace)
        )
        .into())
    }

    async fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let entries = std::fs::read_dir(self.root.join(&self.others))
            .into_iter()
            .flatten()
            .flatten();

        let names = entries
            .filter(|entry| entry.path().is_dir())
            .map(|dir| dir.file_name().to_string_lossy().into_owned());

        Ok(workspaces_among(names, "", ""))
    }
}
