//! Unified diffs with no secret in them, on changed and context lines alike.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use similar::{Algorithm, ChangeTag};

use super::patch::{self, FileChange, Patch};
use crate::config::syntax::scan::{Class, scan_code};
use crate::config::syntax::{Body, Expr, ExprKind, Source};
use crate::diagnose::{Secrets, is_secret_name};
use crate::model::{Str, text};

const CONTEXT_LINES: usize = 3;

/// The start of `name = value`, to find one that is commented out.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z0-9_-]+)"? *[=:] *"#).expect("a valid pattern"));

/// A name or a number, and the sign that makes it a key.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w[\w-]*)( *[:=])?").expect("a valid pattern"));

/// Whole lines, and what takes their place.
#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Splice {
    pub file: String,
    pub line: usize,
    /// The first place that stays. Columns count characters from 1.
    pub end_line: usize,
    pub end_column: usize,
    pub text: String,
}

pub struct Redactor<'a> {
    pub secrets: &'a Secrets,
    /// Sensitive variables and marked attributes. Their literals are hidden even where another value wins.
    pub names: HashSet<Str>,
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

impl Redactor<'_> {
    pub fn diff(&self, patch: &Patch) -> String {
        self.diff_from(patch, Path::new(""))
    }

    /// With the paths that the files have if the audited directory is `dir`.
    pub fn diff_from(&self, patch: &Patch, dir: &Path) -> String {
        patch
            .files
            .iter()
            .map(|file| self.file_diff(file, dir))
            .collect()
    }

    /// `None` if they would hold a secret.
    pub fn splices(&self, patch: &Patch) -> Option<Vec<Splice>> {
        let mut splices = Vec::new();
        for FileChange { before, after } in &patch.files {
            let masked = self.masked(after, self.is_secret_file(before));
            let [old, new, shown] = [
                &before.text,
                &after.text,
                masked.trim_start_matches('\u{feff}'),
            ]
            .map(lines);
            for op in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
                let (tag, removed, added) = op.as_tag_tuple();
                if tag == similar::DiffTag::Equal {
                    continue;
                }
                let text = new[added.clone()].concat();
                (text == shown.get(added)?.concat() && text == self.secrets.scrub(&text))
                    .then_some(())?;
                let unended = old[..removed.end]
                    .last()
                    .filter(|last| !last.ends_with('\n'));
                let (end_line, end_column) = unended.map_or((removed.end + 1, 1), |last| {
                    (removed.end, last.chars().count() + 1)
                });
                let file = before.path.to_string_lossy().into_owned();
                splices.push(Splice {
                    file,
                    line: removed.start + 1,
                    end_line,
                    end_column,
                    text,
                });
            }
        }
        Some(splices)
    }

    /// A file that a function reads may be a secret as a whole.
    fn is_secret_file(&self, source: &Source) -> bool {
        source.is_json() && self.secrets.is_copy(&source.text)
    }

    fn file_diff(&self, FileChange { before, after }: &FileChange, dir: &Path) -> String {
        let path = path_clean::clean(dir.join(&before.path));
        let path = path.to_string_lossy();
        let mut out = format!("--- a/{0}\n+++ b/{0}\n", text::printable(&path));
        let is_secret = self.is_secret_file(before);
        let (shown_old, shown_new) = (
            self.masked(before, is_secret),
            self.masked(after, is_secret),
        );
        let [old, new, shown_old, shown_new] =
            [&before.text, &after.text, &shown_old, &shown_new].map(|text| lines(text));
        for hunk in similar::group_diff_ops(
            similar::capture_diff_slices(Algorithm::Myers, &old, &new),
            CONTEXT_LINES,
        ) {
            out += &format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&hunk));
            for change in hunk
                .iter()
                .flat_map(|op| op.iter_changes(&shown_old, &shown_new))
            {
                let sign = match change.tag() {
                    ChangeTag::Equal => ' ',
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                };
                let content = change.value().trim_end_matches(['\r', '\n']);
                let end = Some(&change.value()[content.len()..]).filter(|end| end.ends_with('\n'));
                let content = text::join(
                    self.secrets.scrub(content).split('\t').map(text::printable),
                    "\t",
                );
                out += &format!(
                    "{sign}{content}{}",
                    end.unwrap_or("\n\\ No newline at end of file\n")
                );
            }
        }
        out
    }

    /// The file with its secret literals replaced, line for line.
    fn masked(&self, source: &Arc<Source>, is_secret: bool) -> String {
        let mut ranges = Vec::new();
        match patch::parse(source) {
            Some(body) if is_secret => ranges.extend(
                body.attributes
                    .iter()
                    .map(|member| member.value.span.range.clone()),
            ),
            Some(body) => self.search(&body, false, &mut ranges),
            None => ranges.push(0..source.text.len()),
        }
        let classes = scan_code(&source.text).classes;
        let mut hidden = vec![false; source.text.len()];
        ranges
            .into_iter()
            .filter_map(|range| Some(range).filter(|range| range.end <= classes.len()))
            .for_each(|range| hidden[range].fill(true));
        let commented = ASSIGNMENT.captures_iter(&source.text).filter(|found| {
            classes[found.get_match().start()] == Class::Comment && self.is_secret(&found[1])
        });
        for found in commented {
            let value = found.get_match().end();
            let length = source.text[value..].lines().next().map_or(0, str::len);
            hidden[value..value + length].fill(true);
        }
        // A bare key is as much a part of the secret as a quoted one, and a digit in a name is no number.
        let mut is_bare = vec![false; source.text.len()];
        for word in WORD.captures_iter(&source.text) {
            let is_number = word[1].starts_with(|c: char| c.is_ascii_digit());
            word.get(1)
                .filter(|_| is_number || word.get(2).is_some())
                .into_iter()
                .for_each(|name| is_bare[name.range()].fill(true));
        }
        let (mut out, mut in_secret) = (String::new(), false);
        for (at, c) in source.text.char_indices() {
            let is_literal = matches!(classes[at], Class::Text | Class::Comment) || is_bare[at];
            let is_secret = hidden[at] && is_literal && c != '\n' && c != '\r';
            match (is_secret, std::mem::replace(&mut in_secret, is_secret)) {
                (true, true) => {}
                (true, false) => out.push_str(text::HIDDEN),
                (false, _) => out.push(c),
            }
        }
        source.content_with(&out)
    }

    fn is_secret(&self, name: &str) -> bool {
        self.names.contains(name) || is_secret_name(name)
    }

    fn search(&self, body: &Body, holds_secret: bool, ranges: &mut Vec<Range<usize>>) {
        for attribute in &body.attributes {
            let is_content = holds_secret && matches!(&*attribute.name, "default" | "value");
            self.search_expr(
                &attribute.value,
                is_content || self.is_secret(&attribute.name),
                ranges,
            );
        }
        for block in &body.blocks {
            let mut names = block
                .labels
                .first()
                .into_iter()
                .chain(block.body.text("name"));
            self.search(
                &block.body,
                block.body.flag_is("sensitive", true) || names.any(|name| self.is_secret(name)),
                ranges,
            );
        }
    }

    fn search_expr(&self, expr: &Expr, is_secret: bool, ranges: &mut Vec<Range<usize>>) {
        match &expr.kind {
            ExprKind::Reference(..) => {}
            _ if is_secret => ranges.push(expr.span.range.clone()),
            ExprKind::String(literal) if self.secrets.is_secret_text(literal) => {
                ranges.push(expr.span.range.clone())
            }
            ExprKind::Template(_) if self.secrets.is_secret_text(expr.span.text()) => {
                ranges.push(expr.span.range.clone())
            }
            ExprKind::Object(members) => members.iter().for_each(|(key, value)| {
                self.search_expr(
                    value,
                    matches!(&key.kind, ExprKind::String(name) if self.is_secret(name)),
                    ranges,
                );
            }),
            ExprKind::Call { name, args, .. } => args
                .iter()
                .for_each(|arg| self.search_expr(arg, &**name == "sensitive", ranges)),
            ExprKind::Tuple(items) => items
                .iter()
                .for_each(|item| self.search_expr(item, false, ranges)),
            ExprKind::Conditional(parts) => parts
                .iter()
                .for_each(|part| self.search_expr(part, false, ranges)),
            ExprKind::Traversal(inner, _) => self.search_expr(inner, false, ranges),
            ExprKind::For(each) => [&each.collection, &each.value]
                .iter()
                .for_each(|part| self.search_expr(part, false, ranges)),
            _ => {}
        }
    }
}
