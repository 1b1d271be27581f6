//! Paths and files.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use super::encodings::{base64, utf8};
use super::signature::Param::Text;
use super::signature::{Call, Function, function, string};
use crate::config::lang::{EvalError, Evaluated, Host, MAX_ELEMENTS, MAX_TEXT, Type, Val, limit};

const MAX_PATTERN: usize = 1024;

pub const FUNCTIONS: &[Function] = &[
    function("abspath", &[Text], abspath),
    function("basename", &[Text], basename),
    function("dirname", &[Text], |call| {
        string(clean(call.text(0).trim_end_matches(|c| c != '/')))
    }),
    function("file", &[Text], |call| string(utf8(read(call)?)?)),
    function("filebase64", &[Text], |call| base64(read(call)?)),
    function("fileexists", &[Text], fileexists),
    function("fileset", &[Text, Text], fileset),
    function("pathexpand", &[Text], |call| {
        string(expand(call.text(0), call.eval.host)?)
    }),
];

/// Resolves `.` and `..` by the text alone, as Terraform does before it touches a file.
fn clean(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut kept = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if kept.last().is_some_and(|last| *last != "..") => drop(kept.pop()),
            ".." if !root.is_empty() => {}
            _ => kept.push(part),
        }
    }

    if root.is_empty() && kept.is_empty() {
        ".".into()
    } else {
        format!("{root}{}", kept.join("/"))
    }
}

fn expand(path: &str, host: &Host) -> Evaluated<String> {
    let Some(rest) = path.strip_prefix('~') else {
        return Ok(path.to_owned());
    };

    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err("another user's home directory cannot be expanded".into());
    }

    let Some(home) = host.home.as_deref().and_then(Path::to_str) else {
        return Err(EvalError::refusal("the home directory is not known"));
    };

    Ok(clean(&format!("{home}/{rest}")))
}

fn locate(call: &Call) -> Evaluated<PathBuf> {
    let host = call.eval.host;
    let path = expand(call.text(0), host)?;
    let path = host.dir.join(clean(&path));

    Ok(call.eval.module.stand_in(&path).unwrap_or(path))
}

/// Whoever ran Terraform may have had rights that we lack, so only a missing file is the configuration's own error.
fn unreadable(error: io::Error) -> EvalError {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "there is no file at this path".into(),
        kind => EvalError::refusal(format!("the file cannot be read: {kind}")),
    }
}

/// The content of the file that the first argument names.
pub fn read(call: &Call) -> Evaluated<Vec<u8>> {
    let host = call.eval.host;
    let path = locate(call)?;
    let clean_path = path_clean::clean(&path);
    if let Some(text) = host.edited.get(&clean_path) {
        return Ok(text.clone().into_bytes());
    }

    if let Some(tree) = host.tree_of(&clean_path) {
        let bytes = tree.read(&clean_path).map_err(unreadable)?;
        limit(bytes.len(), MAX_TEXT, "bytes")?;
        return Ok(bytes);
    }

    // Opening a pipe would wait for ever, so the kind is checked first.
    let metadata = fs::metadata(&path).map_err(unreadable)?;
    if metadata.is_dir() {
        return Err("the path is a directory".into());
    }

    if !metadata.is_file() {
        return Err(EvalError::refusal("tfsettle reads only regular files"));
    }

    let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
    limit(size, MAX_TEXT, "bytes")?;

    let mut bytes = Vec::new();
    fs::File::open(&path)
        .and_then(|file| file.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;

    limit(bytes.len(), MAX_TEXT, "bytes")?;
    Ok(bytes)
}

fn abspath(call: &Call) -> Evaluated<Val> {
    let joined = Path::new(".").join(&call.eval.host.dir).join(call.text(0));
    let absolute = std::path::absolute(joined).ok();

    match absolute.as_deref().and_then(Path::to_str) {
        Some(path) => string(clean(path)),
        None => Err(EvalError::refusal("the working directory is not known")),
    }
}

fn basename(call: &Call) -> Evaluated<Val> {
    let last = call.text(0).rsplit('/').find(|part| !part.is_empty());
    string(last.unwrap_or(if call.text(0).is_empty() { "." } else { "/" }))
}

fn fileexists(call: &Call) -> Evaluated<Val> {
    let path = locate(call)?;
    let clean_path = path_clean::clean(&path);
    if let Some(tree) = call.eval.host.tree_of(&clean_path) {
        return Ok(tree.read(&clean_path).is_ok().into());
    }

    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(true.into()),
        Ok(_) => Err("the path is not a regular file".into()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(error)),
    }
}

fn fileset(call: &Call) -> Evaluated<Val> {
    const SPECIAL: [char; 4] = ['*', '?', '[', '{'];
    limit(call.text(1).len(), MAX_PATTERN, "bytes of pattern")?;
    let base = clean(call.text(0));
    let whole = clean(&format!("{base}/{}", call.text(1)));
    if base.contains(SPECIAL) || whole.contains('\\') || call.text(1).matches('{').count() > 16 {
        return Ok(Val::unknown(
            "fileset() was given wildcards in its directory, an escape, or too many alternatives",
        ));
    }

    // The walk starts at the last directory that the pattern names in full.
    let first_special = whole.find(SPECIAL).unwrap_or(whole.len());
    let fixed = whole[..first_special].trim_end_matches(|c| c != '/');
    let pattern = &whole[fixed.len()..];
    let glob = compile_glob(pattern, call.eval.host)?;

    let root = call.eval.host.dir.join(clean(fixed));
    if call.eval.host.tree_of(&path_clean::clean(&root)).is_some() {
        return Ok(Val::unknown("fileset() looks only at the disk"));
    }

    let depth = if pattern.contains("**") {
        usize::MAX
    } else {
        pattern.matches('/').count() + 1
    };
    let walk = WalkDir::new(&root)
        .follow_links(true)
        .min_depth(1)
        .max_depth(depth);

    let mut names = Vec::new();
    for (seen, entry) in walk.into_iter().enumerate() {
        limit(seen, MAX_ELEMENTS, "directory entries")?;
        let entry = match entry.map_err(|error| unreadable(error.into())) {
            Err(error) if error.catchable => continue,
            entry => entry?,
        };
        if !entry.file_type().is_file() {
            continue;
        }

        let Ok(name) = entry.path().strip_prefix(&root) else {
            continue;
        };
        let text = name.to_string_lossy();

        // The crate's `?` and classes match one byte, and Terraform's one character.
        if !text.is_ascii() && pattern.contains(['?', '[']) {
            return Ok(Val::unknown(
                "fileset() would match ? or [ ] against a name that is not ASCII",
            ));
        }

        if glob.is_match(name) {
            names.push(Val::string(relative(&base, &format!("{fixed}{text}"))));
        }
    }

    Ok(Val::set(Type::String, names))
}

fn compile_glob(pattern: &str, host: &Host) -> Evaluated<GlobMatcher> {
    // Only OpenTofu reads `[!` as a negation. No name holds a NUL, so one in front keeps the `!` a member.
    let pattern = pattern.replace("[!", if host.tofu { "[!" } else { "[\0!" });

    let glob = GlobBuilder::new(&pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .build()
        .map_err(|_| "the pattern is not valid")?;
    Ok(glob.compile_matcher())
}

/// The way from one clean path to another.
fn relative(base: &str, path: &str) -> String {
    let base: Vec<&str> = base
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();

    let path: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let shared = base.iter().zip(&path).take_while(|(a, b)| a == b).count();
    "../".repeat(base.len() - shared) + &path[shared..].join("/")
}
