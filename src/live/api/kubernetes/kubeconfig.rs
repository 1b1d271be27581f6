//! Reads kubeconfig files, and merges them as Kubernetes' own client does.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::config::{bounded, read_yaml};
use crate::model::Value;

/// Of several files that define a name, the first wins.
pub struct Kubeconfig(Vec<Entry>);

/// A file, or a cluster, user or context in one. The default has no members.
#[derive(Clone, Default)]
pub struct Entry {
    pub members: Value,
    /// What its relative paths start from.
    pub dir: PathBuf,
}

impl Kubeconfig {
    /// Among several paths, one without a file is passed over.
    pub fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let mut files = Vec::new();
        for path in paths {
            let text = match bounded::read_text(path) {
                Ok(text) => text,
                Err(error) if error.kind() == ErrorKind::NotFound && paths.len() > 1 => continue,
                Err(error) => return Err(format!("cannot read a kubeconfig: {}", error.kind())),
            };

            files.push(Entry {
                members: parse(&text).ok_or("a kubeconfig is not YAML")?,
                dir: path.parent().map(Path::to_owned).unwrap_or_default(),
            });
        }

        Ok(Self(files))
    }

    pub fn current_context(&self) -> Option<String> {
        self.0.iter().find_map(|file| file.text("current-context"))
    }

    /// `kind` is `cluster`, `user` or `context`. Without a name, the entry is empty.
    pub fn entry(&self, kind: &str, name: Option<String>) -> Result<Entry, String> {
        let Some(name) = name else {
            return Ok(Entry::default());
        };

        let in_file = |file: &Entry| {
            let all = file.members.get(&format!("{kind}s"))?.items();
            let named = all.iter().find(|entry| {
                let own_name = entry.get("name").and_then(Value::scalar_text);
                own_name.as_deref() == Some(&name)
            })?;

            Some(Entry {
                members: named.get(kind).cloned().unwrap_or_default(),
                dir: file.dir.clone(),
            })
        };

        let found = self.0.iter().find_map(in_file);
        found.ok_or_else(|| format!("the kubeconfig lacks the {kind} that is asked for"))
    }
}

fn parse(text: &str) -> Option<Value> {
    if text.trim().is_empty() {
        return Some(Value::Null);
    }

    serde_json::from_str(text).ok().or_else(|| read_yaml(text))
}

impl Entry {
    /// `None` if it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.members.get(name).filter(|value| !value.is_blank())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.get(name)?.scalar_text()?.to_string())
    }

    /// The bytes of the file that the member `name` names.
    pub fn file(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(path) = self.text(name) else {
            return Ok(None);
        };

        let bytes = bounded::read(self.dir.join(path), bounded::MAX_FILE)
            .map_err(|error| format!("cannot read the kubeconfig's {name}: {}", error.kind()))?;
        Ok(Some(bytes))
    }

    /// What `NAME-data` holds in Base64, or else the file that `NAME` names.
    pub fn data_or_file(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(encoded) = self.text(&format!("{name}-data")) else {
            return self.file(name);
        };

        let bytes = BASE64_STANDARD
            .decode(encoded.replace(['\r', '\n'], ""))
            .map_err(|_| format!("the kubeconfig's {name}-data is not Base64"))?;
        Ok(Some(bytes))
    }
}
