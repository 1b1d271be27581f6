//! Finds an installed provider, and checks it against the lock file before anything runs it.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context, SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::config::{CliConfig, Environment, Locked, Workdir};
use crate::live::Failure;

pub struct Package {
    dir: PathBuf,
    pub executable: PathBuf,
    allowed: Vec<String>,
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
fn platform() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    format!(
        "{os}_{}",
        std::env::consts::ARCH
            .replace("x86_64", "amd64")
            .replace("aarch64", "arm64")
    )
}

impl Package {
    pub fn find(locked: &Locked, search_path: &[PathBuf]) -> Option<Self> {
        let prefix = format!("terraform-provider-{}", locked.address.rsplit('/').next()?);
        search_path.iter().find_map(|root| {
            let dir = root
                .join(&locked.address)
                .join(locked.version.to_string())
                .join(platform())
                .canonicalize()
                .ok()?;

            let entries = fs::read_dir(&dir)
                .ok()?
                .flatten()
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));

            let executable = entries
                .map(|entry| entry.path())
                .filter(|path| path.is_file())
                .min()?;

            Some(Self {
                dir,
                executable,
                allowed: locked.hashes.clone(),
            })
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

        if !self.allowed.contains(&hash) {
            return Err(Failure::NotLocked(self.dir.clone().into()));
        }

        Ok(hash)
    }

    /// Go's `h1` directory hash. It is remembered for as long as no file's inode changes.
    fn hash(&self, cache: &Cache) -> io::Result<String> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&self.dir) {
            let path = entry?.into_path();
            let metadata = fs::metadata(&path)?;
            if !metadata.is_dir() {
                let name = path
                    .strip_prefix(&self.dir)
                    .unwrap_or(&path)
                    .to_string_lossy()
                    .into_owned();

                files.push((
                    name,
                    metadata.dev(),
                    metadata.ino(),
                    metadata.len(),
                    metadata.ctime(),
                    metadata.ctime_nsec(),
                ));
            }
        }

        files.sort();
        let key = format!("hash of {:?} {files:?}", self.dir);
        if let Some(known) = cache
            .read(&key)
            .and_then(|bytes| String::from_utf8(bytes).ok())
        {
            return Ok(known);
        }

        let mut listing = String::new();
        for (name, ..) in &files {
            listing += &format!("{}  {name}\n", file_hash(&self.dir.join(name))?);
        }

        let hash = format!(
            "h1:{}",
            BASE64_STANDARD.encode(digest(&SHA256, listing.as_bytes()))
        );

        cache.write(&key, hash.as_bytes());
        Ok(hash)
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
        Some(
            self.0
                .as_ref()?
                .join(hex::encode(digest(&SHA256, key.as_bytes()))),
        )
    }

    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        fs::read(self.path(key)?).ok()
    }

    pub fn write(&self, key: &str, bytes: &[u8]) {
        let Some((dir, path)) = self.0.as_ref().zip(self.path(key)) else {
            return;
        };

        let _ = fs::create_dir_all(dir).and_then(|()| {
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            file.write_all(bytes)?;
            Ok(file.persist(path)?)
        });
    }
}
