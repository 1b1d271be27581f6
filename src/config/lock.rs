//! `.terraform.lock.hcl`: the version and the hashes of each provider.

use std::collections::BTreeMap;
use std::path::Path;

use semver::Version;

use super::files::{Files, Role};
use super::syntax::{Block, Expr};
use crate::model::{Diagnostic, ProviderSource};

#[derive(Clone, Debug, Default)]
pub struct LockFile {
    pub providers: BTreeMap<ProviderSource, Locked>,
    /// Whether OpenTofu wrote it. `None` when it names no provider of either default registry.
    pub by_tofu: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Locked {
    /// With its host.
    pub address: String,
    pub version: Version,
    pub hashes: Vec<String>,
}

impl LockFile {
    pub const NAME: &str = ".terraform.lock.hcl";

    /// A directory without one has an empty lock file.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        if !root.join(Self::NAME).exists() {
            return Ok(Self::default());
        }

        Self::among(&mut Files::new(root))
    }

    pub(super) fn among(files: &mut Files) -> Result<Self, Diagnostic> {
        let body = files.parse(Path::new(Self::NAME), Role::Module, false)?;

        let mut lock = Self::default();
        for block in body.blocks_of("provider") {
            let locked = Locked::read(block)?;

            lock.by_tofu = match locked.address.split('/').next() {
                Some("registry.opentofu.org") => Some(true),
                Some("registry.terraform.io") => lock.by_tofu.or(Some(false)),
                _ => lock.by_tofu,
            };

            let source = ProviderSource::new(&locked.address);
            lock.providers.insert(source, locked);
        }

        Ok(lock)
    }
}

impl Locked {
    fn read(block: &Block) -> Result<Self, Diagnostic> {
        let version = block.body.text("version");
        let version = version.and_then(|version| Version::parse(version).ok());
        let (Some(address), Some(version)) = (block.labels.first(), version) else {
            let error = block.span.error("this provider has no valid version");
            return Err(error.help("run `terraform init`"));
        };

        let hashes = block.body.list("hashes").iter().filter_map(Expr::as_text);
        Ok(Self {
            address: address.to_string(),
            version,
            hashes: hashes.map(ToString::to_string).collect(),
        })
    }
}
