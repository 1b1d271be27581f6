//! The versions that are kept of a state. Each is read when it is asked for, and none is written anywhere.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use walkdir::WalkDir;

use super::input::{Format, Text};
use super::source::opened;
use super::{Input, KeptVersion, Schemas, State, Store};
use crate::model::{Diagnostic, Str, text};

/// Files that were all written within this time were copied, so their times say nothing.
const COPYING_TIME: TimeDelta = TimeDelta::minutes(1);

/// The oldest first.
pub struct Versions<'a> {
    listed: Vec<Version>,
    /// The last is sure to be the present state.
    lists_present: bool,
    store: Option<Store<'a>>,
    passphrases: Vec<Str>,
}

#[derive(Clone)]
pub struct Version {
    pub written: Option<DateTime<Utc>>,
    /// If it is known without reading the version.
    pub serial: Option<u64>,
    place: Place,
}

#[derive(Clone)]
enum Place {
    File(PathBuf),
    Kept(KeptVersion),
}

/// Which state the versions are to be of. A plan tells neither.
#[derive(Clone, Copy)]
pub struct OwnState<'a> {
    pub lineage: Option<&'a str>,
    pub serial: Option<u64>,
}

#[derive(Deserialize)]
struct Heading {
    serial: u64,
    lineage: Option<String>,
}

struct FoundFile {
    heading: Heading,
    version: Version,
}

impl<'a> Versions<'a> {
    pub fn in_store(store: Store<'a>, passphrases: Vec<Str>) -> Result<Self, Diagnostic> {
        let version = |kept: KeptVersion| Version {
            written: kept.written,
            serial: None,
            place: Place::Kept(kept),
        };

        Ok(Self {
            listed: store.versions()?.into_iter().map(version).collect(),
            lists_present: true,
            store: Some(store),
            passphrases,
        })
    }

    /// A local state and the backups that Terraform leaves beside it.
    pub fn beside(state: &Path, own: OwnState, passphrases: Vec<Str>) -> Self {
        let own_name = state.file_name().unwrap_or_default().to_string_lossy();
        let is_backup = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let ending = name.strip_prefix(&*own_name);
            ending.is_some_and(|ending| ending.starts_with('.') && ending.ends_with(".backup"))
        };

        let entries = state.parent().and_then(|dir| fs::read_dir(dir).ok());
        let paths = entries.into_iter().flatten().flatten();
        let mut backups: Vec<FoundFile> = paths
            .map(|entry| entry.path())
            .filter(is_backup)
            .filter_map(|path| FoundFile::read(path).ok())
            .collect();

        backups.retain(|file| own.admits(&file.heading));

        // A backup is written by the run that follows it, so its time is not that of its content.
        for file in &mut backups {
            file.version.written = None;
        }

        let mut versions = Self::of_files(backups, passphrases);
        let own = Version::of_file(state.to_owned(), own.serial);
        versions.listed.push(own);
        versions.lists_present = true;
        versions
    }

    /// The states at any depth of `dir`, whatever their names. What is left out is told in `warnings`.
    pub fn in_directory(
        dir: &Path,
        own: OwnState,
        passphrases: Vec<Str>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let entries = WalkDir::new(dir).follow_links(true).sort_by_file_name();
        let files = entries.into_iter().flatten();

        let mut found = Vec::new();
        let mut unread = Vec::new();
        for entry in files.filter(|entry| entry.file_type().is_file()) {
            match FoundFile::read(entry.path().to_owned()) {
                Ok(file) => found.push(file),
                Err(_) => unread.push(entry.path().display().to_string()),
            }
        }

        if !unread.is_empty() {
            let names = text::some_of(unread.iter());
            let summary = format!("these files are no states with a serial: {names}");
            warnings.push(Diagnostic::warning(summary).help("`terraform state pull` prints one"));
        }

        found.retain(|file| own.admits(&file.heading));
        let Some(first) = found.first() else {
            let summary = format!("{} holds no earlier version of this state", dir.display());
            return Err(Diagnostic::warning(summary)
                .help("a version has the state's own lineage, and no higher serial"));
        };

        let lineage = &first.heading.lineage;
        if found.iter().any(|file| file.heading.lineage != *lineage) {
            let summary = format!(
                "{} holds versions of several states, and a plan does not say which is its own",
                dir.display()
            );
            return Err(Diagnostic::warning(summary).help("pass the state with --state"));
        }

        let mut versions = Self::of_files(found, passphrases);
        if !versions.has_telling_times() {
            for version in &mut versions.listed {
                version.written = None;
            }
        }

        Ok(versions)
    }

    fn of_files(mut found: Vec<FoundFile>, passphrases: Vec<Str>) -> Self {
        found.sort_by_key(|file| (file.heading.serial, file.version.written));
        found.dedup_by_key(|file| file.heading.serial);

        Self {
            listed: found.into_iter().map(|file| file.version).collect(),
            lists_present: false,
            store: None,
            passphrases,
        }
    }

    fn has_telling_times(&self) -> bool {
        let times: Vec<_> = self.listed.iter().filter_map(|one| one.written).collect();
        let span = times.first().zip(times.last());

        times.is_sorted() && span.is_some_and(|(first, last)| *last - *first > COPYING_TIME)
    }

    /// Whether there is more to them than the present state.
    pub fn has_earlier(&self) -> bool {
        self.listed.len() > usize::from(self.lists_present)
    }

    pub fn listed(&self) -> &[Version] {
        &self.listed
    }

    /// `None` if it is no longer kept.
    pub fn read(&self, version: &Version, schemas: &Schemas) -> Result<Option<State>, Diagnostic> {
        let text = match (&version.place, &self.store) {
            (Place::File(path), _) => Input::from(path.clone()).read(Format::State)?,
            (Place::Kept(kept), Some(store)) => match store.read_version(kept)? {
                Some(bytes) => Text::decode(&bytes, "version".into(), Format::State)?,
                None => return Ok(None),
            },
            (Place::Kept(_), None) => return Ok(None),
        };

        let text = opened(text, || self.passphrases.clone(), None)?;
        State::parse(&text, schemas).map(Some)
    }
}

impl OwnState<'_> {
    fn admits(&self, heading: &Heading) -> bool {
        self.lineage
            .is_none_or(|own| Some(own) == heading.lineage.as_deref())
            && self.serial.is_none_or(|own| heading.serial <= own)
    }
}

impl FoundFile {
    /// OpenTofu leaves the serial and the lineage of an encrypted state in the clear.
    fn read(path: PathBuf) -> Result<Self, Diagnostic> {
        let text = Input::from(path.clone()).read(Format::State)?;
        let heading: Heading = text.parse()?;

        let version = Version::of_file(path, Some(heading.serial));
        Ok(Self { heading, version })
    }
}

impl Version {
    fn of_file(path: PathBuf, serial: Option<u64>) -> Self {
        let modified = fs::metadata(&path).and_then(|metadata| metadata.modified());

        Self {
            written: modified.ok().map(DateTime::from),
            serial,
            place: Place::File(path),
        }
    }
}
