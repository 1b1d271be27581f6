//! Earlier versions of the configuration's files.
//!
//! Only `rev-list` and `cat-file` are run. Neither looks at the working tree, so no hook or filter of the repository runs.

use std::io::{BufRead, Read, Write};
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
    child
        .wait_with_output()
        .ok()
        .filter(|output| output.status.success())
        .map(|output| output.stdout)
}

/// Of the last `count` commits that touched `files`, the latest first. None outside a repository, or without git.
pub fn revisions(dir: &Path, files: &[PathBuf], count: usize, env: &Environment) -> Vec<Revision> {
    let Some(top) = dir.ancestors().find(|dir| dir.join(".git").exists()) else {
        return Vec::new();
    };

    let is_inside = |path: &&PathBuf| path_clean::clean(dir.join(path)).starts_with(top);
    let names = files
        .iter()
        .filter(is_inside)
        .filter(|path| path.is_relative())
        .filter_map(|path| path.to_str());

    let names: Vec<&str> = names.filter(|name| !name.contains('\n')).collect();
    read(dir, &names, count, env).unwrap_or_default()
}

fn read(dir: &Path, names: &[&str], count: usize, env: &Environment) -> Option<Vec<Revision>> {
    let limit = format!("--max-count={count}");
    let listing = git(
        dir,
        env,
        &[&["rev-list", "--first-parent", &limit, "HEAD", "--"], names].concat(),
        String::new(),
    )?;

    let commits: Vec<String> = listing.lines().map_while(Result::ok).collect();
    let wanted = commits
        .iter()
        .flat_map(|commit| names.iter().map(move |name| format!("{commit}:./{name}\n")));

    let contents = git(dir, env, &["cat-file", "--batch"], wanted.collect())?;
    let current: Vec<_> = names
        .iter()
        .map(|name| {
            bounded::read_text(dir.join(name))
                .ok()
                .map(String::into_bytes)
        })
        .collect();

    let mut rest = &contents[..];
    let mut revisions = Vec::new();
    for commit in commits {
        let mut files = Vec::new();
        for (name, current) in names.iter().zip(&current) {
            // Each answer is `ID blob SIZE`, the bytes and a line end; or one line that ends in `missing`.
            let mut heading = String::new();
            rest.read_line(&mut heading).ok()?;
            let Some(size) = heading
                .trim_end()
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse::<usize>().ok())
            else {
                continue;
            };

            let mut bytes = vec![0; size + 1];
            rest.read_exact(&mut bytes).ok()?;
            bytes.pop();
            if current.as_ref() != Some(&bytes) {
                files.extend(
                    String::from_utf8(bytes)
                        .ok()
                        .map(|text| (PathBuf::from(name), text)),
                );
            }
        }

        revisions.extend((!files.is_empty()).then(|| Revision {
            commit: commit.get(..8).unwrap_or(&commit).into(),
            files,
        }));
    }

    Some(revisions)
}
