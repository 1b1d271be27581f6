//! Well-known tokens and commands. The patterns are in `assets/secrets/patterns.toml`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{Scan, Sign, extent};
use crate::diagnose::secrets::looks::ends_in_random_key;

const WORD: &str = r#"(?:"[^"\n]*"|'[^'\n]*'|[^\s"';|&/-][^\s"';]*)"#;
const ARGS: &str =
    r#"(?:(?:[ \t]|\\\r?\n)+(?:[^\s;|&"']|"[^"\n]*"|'[^'\n]*')+)*?(?:[ \t]|\\\r?\n)+"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    token: Vec<Pattern>,
    place: Vec<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pattern {
    name: String,
    signs: Vec<String>,
    pattern: String,
    /// The pattern also fits long names and digests, which stay.
    #[serde(default)]
    must_be_random: bool,
    /// Compiling them all would take longer than a small audit.
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

struct Patterns {
    all: Vec<Pattern>,
    signs: AhoCorasick,
    /// For each sign, the index of its pattern.
    owners: Vec<usize>,
}

struct Both {
    tokens: Patterns,
    places: Patterns,
}

static PATTERNS: LazyLock<Both> = LazyLock::new(|| {
    let text = include_str!("../../../../assets/secrets/patterns.toml");
    let file: File = toml::from_str(text).expect("a valid list of patterns");
    Both {
        tokens: Patterns::new(file.token),
        places: Patterns::new(file.place),
    }
});

pub fn search_tokens(scan: &mut Scan) {
    for range in PATTERNS.tokens.find(scan.text) {
        scan.secrets.push(scan.text[range.clone()].into());
        scan.mark(range, Sign::Itself);
    }
}

pub fn search_places(scan: &mut Scan) {
    for range in PATTERNS.places.find(scan.text) {
        scan.hide(extent::unquoted(scan.text, range));
    }
}

/// False only if no option of a well-known command occurs in `text`.
pub fn may_have_command(text: &str) -> bool {
    text.contains('-') && PATTERNS.places.signs.is_match(text)
}

impl Patterns {
    fn new(all: Vec<Pattern>) -> Self {
        let owners = all.iter().enumerate();
        let owners = owners.flat_map(|(index, pattern)| pattern.signs.iter().map(move |_| index));
        let signs = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(all.iter().flat_map(|pattern| &pattern.signs))
            .expect("a few short words");

        Self {
            owners: owners.collect(),
            signs,
            all,
        }
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let signs = self.signs.find_overlapping_iter(text);
        let suspects: BTreeSet<usize> = signs.map(|sign| self.owners[sign.pattern()]).collect();

        let patterns = suspects.into_iter().map(|index| &self.all[index]);
        patterns.flat_map(|pattern| pattern.find(text)).collect()
    }
}

impl Pattern {
    fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let secrets = self.regex().captures_iter(text.as_bytes()).map(|groups| {
            let first = groups.iter().skip(1).flatten().next();
            let secret = first.unwrap_or(groups.get_match());
            text.floor_char_boundary(secret.start())..text.ceil_char_boundary(secret.end())
        });

        secrets.filter(|range| !self.must_be_random || ends_in_random_key(&text[range.clone()]))
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let pattern = self.pattern.replace("WORD", WORD).replace("ARGS", ARGS);
            let built = RegexBuilder::new(&pattern).unicode(false).build();
            built.unwrap_or_else(|error| panic!("the pattern for {}: {error}", self.name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_needs_some_text() {
        for pattern in PATTERNS.tokens.all.iter().chain(&PATTERNS.places.all) {
            assert!(!pattern.regex().is_match(b""), "{}", pattern.name);
        }
    }
}
