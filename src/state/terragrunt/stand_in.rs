//! The script that Terragrunt runs in Terraform's place, and the scratch directory that both work in.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use crate::config::Environment;

/// Credentials and outputs pass through named pipes, so that they are never on disk.
const SCRIPT: &str = r#"#!/bin/sh
case $1 in
  -version | --version | version) exec "$TFSETTLE_REAL_PROGRAM" "$@" ;;
  init) exit 0 ;;
  output) ;;
  *) exit 1 ;;
esac

pipe=${0%/*}/pipes/$$
mkfifo "$pipe.answer" "$pipe.question" || exit 1
TFSETTLE_ASKED_IN=$(pwd -P) env -0 >"$pipe.question"
cat "$pipe.answer"
rm -f "$pipe.answer"
"#;

/// How long the script may take to write a question that it has announced.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct StandIn {
    /// Removes the directory when it is dropped.
    _scratch: TempDir,
    /// Canonical, as the paths in questions are.
    dir: PathBuf,
}

/// Terragrunt wants the outputs of the configuration in `dir`.
pub struct Question {
    pub dir: PathBuf,
    /// With what Terragrunt has added for that unit, such as the credentials of its role.
    pub env: Environment,
    answer_pipe: PathBuf,
}

impl StandIn {
    pub fn new() -> io::Result<Self> {
        let private = || Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new()
            .prefix("tfsettle-")
            .permissions(private())
            .tempdir()?;

        let stand_in = Self {
            dir: scratch.path().canonicalize()?,
            _scratch: scratch,
        };

        fs::create_dir(stand_in.path("pipes"))?;
        fs::write(stand_in.program(), SCRIPT)?;
        fs::set_permissions(stand_in.program(), private())?;

        Ok(stand_in)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub fn program(&self) -> PathBuf {
        self.path("terraform")
    }

    pub fn download_dir(&self) -> PathBuf {
        self.path("downloads")
    }

    /// `None` if there is none at present.
    pub fn next_question(&self) -> io::Result<Option<Question>> {
        let entries = fs::read_dir(self.path("pipes"))?.flatten();
        let mut pipes = entries.map(|entry| entry.path());
        let is_question = |pipe: &PathBuf| pipe.extension().is_some_and(|end| end == "question");
        let Some(pipe) = pipes.find(is_question) else {
            return Ok(None);
        };

        let listing = read_pipe(&pipe)?;
        fs::remove_file(&pipe)?;

        let listing = String::from_utf8_lossy(&listing);
        let pairs = listing.split('\0').filter_map(|pair| pair.split_once('='));
        let pairs = pairs.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let env = Environment(pairs.collect());

        let dir = env.get("TFSETTLE_ASKED_IN");
        let dir = dir.ok_or_else(|| io::Error::other("`env -0` does not work here"))?;

        Ok(Some(Question {
            dir: dir.into(),
            answer_pipe: pipe.with_extension("answer"),
            env,
        }))
    }
}

impl Question {
    /// Does not wait, since the script may be gone.
    pub fn answer(self, outputs: String) {
        thread::spawn(move || fs::write(self.answer_pipe, outputs));
    }
}

fn read_pipe(pipe: &Path) -> io::Result<Vec<u8>> {
    let pipe = pipe.to_owned();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(fs::read(pipe)));

    receiver.recv_timeout(PATIENCE).map_err(io::Error::other)?
}
