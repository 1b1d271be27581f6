//! Finds a release of a provider other than the locked one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use semver::Version;
use tempfile::TempDir;

use super::package::{Package, platform, search_path};
use super::release_spec::{ReleaseSpec, Wanted};
use crate::config::{LockFile, Locked};
use crate::model::text::join;
use crate::model::{Diagnostic, ProviderSource};
use crate::state::Tool;

const EXECUTABLE_PREFIX: &str = "terraform-provider-";

#[derive(Clone)]
pub struct Release {
    pub source: ProviderSource,
    /// `None` for an executable whose name does not tell.
    pub version: Option<Version>,
    pub locked_version: Version,
    pub(super) package: Package,
    /// Where it was fetched to. The directory is deleted with the last copy of this.
    _scratch: Option<Arc<TempDir>>,
}

/// One root module's search.
pub struct ReleaseFinder<'a> {
    pub lock: &'a LockFile,
    pub tool: Tool<'a>,
    /// Terraform may be run to fetch a version that is not installed.
    pub may_fetch: bool,
}

impl Release {
    fn new(locked: &Locked, version: Option<Version>, package: Package) -> Self {
        Self {
            source: ProviderSource::new(&locked.address),
            version,
            locked_version: locked.version.clone(),
            package,
            _scratch: None,
        }
    }

    pub fn executable(&self) -> &Path {
        &self.package.executable
    }
}

impl ReleaseFinder<'_> {
    pub fn find(&self, spec: &ReleaseSpec) -> Result<Release, Diagnostic> {
        if self.lock.providers.is_empty() {
            let error = Diagnostic::error(format!("{} names no provider", LockFile::NAME));
            return Err(error.help(self.init_advice()));
        }

        let named = spec.name.as_deref().map(|name| self.named(name));
        let named = named.transpose()?;

        match (&spec.wanted, named) {
            (Wanted::Path(path), _) => self.at_path(path, named),
            (Wanted::Version(version), Some(locked)) => self.of_version(locked, version),
            (Wanted::Version(version), None) => self.of_version(self.meant(version)?, version),
        }
    }

    fn init_advice(&self) -> String {
        format!("run `{} init`", self.tool.name())
    }

    fn search_path(&self) -> Vec<PathBuf> {
        search_path(self.tool.workdir, self.tool.env)
    }

    fn locked_names(&self) -> String {
        join(self.lock.providers.keys(), ", ")
    }

    fn named(&self, name: &str) -> Result<&Locked, Diagnostic> {
        let is_named = |source: &ProviderSource| {
            if name.contains('/') {
                *source == ProviderSource::new(name)
            } else {
                source.type_name() == name
            }
        };

        let providers = self.lock.providers.iter();
        let matching: Vec<_> = providers.filter(|(source, _)| is_named(source)).collect();

        let summary = match matching[..] {
            [(_, locked)] => return Ok(locked),
            [] => format!("the lock file has no provider called {name}"),
            _ => format!("the lock file has several providers called {name}"),
        };

        let help = format!("put one of these before a `=`: {}", self.locked_names());
        Err(Diagnostic::error(summary).help(help))
    }

    /// The only provider that is locked, or else the only one that has `version` installed beside the locked one.
    fn meant(&self, version: &Version) -> Result<&Locked, Diagnostic> {
        let search_path = self.search_path();
        let mut candidates: Vec<&Locked> = self.lock.providers.values().collect();
        if candidates.len() > 1 {
            candidates.retain(|locked| {
                locked.version != *version
                    && Package::unlocked(&locked.address, version, &search_path).is_some()
            });
        }

        if let [locked] = candidates[..] {
            return Ok(locked);
        }

        let summary = format!("it is not clear which provider {version} is a version of");
        let help = format!(
            "write NAME={version}, with one of these: {}",
            self.locked_names()
        );

        Err(Diagnostic::error(summary).help(help))
    }

    /// A release is compared with the locked one, so that has to run too.
    fn check_installed(&self, locked: &Locked) -> Result<(), Diagnostic> {
        if Package::find(locked, &self.search_path()).is_some() {
            return Ok(());
        }

        let source = ProviderSource::new(&locked.address);
        let summary = format!(
            "the locked release, {source} {}, is not installed",
            locked.version
        );

        Err(Diagnostic::error(summary).help(self.init_advice()))
    }

    fn of_version(&self, locked: &Locked, version: &Version) -> Result<Release, Diagnostic> {
        let source = ProviderSource::new(&locked.address);
        if locked.version == *version {
            let summary = format!("{source} {version} is the locked release");
            return Err(Diagnostic::error(summary).help("name another version"));
        }

        self.check_installed(locked)?;

        let search_path = self.search_path();
        if let Some(package) = Package::unlocked(&locked.address, version, &search_path) {
            return Ok(Release::new(locked, Some(version.clone()), package));
        }

        if self.may_fetch {
            return self.fetched(locked, version).map_err(|problem| {
                Diagnostic::error(format!("cannot fetch {source} {version}: {problem}"))
                    .help("check that the version exists, and that its registry or mirror answers")
            });
        }

        let places = join(search_path.iter().map(|dir| dir.display()), ", ");
        let summary = format!("{source} {version} is not unpacked in any of these: {places}");
        let help = format!(
            "add --fetch-provider to have {} fetch it, or give the path of its executable",
            self.tool.name()
        );

        Err(Diagnostic::error(summary).help(help))
    }

    fn fetched(&self, locked: &Locked, version: &Version) -> Result<Release, String> {
        let scratch = tempfile::tempdir()
            .map_err(|error| format!("no temporary directory can be made: {error}"))?;

        let providers = self
            .tool
            .install_provider(&locked.address, version, scratch.path())?;

        let package = Package::unlocked(&locked.address, version, &[providers])
            .ok_or_else(|| format!("no executable for {} was installed", platform()))?;

        Ok(Release {
            _scratch: Some(Arc::new(scratch)),
            ..Release::new(locked, Some(version.clone()), package)
        })
    }

    fn at_path(&self, path: &Path, named: Option<&Locked>) -> Result<Release, Diagnostic> {
        let unreadable = |error: std::io::Error| {
            Diagnostic::error(format!("cannot open {}: {error}", path.display())).help(
                "--try-provider takes a path, or a whole version such as 1.2.0, after an optional NAME=",
            )
        };

        let executable = if fs::metadata(path).map_err(unreadable)?.is_dir() {
            executable_in(path, named)?
        } else {
            path.to_owned()
        };

        let (type_name, version) = name_parts(&executable).unzip();
        let locked = match (named, type_name) {
            (Some(locked), _) => locked,
            (None, Some(type_name)) => self.named(type_name)?,
            (None, None) => {
                let summary = format!("the name of {} tells no provider", path.display());
                let help = format!("put one of these before a `=`: {}", self.locked_names());
                return Err(Diagnostic::error(summary).help(help));
            }
        };

        self.check_installed(locked)?;

        // A provider is started in the root module, from where a relative path would lead elsewhere.
        let absolute = std::path::absolute(&executable).map_err(unreadable)?;
        let package = Package::of_executable(absolute);
        Ok(Release::new(locked, version.flatten(), package))
    }
}

/// The one provider in `dir`, or in its folder for this platform.
fn executable_in(dir: &Path, named: Option<&Locked>) -> Result<PathBuf, Diagnostic> {
    let source = named.map(|locked| ProviderSource::new(&locked.address));
    let wanted_type = source.as_ref().map(ProviderSource::type_name);
    let is_wanted = |file: &PathBuf| {
        name_parts(file)
            .is_some_and(|(type_name, _)| wanted_type.is_none_or(|wanted| wanted == type_name))
    };

    let listings = [dir.to_owned(), dir.join(platform())].map(fs::read_dir);
    let entries = listings.into_iter().flatten().flatten().flatten();
    let files = entries.map(|entry| entry.path());
    let found: Vec<PathBuf> = files
        .filter(|file| file.is_file() && is_wanted(file))
        .collect();

    let how_many = match &found[..] {
        [only] => return Ok(only.clone()),
        [] => "no",
        _ => "more than one",
    };

    let summary = format!(
        "{} holds {how_many} file called {EXECUTABLE_PREFIX}{}",
        dir.display(),
        wanted_type.unwrap_or("NAME")
    );

    Err(Diagnostic::error(summary).help("give the path of the executable itself"))
}

/// The type and the version in a name such as `terraform-provider-google_v7.33.0_x5`.
fn name_parts(executable: &Path) -> Option<(&str, Option<Version>)> {
    let name = executable.file_name()?.to_str()?;
    let mut parts = name.strip_prefix(EXECUTABLE_PREFIX)?.split('_');

    let type_name = parts.next()?;
    let version = parts.next().and_then(|part| part.strip_prefix('v'));
    let version = version.and_then(|text| Version::parse(text).ok());

    Some((type_name, version))
}
