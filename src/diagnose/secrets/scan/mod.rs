//! Finds where the secrets are within a text: by its structure if it has one, and else by the forms of its lines.
//!
//! Formats nest, so whatever a reader opens is scanned in turn, and the places are mapped back to the outer text.

mod base64;
mod documents;
mod extent;
mod layer;
pub mod outline;
mod patterns;
mod settings;
mod urls;

use std::ops::Range;

use self::layer::Layer;
use super::known::Known;
use super::{looks, names};

pub use self::base64::decode as decode_base64;

/// What lies within more layers than this is hidden unread.
const MAX_LAYERS: usize = 10;

/// What gave a secret away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// Its own text: another secret in the same place would go unnoticed.
    Itself,
    Place,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub range: Range<usize>,
    pub sign: Sign,
}

/// The search of one text.
struct Scan<'a> {
    text: &'a str,
    known: &'a Known,
    depth: usize,
    found: Vec<Found>,
    /// The secrets themselves, as the innermost layer has them.
    secrets: Vec<String>,
}

/// In order, and without overlaps.
pub fn find(text: &str, known: &Known) -> Vec<Found> {
    Scan::of(text, known, Scan::everything).merged()
}

pub fn find_in_quoted(text: &str, known: &Known) -> Vec<Found> {
    Scan::of(text, known, |scan| scan.quoted(0..text.len())).merged()
}

pub fn find_in_indented(text: &str, known: &Known) -> Vec<Found> {
    Scan::of(text, known, |scan| scan.indented(0..text.len())).merged()
}

/// Only by signs that a sentence does not have by chance.
pub fn find_in_message(text: &str, known: &Known) -> Vec<Found> {
    let search = |scan: &mut Scan| {
        scan.embedded_copies();
        if !is_too_plain(text) {
            settings::search_message(scan);
            urls::search(scan);
            patterns::search_tokens(scan);
        }
    };

    Scan::of(text, known, search).merged()
}

pub fn secrets_in(text: &str) -> Vec<String> {
    Scan::of(text, &Known::default(), Scan::everything).secrets
}

/// Whether the start of a command line makes a secret of the next word, which by itself holds none.
pub fn is_secret_after(lead: &str, word: &str) -> bool {
    let known = Known::default();
    let line = format!("{lead}{word}");
    let search = |scan: &mut Scan| {
        settings::search(scan);
        patterns::search_places(scan);
    };

    let found = Scan::of(&line, &known, search).found;
    found.iter().any(|found| found.range.end > lead.len()) && find(word, &known).is_empty()
}

pub fn ranges(found: Vec<Found>) -> Vec<Range<usize>> {
    found.into_iter().map(|found| found.range).collect()
}

/// A short name or number, as most values are. Only as a copy can it be a secret.
pub fn is_too_plain(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
    text.len() < 20 && text.bytes().all(is_plain)
}

impl<'a> Scan<'a> {
    fn of(text: &'a str, known: &'a Known, search: impl FnOnce(&mut Self)) -> Self {
        let mut scan = Self {
            text,
            known,
            depth: 0,
            found: Vec::new(),
            secrets: Vec::new(),
        };

        search(&mut scan);
        scan
    }

    fn everything(&mut self) {
        if self.depth > MAX_LAYERS || self.known.is_copy(self.text) {
            return self.mark(0..self.text.len(), Sign::Itself);
        }

        self.embedded_copies();
        if is_too_plain(self.text) {
            return base64::search_for_copy(self);
        }

        let has_names = names::may_occur_in(self.text)
            || super::members::may_declare_secret(self.text)
            || patterns::may_have_command(self.text);

        if has_names && documents::search_whole(self) {
            return;
        }

        if has_names {
            settings::search(self);
            documents::search_embedded(self);
        }

        urls::search(self);
        patterns::search_tokens(self);
        patterns::search_places(self);
        base64::search(self);
        if ["\\\"", "\\n", "\\/", "\\u"]
            .iter()
            .any(|e| self.text.contains(e))
        {
            self.unescaped_once_more();
        }
    }

    fn embedded_copies(&mut self) {
        for range in self.known.find_in(self.text) {
            self.mark(range, Sign::Itself);
        }
    }

    /// For a quoted document within a script. Text that is only full of backslashes is not worth every layer.
    fn unescaped_once_more(&mut self) {
        if self.depth < MAX_LAYERS / 2 {
            self.quoted(0..self.text.len());
        }
    }

    /// Hides what its place makes a secret, unless it only stands for one.
    fn hide(&mut self, range: Range<usize>) {
        if !looks::is_stand_in(&self.text[range.clone()]) {
            self.secrets.push(self.text[range.clone()].into());
            self.mark(range, Sign::Place);
        }
    }

    fn mark(&mut self, range: Range<usize>, sign: Sign) {
        if !range.is_empty() {
            self.found.push(Found { range, sign });
        }
    }

    /// Scans a text that this one holds, and gives the places within that text.
    fn inner(&mut self, text: &str) -> Vec<Found> {
        let scan = Scan::of(text, self.known, |scan| {
            scan.depth = self.depth + 1;
            scan.everything();
        });

        self.secrets.extend(scan.secrets);
        scan.found
    }

    fn open(&mut self, layer: &Layer) {
        for found in self.inner(&layer.text) {
            self.mark(layer.outer(found.range), found.sign);
        }
    }

    fn quoted(&mut self, range: Range<usize>) {
        self.open(&Layer::unescaped(self.text, range));
    }

    fn indented(&mut self, range: Range<usize>) {
        self.open(&Layer::dedented(self.text, range));
    }

    fn merged(mut self) -> Vec<Found> {
        self.found.sort_by_key(|found| found.range.start);
        self.found.dedup_by(|next, last| {
            let overlaps = next.range.start < last.range.end;
            if overlaps {
                last.range.end = last.range.end.max(next.range.end);
                last.sign = last.sign.max(next.sign);
            }

            overlaps
        });

        self.found
    }
}
