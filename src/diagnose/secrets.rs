//! Decides what is secret, and takes it out of values and text. Comparisons run before this, on the real values.
//!
//! Terraform's marks miss secrets: a copy in another attribute is not marked, and some providers mark nothing. So a
//! value is also hidden for its name, for its looks, and for holding a value that is secret elsewhere.

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::{Behaviour, Subject};
use crate::model::{Path, Schema, Step, Str, Value, text};

/// A shorter secret is hidden where it is marked, but equal values elsewhere are not: too many are innocent.
const MIN_COPY: usize = 4;
/// The same, for a secret within longer text.
const MIN_EMBEDDED: usize = 8;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let words = "password|passwd|(?:^|[_-])pass|passphrase|pwd|secret|secrets|token|credentials?|authorization|connection[_-]?string|conn[_-]?str(?:ing)?|http_auth\
        |(?:api|secret|private|access|account|master|shared|encryption|license|client|customer|provided|instrumentation)[_-]?key|secret[_-]?(?:string|value|data|binary)";
    Regex::new(&format!(
        "(?i-u)(?:{words})(?:[_-](?:pem|json|b64|base64|openssh|pkcs8))?$|_wo$"
    ))
    .expect("a valid pattern")
});

/// A password in a URL, or a private key.
static SECRET_LOOKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"://[^/:@ "]*:(?:[^/@ "]+|[^@ "0-9][^@ "]*)@|PRIVATE KEY-----"#)
        .expect("a valid pattern")
});

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"://[^/:@ "]*:([^/@ "]+)@"#).expect("a valid pattern"));

/// A secret's name and value within YAML, XML, a script or a connection string.
static SECRET_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let names =
        "password|passwd|passphrase|secret|token|(?:api|secret|access|private|account)[_-]?key";
    Regex::new(&format!(r"(?i)(?:{names})(?: *= *|: +|>)([^\s<]+)")).expect("a valid pattern")
});

pub fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name)
}

pub struct Secrets {
    copies: HashSet<Str>,
    /// Secret arrays and objects, whose parts may each be too short to tell.
    bundles: HashSet<Value>,
    embedded: Option<AhoCorasick>,
}

#[derive(Default)]
struct Collector {
    found: HashSet<Str>,
    bundles: HashSet<Value>,
    names: std::collections::HashMap<Str, bool>,
}

impl Collector {
    fn add(&mut self, secret: &Value) {
        self.found.extend(
            secret
                .scalar_text()
                .filter(|_| !matches!(secret, Value::Bool(_))),
        );
        if !secret.is_blank() && secret.scalar_text().is_none() {
            self.bundles.insert(secret.clone());
        }
        // Bundles of credentials also name things, and hiding each mention of those would hide half the report.
        let is_label = |key: &str, value: &Value| {
            key.ends_with("key_name")
                || value
                    .as_str()
                    .is_some_and(|text| text.starts_with("crn:") || text.starts_with("arn:"))
        };
        let document = secret.as_document();
        let whole = document.as_ref().unwrap_or(secret);
        let members = whole
            .entries()
            .filter(|(key, value)| !is_label(key, value))
            .map(|(_, value)| value);
        whole
            .items()
            .iter()
            .chain(members)
            .filter(|part| !is_small_number(part))
            .for_each(|part| self.add(part));
    }

    fn is_secret_name(&mut self, name: &Str) -> bool {
        *self
            .names
            .entry(name.clone())
            .or_insert_with(|| is_secret_name(name))
    }

    /// For a password in a URL, and for the members of a document.
    fn search_text(&mut self, text: &str) {
        for found in text
            .contains('@')
            .then(|| URL_PASSWORD.captures_iter(text))
            .into_iter()
            .flatten()
        {
            self.found.extend([
                found[1].into(),
                percent_decode_str(&found[1]).decode_utf8_lossy().into(),
            ]);
        }
        if text.trim_start().starts_with(['{', '[']) {
            Value::from(text)
                .as_document()
                .inspect(|document| self.search_names(document));
        }
    }

    fn search_names(&mut self, value: &Value) {
        value
            .as_str()
            .into_iter()
            .chain(value.entries().map(|(name, _)| &**name))
            .for_each(|text| self.search_text(text));
        value
            .items()
            .iter()
            .for_each(|item| self.search_names(item));
        value
            .get("value")
            .or(value.get("Value"))
            .filter(|_| names_a_secret(value))
            .into_iter()
            .for_each(|secret| self.add(secret));
        for (name, member) in value.entries().filter(|(_, member)| can_be_secret(member)) {
            if !is_block(member) && self.is_secret_name(name) {
                self.add(member)
            } else {
                self.search_names(member)
            }
        }
    }

    fn search_marks(&mut self, subject: &Subject, path: &Path, value: &Value) {
        if is_marked(subject, path) {
            return self.add(value);
        }
        let items = value
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (Step::Index(index), item));
        let children = items.chain(
            value
                .entries()
                .map(|(name, member)| (Step::Attr(name.clone()), member)),
        );
        children
            .filter(|(_, child)| !child.is_blank())
            .for_each(|(step, child)| self.search_marks(subject, &path.child(step), child));
    }
}

/// A block's attributes have names of their own, so its name does not hide them.
fn is_block(value: &Value) -> bool {
    value
        .items()
        .first()
        .is_some_and(|item| item.as_object().is_some())
}

/// Ports, sizes and lifetimes lie beside secrets, and everywhere else too.
fn is_small_number(value: &Value) -> bool {
    matches!(value, Value::Number(number) if number.as_i64().is_some_and(|small| small.unsigned_abs() < 100_000))
}

/// A flag is no secret, whatever its name.
fn can_be_secret(value: &Value) -> bool {
    !value.is_blank() && !matches!(value, Value::Bool(_))
}

fn marks(subject: &Subject) -> impl Iterator<Item = &Path> {
    let stored = subject.stored.iter().flat_map(|stored| &stored.sensitive);
    let planned = subject.change.iter().flat_map(|change| &change.sensitive);
    let configured = subject
        .instance()
        .into_iter()
        .flat_map(|instance| &instance.sensitive);
    let by_rule = subject
        .rules
        .iter()
        .filter(|rule| rule.behaviour == Behaviour::Secret)
        .flat_map(|rule| &rule.paths);
    stored.chain(planned).chain(configured).chain(by_rule)
}

/// A mark on one element covers its siblings, since the sides do not agree on positions.
fn is_marked(subject: &Subject, path: &Path) -> bool {
    let by_schema = || {
        let mut schemas = path
            .names()
            .scan(subject.schema.as_deref(), |schema, name| {
                *schema = schema
                    .map(|outer| outer.element().unwrap_or(outer))
                    .and_then(|object| object.member(name));
                *schema
            });
        schemas.any(Schema::is_secret)
    };
    marks(subject).any(|mark| path.is_within(mark)) || by_schema()
}

impl Secrets {
    /// `marked` are secret as a whole, and `named` are searched for members with a secret's name.
    pub fn collect<'a>(
        subjects: impl Iterator<Item = &'a Subject>,
        marked: impl Iterator<Item = &'a Value>,
        named: impl Iterator<Item = &'a Value>,
    ) -> Self {
        let mut collector = Collector::default();
        marked.for_each(|value| collector.add(value));
        named.for_each(|value| collector.search_names(value));
        for subject in subjects {
            let (config, planned) = (
                subject.instance().map(|i| &i.value),
                subject.change.as_ref().map(|c| &c.after),
            );
            let has_marks = marks(subject).next().is_some()
                || subject
                    .schema
                    .as_deref()
                    .is_some_and(|s| s.holds(&Schema::is_secret));
            for value in [
                config,
                subject.state(),
                subject.live_values(),
                planned,
                Some(&subject.direct.reply),
            ]
            .into_iter()
            .flatten()
            {
                collector.search_names(value);
                if has_marks {
                    collector.search_marks(subject, &Path::default(), value);
                }
            }
        }
        let mut copies = collector.found;
        copies.retain(|secret| secret.len() >= MIN_COPY && !matches!(&**secret, "true" | "false"));
        // In source text and in JSON, a secret is escaped, or spread over the lines of a heredoc.
        let spellings = copies.iter().flat_map(|secret| {
            let quoted = text::quote(secret);
            secret
                .lines()
                .map(|line| line.trim().to_owned())
                .chain([quoted[1..quoted.len() - 1].to_owned()])
                .chain(json_spellings(secret))
        });
        let short = copies
            .iter()
            .filter(|secret| secret.len() < MIN_EMBEDDED && !is_secret_name(secret));
        let as_keys = short.map(|secret| format!("[{}]", text::quote(secret)));
        let patterns: HashSet<String> = spellings
            .filter(|pattern| pattern.len() >= MIN_EMBEDDED)
            .chain(as_keys)
            .collect();
        let embedded = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(patterns)
            .ok();
        Self {
            copies,
            bundles: collector.bundles,
            embedded,
        }
    }

    pub fn is_secret_text(&self, text: &str) -> bool {
        // If the matcher could not be built, nothing can be cleared.
        self.copies.contains(text)
            || SECRET_LOOKS.is_match(text)
            || SECRET_SETTING
                .captures_iter(text)
                .any(|found| !matches!(&found[1], "true" | "false" | "null"))
            || self.embedded.as_ref().is_none_or(|all| all.is_match(text))
    }

    /// Whether the value at `path` is hidden as a whole, with all that it holds.
    fn hides(&self, subject: &Subject, path: &Path, value: &Value) -> bool {
        let by_name = || {
            can_be_secret(value)
                && !is_block(value)
                && path
                    .names()
                    .next_back()
                    .is_some_and(|name| is_secret_name(name))
        };
        let by_content = || {
            let in_document = || {
                value
                    .as_document()
                    .is_some_and(|document| self.redact(subject, path, &document) != document)
            };
            value
                .scalar_text()
                .is_some_and(|text| self.is_secret_text(&text))
                || self.bundles.contains(value)
                || in_document()
        };
        !matches!(value, Value::Null | Value::Unknown(_))
            && (is_marked(subject, path) || by_name() || by_content())
    }

    /// How many steps of `path` lead from `object` to something that is hidden, if they do.
    pub fn hidden_depth(&self, subject: &Subject, object: &Value, path: &Path) -> Option<usize> {
        (1..=path.steps().len()).find(|depth| {
            let (here, parent) = (path.prefix(*depth), object.at(&path.prefix(depth - 1)));
            let is_paired = here
                .names()
                .next_back()
                .is_some_and(|name| name.eq_ignore_ascii_case("value"))
                && parent.is_some_and(names_a_secret);
            is_paired
                || object
                    .at(&here)
                    .is_some_and(|value| self.hides(subject, &here, value))
        })
    }

    /// Whether `text` as a whole is a secret.
    pub fn is_copy(&self, text: &str) -> bool {
        self.copies.contains(text)
    }

    /// The names of the attributes that Terraform or a rule marks.
    pub fn marked_names(subject: &Subject) -> impl Iterator<Item = &Str> {
        marks(subject).filter_map(|mark| mark.names().next_back())
    }

    pub fn redact(&self, subject: &Subject, path: &Path, value: &Value) -> Value {
        match value {
            _ if !path.steps().is_empty() && self.hides(subject, path, value) => Value::Sensitive,
            Value::Array(items) => Value::array(
                items
                    .iter()
                    .enumerate()
                    .map(|(i, item)| self.redact(subject, &path.child(Step::Index(i)), item)),
            ),
            Value::Object(entries) => Value::object(entries.iter().map(|(name, member)| {
                let redacted = match &**name {
                    "value" | "Value" if !member.is_null() && names_a_secret(value) => {
                        Value::Sensitive
                    }
                    _ => self.redact(subject, &path.child(Step::Attr(name.clone())), member),
                };
                (self.scrub_name(name), redacted)
            })),
            Value::Unknown(why) => {
                crate::model::Unknown::Other(self.scrub(&why.to_string())).into()
            }
            _ => value.clone(),
        }
    }

    /// A key or an attribute's name. `password` stays, even where someone has made it their password.
    pub fn scrub_name(&self, name: &str) -> String {
        if self.copies.contains(name) && !is_secret_name(name) {
            text::HIDDEN.into()
        } else {
            self.scrub(name)
        }
    }

    /// Text with each known secret in it replaced.
    pub fn scrub(&self, text: &str) -> String {
        let Some(all) = &self.embedded else {
            return text::HIDDEN.into();
        };
        let mut scrubbed = String::new();
        all.replace_all_with(text, &mut scrubbed, |_, _, out| {
            out.push_str(text::HIDDEN);
            true
        });
        scrubbed
    }
}

/// As encoders escape it within a JSON string: HTML's characters, as Go does, what is not ASCII, or both.
fn json_spellings(secret: &str) -> [String; 3] {
    let plain = serde_json::Value::from(secret).to_string();
    [(true, false), (false, true), (true, true)].map(|(html, wide)| {
        let escaped = |c: char| match (html && "<>&".contains(c)) || (wide && !c.is_ascii()) {
            true => c
                .encode_utf16(&mut [0; 2])
                .iter()
                .map(|unit| format!("\\u{unit:04x}"))
                .collect(),
            false => c.to_string(),
        };
        plain[1..plain.len() - 1].chars().map(escaped).collect()
    })
}

/// `{ name = "DB_PASSWORD", value = ... }`, as environments and parameters are written.
fn names_a_secret(object: &Value) -> bool {
    ["name", "key", "Name", "Key"].iter().any(|label| {
        object
            .get(label)
            .and_then(Value::as_str)
            .is_some_and(is_secret_name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_secrets_are_told_from_names_about_secrets() {
        for name in [
            "password",
            "DB_PASSWORD",
            "clientSecret",
            "apikey",
            "private_key_pem",
            "x-auth-token",
            "password_wo",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "token_ttl",
            "secret_id_ttl",
            "bypass",
            "key",
            "kms_key",
            "password_policy",
            "public_key",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
