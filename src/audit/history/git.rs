//! Earlier versions of the configuration's files.
//!
//! Only `rev-list` and `cat-file` are run. Neither looks at the working tree, so no hook or filter of the repository runs.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::config::{Environment, bounded};
use crate::model::Str;

pub struct Revision {
    pub commit: Str,
    /// Those that differ from the working tree's. One that the commit lacks is left as it is now.
    pub files: Vec<(PathBuf, String)>,
}

fn git(dir: &Path, env: &Environment, arguments: &[&str], input: String) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .args([
            "--literal-pathspecs",
            "-c",
            "protocol.allow=never",
            "-c",
            "core.fsmonitor=false",
        ])
        .args(arguments);

    command
        .current_dir(dir)
        .env_clear()
        .envs(&env.0)
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "");

    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let mut stdin = child.stdin.take()?;
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().ok()?;
    output.status.success().then_some(output.stdout)
}

/// Of the last `count` commits that touched `files`, the latest first. None outside a repository, or without git.
pub fn revisions(dir: &Path, files: &[PathBuf], count: usize, env: &Environment) -> Vec<Revision> {
    let Some(top) = dir.ancestors().find(|dir| dir.join(".git").exists()) else {
        return Vec::new();
    };

    let is_inside = |path: &&PathBuf| path_clean::clean(dir.join(path)).starts_with(top);
    let names: Vec<&str> = files
        .iter()
        .filter(is_inside)
        .filter(|path| path.is_relative())
        .filter_map(|path| path.to_str())
        .filter(|name| !name.contains('\n'))
        .collect();
    read(dir, &names, count, env).unwrap_or_default()
}

fn read(dir: &Path, names: &[&str], count: usize, env: &Environment) -> Option<Vec<Revision>> {
    let limit = format!("--max-count={count}");
    let mut arguments = vec!["rev-list", "--first-parent", &limit, "HEAD", "--"];
    arguments.extend(names);

    let listing = git(dir, env, &arguments, String::new())?;
    let commits: Vec<String> = listing.lines().map_while(Result::ok).collect();

    let mut requests = String::new();
    for commit in &commits {
        for name in names {
            requests += &format!("{commit}:./{name}\n");
        }
    }
    let answers = git(dir, env, &["cat-file", "--batch"], requests)?;

    let current: Vec<Option<String>> = names
        .iter()
        .map(|name| bounded::read_text(dir.join(name)).ok())
        .collect();

    let mut unread = &answers[..];
    let mut revisions = Vec::new();
    for commit in commits {
        let mut files = Vec::new();
        for (name, current) in names.iter().zip(&current) {
            if let Some(bytes) = next_blob(&mut unread).ok()?
                && let Ok(text) = String::from_utf8(bytes)
                && current.as_ref() != Some(&text)
            {
                files.push((PathBuf::from(name), text));
            }
        }

        if !files.is_empty() {
            let commit = commit.get(..8).unwrap_or(&commit).into();
            revisions.push(Revision { commit, files });
        }
    }

    Some(revisions)
}

/// Each answer is `ID blob SIZE`, the bytes and a line end; or one line that ends in `missing`.
fn next_blob(answers: &mut &[u8]) -> io::Result<Option<Vec<u8>>> {
    let mut heading = String::new();
    answers.read_line(&mut heading)?;

    let last_word = heading.trim_end().rsplit(' ').next().unwrap_or_default();
    let Ok(size) = last_word.parse::<usize>() else {
        return Ok(None);
    };

    let mut bytes = vec![0; size + 1];
    answers.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(Some(bytes))
}
