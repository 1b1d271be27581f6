//! Finds an installed provider, and checks it against the lock file before anything runs it.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context, SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use semver::Version;

use crate::config::{CliConfig, Environment, Locked, Workdir};
use crate::live::Failure;

/// A file's name, then what shows a change to it. Its debug form is part of a cache key.
type FileStamp = (String, u64, u64, u64, i64, i64);

#[derive(Clone)]
pub struct Package {
    dir: PathBuf,
    /// What is hashed: `dir`, or only the executable.
    contents: PathBuf,
    pub executable: PathBuf,
    /// `None` for a release that the user has named, of which the lock file knows nothing.
    allowed: Option<Vec<String>>,
}

/// The directories that may hold unpacked providers, the working directory's own first.
pub fn search_path(workdir: &Workdir, env: &Environment) -> Vec<PathBuf> {
    let own = [
        workdir.data_dir.join("providers"),
        workdir.root.join("terraform.d/plugins"),
    ];

    own.into_iter()
        .chain(CliConfig::read(env).provider_dirs())
        .collect()
}

pub fn is_installed(locked: &Locked, workdir: &Workdir, env: &Environment) -> bool {
    Package::find(locked, &search_path(workdir, env)).is_some()
}

/// `linux_amd64`, in Go's words.
pub fn platform() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    let arch = std::env::consts::ARCH
        .replace("x86_64", "amd64")
        .replace("aarch64", "arm64");

    format!("{os}_{arch}")
}

fn first_file_named(dir: &Path, prefix: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(dir).ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .filter(|path| path.is_file())
        .min()
}

impl Package {
    pub fn find(locked: &Locked, search_path: &[PathBuf]) -> Option<Self> {
        Some(Self {
            allowed: Some(locked.hashes.clone()),
            ..Self::unlocked(&locked.address, &locked.version, search_path)?
        })
    }

    /// One that runs whatever its hash is.
    pub fn unlocked(address: &str, version: &Version, search_path: &[PathBuf]) -> Option<Self> {
        search_path
            .iter()
            .find_map(|root| Self::under(root, address, version))
    }

    /// It runs whatever its hash is. The files beside it may be anything, so they are no part of it.
    pub fn of_executable(executable: PathBuf) -> Self {
        Self {
            dir: executable.parent().unwrap_or(&executable).to_owned(),
            contents: executable.clone(),
            executable,
            allowed: None,
        }
    }

    fn under(root: &Path, address: &str, version: &Version) -> Option<Self> {
        let dir = root
            .join(address)
            .join(version.to_string())
            .join(platform())
            .canonicalize()
            .ok()?;

        let type_name = address.rsplit('/').next()?;
        let executable = first_file_named(&dir, &format!("terraform-provider-{type_name}"))?;

        Some(Self {
            contents: dir.clone(),
            dir,
            executable,
            allowed: None,
        })
    }

    /// The package's hash, if the lock file allows it.
    pub fn verify(&self, cache: &Cache) -> Result<String, Failure> {
        let hash = self.hash(cache).map_err(|error| {
            format!(
                "cannot read the provider in {}: {error}",
                self.dir.display()
            )
        })?;

        if let Some(allowed) = &self.allowed
            && !allowed.contains(&hash)
        {
            return Err(Failure::NotLocked(self.dir.clone().into()));
        }

        Ok(hash)
    }

    /// Go's `h1` directory hash. It is remembered for as long as no file's inode changes.
    fn hash(&self, cache: &Cache) -> io::Result<String> {
        let files = self.files()?;
        let key = format!("hash of {:?} {files:?}", self.dir);
        if let Some(bytes) = cache.read(&key)
            && let Ok(known) = String::from_utf8(bytes)
        {
            return Ok(known);
        }

        let mut listing = String::new();
        for (name, ..) in &files {
            listing += &format!("{}  {name}\n", file_hash(&self.dir.join(name))?);
        }
        let sum = digest(&SHA256, listing.as_bytes());
        let hash = format!("h1:{}", BASE64_STANDARD.encode(sum));

        cache.write(&key, hash.as_bytes());
        Ok(hash)
    }

    /// In the order of their names.
    fn files(&self) -> io::Result<Vec<FileStamp>> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&self.contents) {
            let path = entry?.into_path();
            let metadata = fs::metadata(&path)?;
            if metadata.is_dir() {
                continue;
            }

            let name = path.strip_prefix(&self.dir).unwrap_or(&path);
            files.push((
                name.to_string_lossy().into_owned(),
                metadata.dev(),
                metadata.ino(),
                metadata.len(),
                metadata.ctime(),
                metadata.ctime_nsec(),
            ));
        }

        files.sort();
        Ok(files)
    }
}

fn file_hash(path: &Path) -> io::Result<String> {
    let mut file = fs::File::open(path)?;
    let mut context = Context::new(&SHA256);
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(context.finish())),
            length => context.update(&buffer[..length]),
        }
    }
}

/// Hashes and schemas, which hold nothing of the user's. Without a usable directory they are worked out each time.
pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn of_user() -> Self {
        Self(dirs::cache_dir().map(|dir| dir.join("tfsettle/providers-1")))
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let dir = self.0.as_ref()?;
        let name = hex::encode(digest(&SHA256, key.as_bytes()));
        Some(dir.join(name))
    }

    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        fs::read(self.path(key)?).ok()
    }

    pub fn write(&self, key: &str, bytes: &[u8]) {
        if let Some(dir) = &self.0
            && let Some(path) = self.path(key)
        {
            let _ = write_atomically(dir, &path, bytes);
        }
    }
}

fn write_atomically(dir: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(dir)?;

    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
