//! A source file with its secrets replaced, line for line.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;

use super::patch::{self, FileChange};
use crate::config::syntax::scan::{Class, scan_code};
use crate::config::syntax::{Body, Expr, ExprKind, Part, Source, Traverse};
use crate::diagnose::{Secrets, is_secret_item, is_secret_member, is_secret_name};
use crate::model::{Str, Value, text};

/// The start of `name = value`, to find one that is commented out.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z0-9_-]+)"? *[=:] *"#).expect("a valid pattern"));

/// A name or a number, and the sign that makes it a key.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w[\w-]*)( *[:=])?").expect("a valid pattern"));

pub struct Masker<'a> {
    secrets: &'a Secrets,
    /// Sensitive variables and marked attributes. Their literals are hidden even where another value wins.
    names: HashSet<Str>,
    /// Every fix to a file starts from the same text.
    originals: Mutex<HashMap<PathBuf, Arc<Masked>>>,
}

struct Masked {
    source: Arc<Source>,
    text: Arc<str>,
    /// The expressions and the parts of text that are secret, whether or not they hold a literal.
    places: Vec<Range<usize>>,
}

impl<'a> Masker<'a> {
    pub fn new(secrets: &'a Secrets, names: HashSet<Str>) -> Self {
        Self {
            secrets,
            names,
            originals: Mutex::default(),
        }
    }

    pub fn before(&self, file: &FileChange) -> Arc<str> {
        self.original(file).text.clone()
    }

    pub fn after<'f>(&self, file: &'f FileChange) -> Cow<'f, str> {
        if self.is_clear_of_secrets(file) {
            return file.after.text.as_str().into();
        }

        self.mask(&file.after, file).text.to_string().into()
    }

    fn original(&self, file: &FileChange) -> Arc<Masked> {
        let mut originals = self
            .originals
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let earlier = originals.get(&file.before.path);
        if let Some(masked) = earlier.filter(|masked| Arc::ptr_eq(&masked.source, &file.before)) {
            return masked.clone();
        }

        let masked = Arc::new(self.mask(&file.before, file));
        originals.insert(file.before.path.clone(), masked.clone());
        masked
    }

    /// Whether the edited file needs no masking, which saves parsing it. That holds if the original has no secret,
    /// and the lines that changed could not bring one in.
    fn is_clear_of_secrets(&self, file: &FileChange) -> bool {
        let changed = changed_lines(&file.before.text, &file.after.text);
        let is_suspect = |word: &str| {
            matches!(word, "sensitive" | "value" | "default")
                || self.names.contains(word)
                || is_secret_name(word)
        };

        self.original(file).places.is_empty()
            && !WORD.captures_iter(changed).any(|word| is_suspect(&word[1]))
            && !self.secrets.is_secret_text(changed)
    }

    fn mask(&self, source: &Arc<Source>, file: &FileChange) -> Masked {
        let text = &source.text;
        let classes = scan_code(text).classes;

        // A file that a function reads may be a secret as a whole.
        let is_secret = file.before.is_json() && self.secrets.is_copy(&file.before.text);
        let mut places = Vec::new();
        match patch::parse(source) {
            Some(body) => self.search(&body, is_secret, false, &mut places),
            None => places.push(0..text.len()),
        }

        self.search_comments(text, &classes, &mut places);
        places.retain(|place| place.end <= text.len());

        let mut hidden = vec![false; text.len()];
        if !places.is_empty() {
            let is_literal = literals(text, &classes);
            for place in &places {
                hidden[place.clone()].copy_from_slice(&is_literal[place.clone()]);
            }
        }

        // The keys of a secret document stay, so that the diff still shows where the edit is.
        let is_whole_document = |copy: &Range<usize>| is_secret && copy.len() >= text.trim().len();
        for copy in self.secrets.find_copies(text) {
            if is_whole_document(&copy) {
                continue;
            }

            hidden[copy.clone()].fill(true);
            places.push(copy);
        }

        Masked {
            source: source.clone(),
            text: replaced(text, &hidden).into(),
            places,
        }
    }

    fn is_secret(&self, name: &str) -> bool {
        self.names.contains(name) || is_secret_name(name)
    }

    fn search_comments(&self, text: &str, classes: &[Class], places: &mut Vec<Range<usize>>) {
        let mut start = 0;
        for run in classes.chunk_by(|a, b| a == b) {
            let range = start..start + run.len();
            start = range.end;
            if run[0] != Class::Comment {
                continue;
            }

            let comment = &text[range.clone()];
            places.extend(shifted(self.secrets.find_in_indented(comment), range.start));

            let mut line_start = range.start;
            for line in comment.split_inclusive('\n') {
                let mut settings = ASSIGNMENT.captures_iter(line);
                if let Some(secret) = settings.find(|setting| self.is_secret(&setting[1])) {
                    let value_start = line_start + secret.get_match().end();
                    places.push(value_start..line_start + line.len());
                }

                line_start += line.len();
            }
        }
    }

    /// `is_secret` is about every attribute, and `holds_secret` about the one that has the block's content.
    fn search(
        &self,
        body: &Body,
        is_secret: bool,
        holds_secret: bool,
        places: &mut Vec<Range<usize>>,
    ) {
        let attributes = body.attributes.iter();
        let members: Vec<_> = attributes
            .map(|own| (Some(&own.name), &*own.value))
            .collect();
        let whole = object(&members);

        for attribute in &body.attributes {
            let is_content = holds_secret && matches!(&*attribute.name, "default" | "value");
            let is_secret = is_secret || is_content || self.is_secret_in(&whole, &attribute.name);
            self.search_expr(&attribute.value, is_secret, places);
        }

        for block in &body.blocks {
            let label = block.labels.first();
            let mut names = label.into_iter().chain(block.body.text("name"));

            let holds_secret =
                block.body.flag_is("sensitive", true) || names.any(|name| self.is_secret(name));
            self.search(&block.body, false, holds_secret, places);
        }
    }

    fn is_secret_in(&self, object: &Value, name: &str) -> bool {
        let member = object.get(name);
        self.is_secret(name) || member.is_some_and(|member| is_secret_member(object, name, member))
    }

    fn search_expr(&self, expr: &Expr, is_secret: bool, places: &mut Vec<Range<usize>>) {
        let mut search = |part: &Expr| self.search_expr(part, false, places);

        match &expr.kind {
            ExprKind::Reference(..) => {}
            _ if is_secret => places.push(expr.span.range.clone()),
            ExprKind::String(literal) if self.secrets.is_copy(literal) => {
                places.push(expr.span.range.clone());
            }
            ExprKind::String(_) => self.search_text(expr, places),
            ExprKind::Template(parts) => {
                self.search_text(expr, places);
                self.search_parts(parts, places);
            }
            ExprKind::Object(members) => self.search_members(members, places),

            ExprKind::Tuple(items) => {
                let whole = Value::array(items.iter().map(literal));
                for (index, item) in items.iter().enumerate() {
                    self.search_expr(item, is_secret_item(&whole, index), places);
                }
            }
            ExprKind::Call { name, args, .. } => {
                for arg in args {
                    self.search_expr(arg, &**name == "sensitive", places);
                }
            }
            ExprKind::Traversal(inner, steps) => {
                search(inner);
                for step in steps {
                    if let Traverse::Index(index) = step {
                        search(index);
                    }
                }
            }
            ExprKind::Conditional(parts) => {
                for part in parts.iter() {
                    search(part);
                }
            }
            ExprKind::Binary(_, operands) => {
                for operand in operands.iter() {
                    search(operand);
                }
            }
            ExprKind::For(each) => {
                search(&each.collection);
                search(&each.value);
            }
            _ => {}
        }
    }

    fn search_members(&self, members: &[(Expr, Expr)], places: &mut Vec<Range<usize>>) {
        let named: Vec<_> = members
            .iter()
            .map(|(key, value)| (key.as_text(), value))
            .collect();
        let whole = object(&named);

        for (key, value) in members {
            let name = key.as_text();
            let is_secret = name.is_some_and(|name| self.is_secret_in(&whole, name));

            self.search_text(key, places);
            self.search_expr(value, is_secret, places);
        }
    }

    fn search_parts(&self, parts: &[Part], places: &mut Vec<Range<usize>>) {
        for part in parts {
            match part {
                Part::Text(_) => {}
                Part::Interpolation(inner) => self.search_expr(inner, false, places),
                Part::For { body, .. } => self.search_parts(body, places),
                Part::If {
                    then, otherwise, ..
                } => {
                    self.search_parts(then, places);
                    self.search_parts(otherwise, places);
                }
            }
        }
    }

    /// Within a string or a heredoc, as it is written.
    fn search_text(&self, expr: &Expr, places: &mut Vec<Range<usize>>) {
        let start = expr.span.range.start;
        let written = expr.span.text().trim_end();

        if let Some(quoted) = written
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            places.extend(shifted(self.secrets.find_in_quoted(quoted), start + 1));
        } else if let Some(body) = heredoc_body(written) {
            let found = self.secrets.find_in_indented(&written[body.clone()]);
            places.extend(shifted(found, start + body.start));
        } else if self.secrets.is_secret_text(written) {
            places.push(expr.span.range.clone());
        }
    }
}

fn heredoc_body(written: &str) -> Option<Range<usize>> {
    let lines = written.find('\n')? + 1..written.rfind('\n')? + 1;
    written.starts_with("<<").then_some(lines)
}

fn shifted(ranges: Vec<Range<usize>>, by: usize) -> impl Iterator<Item = Range<usize>> {
    ranges
        .into_iter()
        .map(move |range| range.start + by..range.end + by)
}

/// As much of an expression's value as the rules about neighbours need.
fn literal(expr: &Expr) -> Value {
    match &expr.kind {
        ExprKind::Null => Value::Null,
        ExprKind::Bool(flag) => Value::Bool(*flag),
        ExprKind::Number(number) => Value::Number(number.clone()),
        ExprKind::String(text) => Value::String(text.clone()),
        ExprKind::Template(_) => expr.span.text().trim_matches('"').into(),
        _ => Value::Sensitive,
    }
}

fn object(members: &[(Option<&Str>, &Expr)]) -> Value {
    let named = members
        .iter()
        .filter_map(|(name, value)| Some(((*name)?.clone(), literal(value))));

    Value::object(named)
}

/// The lines of `new` from the first to the last that differs, and the line before, which may give them a meaning.
fn changed_lines<'n>(old: &str, new: &'n str) -> &'n str {
    let same_length = |(a, b): (&str, &str)| (a == b).then_some(a.len());
    let lines = |text| str::split_inclusive(text, '\n');

    let start: usize = lines(old).zip(lines(new)).map_while(same_length).sum();
    let from_end = lines(&old[start..]).rev().zip(lines(&new[start..]).rev());
    let end = new.len() - from_end.map_while(same_length).sum::<usize>();

    let line_before = lines(&new[..start]).next_back().map_or(0, str::len);
    &new[start - line_before..end]
}

/// For each byte, whether it can be a part of a secret. A bare key is as much a part of one as a quoted key.
fn literals(text: &str, classes: &[Class]) -> Vec<bool> {
    let is_text = |class: &Class| matches!(class, Class::Text | Class::Comment);
    let mut is_literal: Vec<bool> = classes.iter().map(is_text).collect();

    for word in WORD.captures_iter(text) {
        let is_number = word[1].starts_with(|c: char| c.is_ascii_digit());
        let is_key = word.get(2).is_some();
        if (is_number || is_key)
            && let Some(name) = word.get(1)
        {
            is_literal[name.range()].fill(true);
        }
    }

    is_literal
}

fn replaced(text: &str, hidden: &[bool]) -> String {
    let mut out = String::with_capacity(text.len());
    let mut was_secret = false;

    for (at, c) in text.char_indices() {
        let is_secret = hidden[at] && c != '\n' && c != '\r';
        if !is_secret {
            out.push(c);
        } else if !was_secret {
            out.push_str(text::HIDDEN);
        }

        was_secret = is_secret;
    }

    out
}
