//! Secrets in JSON and YAML, by the names and neighbours of their members.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use super::layer::Layer;
use super::outline::{self, Node, Scalar, Shape};
use super::{Scan, Sign, extent};
use crate::diagnose::secrets::members::{is_kubernetes_secret, is_secret_item, is_secret_member};
use crate::diagnose::secrets::{looks, names};

/// Each false start may read the rest of the text.
const MAX_FALSE_STARTS: usize = 16;

static HEREDOC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"<<-? ?["'\\]?([A-Za-z_][0-9A-Za-z_]*)[^\n]*\n"#).expect("a valid pattern")
});

static JSON_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[{\[][ \t\r\n]*""#).expect("a valid pattern"));

static SEPARATOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\n---[ \t]*\r?\n").expect("a valid pattern"));

/// How much of a node is secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    Nothing,
    /// All but the members that only say where a secret is kept.
    Values,
    All,
}

struct Walk<'s, 'a> {
    scan: &'s mut Scan<'a>,
    /// Where the last scalar ended. Comments lie between it and the next.
    done: usize,
    /// The starts of the scalars that aliases have hidden.
    aliased: HashSet<usize>,
}

/// False if the text is no document.
pub fn search_whole(scan: &mut Scan) -> bool {
    let may_be_one = scan.text.contains(':') || scan.text.trim_start().starts_with(['[', '-']);
    let Some(documents) = may_be_one.then(|| outline::parse(scan.text)).flatten() else {
        return false;
    };

    let end = scan.text.len();
    let mut walk = Walk {
        scan,
        done: 0,
        aliased: HashSet::new(),
    };

    for document in &documents {
        walk.node(document, Cover::Nothing);
    }

    walk.comments_before(end..end);
    true
}

/// Documents within a script.
pub fn search_embedded(scan: &mut Scan) {
    if scan.text.contains("<<") {
        search_heredocs(scan);
    }

    if scan.text.contains(['{', '[']) {
        search_json(scan);
    }

    search_separated(scan);
}

fn search_heredocs(scan: &mut Scan) {
    let text = scan.text;
    let mut at = 0;
    let mut false_starts = 0;

    while let Some(opening) = HEREDOC.captures_at(text, at) {
        at = opening.get_match().end();
        let lines = text[at..].split_inclusive('\n');
        let body = lines.take_while(|line| line.trim() != &opening[1]);
        let end = at + body.map(str::len).sum::<usize>();

        if end < text.len() {
            scan.indented(at..end);
            at = end;
        } else if false_starts == MAX_FALSE_STARTS {
            return;
        } else {
            false_starts += 1;
        }
    }
}

fn search_json(scan: &mut Scan) {
    let text = scan.text;
    let mut at = 0;
    let mut false_starts = 0;

    while let Some(opening) = JSON_START.find_at(text, at) {
        let start = opening.start();
        let mut values =
            serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        let is_valid = matches!(values.next(), Some(Ok(_)));
        at = opening.end();

        if is_valid && values.byte_offset() < text.len() {
            at = start + values.byte_offset();
            scan.open(&Layer::verbatim(text, start..at));
        } else if false_starts == MAX_FALSE_STARTS {
            return;
        } else {
            false_starts += 1;
        }
    }
}

/// One broken document does not spoil the others of a stream.
fn search_separated(scan: &mut Scan) {
    let text = scan.text;
    if !SEPARATOR.is_match(text) {
        return;
    }

    let mut start = 0;
    for separator in SEPARATOR.find_iter(text) {
        scan.open(&Layer::verbatim(text, start..separator.start()));
        start = separator.end();
    }

    scan.open(&Layer::verbatim(text, start..text.len()));
}

impl Walk<'_, '_> {
    fn node(&mut self, node: &Node, cover: Cover) {
        match &node.shape {
            Shape::Scalar(scalar) => {
                self.comments_before(scalar.range.clone());
                self.scalar(scalar, cover);
            }
            Shape::Alias(Some(scalar)) if cover != Cover::Nothing => {
                if self.aliased.insert(scalar.range.start) {
                    self.scalar(scalar, cover);
                }
            }
            Shape::Alias(_) => {}
            Shape::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    let is_secret = is_secret_item(&node.value, index);
                    self.node(item, if is_secret { Cover::All } else { cover });
                }
            }
            Shape::Map(members) => {
                for (key, member) in members {
                    self.node(key, Cover::Nothing);
                    self.node(member, cover_of(node, key, member, cover));
                }
            }
        }
    }

    fn scalar(&mut self, scalar: &Scalar, cover: Cover) {
        let layer = scalar.layer(self.scan.text);
        if cover == Cover::Nothing || looks::is_stand_in(&layer.text) {
            return self.scan.open(&layer);
        }

        let range = extent::without_scheme(
            &layer.text,
            extent::trimmed(&layer.text, 0..layer.text.len()),
        );

        let secret = &layer.text[range.clone()];
        if !looks::is_stand_in(secret) {
            self.scan.secrets.push(secret.into());
            self.scan.inner(secret);
            self.scan.mark(layer.outer(range), Sign::Place);
        }
    }

    fn comments_before(&mut self, scalar: Range<usize>) {
        let text = self.scan.text;
        let gap = self.done..scalar.start.max(self.done);
        self.done = self.done.max(scalar.end);

        if let Some(start) = text[gap.clone()].find('#') {
            self.scan
                .open(&Layer::verbatim(text, gap.start + start..gap.end));
        }
    }
}

fn cover_of(map: &Node, key: &Node, member: &Node, outer: Cover) -> Cover {
    let name = key.value.as_str().unwrap_or_default();
    let is_secret = is_secret_member(&map.value, name, &member.value);

    match outer {
        Cover::All => Cover::All,
        _ if is_secret && is_kubernetes_secret(&map.value) => Cover::All,
        _ if is_secret => Cover::Values,
        Cover::Values if !names::is_about_a_secret(name) => Cover::Values,
        _ => Cover::Nothing,
    }
}
