//! Decides what is secret, and takes it out of values and text. Comparisons run before this, on the real values.
//!
//! Terraform's marks miss secrets: a copy in another attribute is not marked, and some providers mark nothing. So a
//! value is also hidden for its name, for its place, for its looks, and for being secret elsewhere.

mod collect;
mod known;
mod looks;
mod marks;
mod mask;
mod members;
mod names;
mod redact;
mod redacted;
mod scan;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use self::known::Known;
use self::marks::Marks;
use self::mask::Reading;
use super::Subject;
use crate::model::{Path, Str, Value, text};

pub use self::members::{is_secret_item, is_secret_member};
pub use self::names::is_secret_name;
pub use self::redacted::Redacted;
pub use self::scan::outline;

/// A shorter text is quicker to read again than to remember.
const MIN_REMEMBERED: usize = 256;

pub struct Secrets {
    marks: Marks,
    marked: Vec<Value>,
    others: Vec<Value>,
    /// Gathered from those two when first needed, which in a clean audit is never.
    known: OnceLock<Known>,
    /// By the address of the text, which each reading keeps alive. Every finding within a document asks about it.
    readings: Mutex<HashMap<usize, Arc<Reading>>>,
}

impl Secrets {
    /// `marked` are secret as a whole, and `named` are searched for secrets.
    pub fn collect<'a>(
        subjects: impl Iterator<Item = &'a Subject>,
        marked: impl Iterator<Item = &'a Value>,
        named: impl Iterator<Item = &'a Value>,
    ) -> Self {
        let mut secrets = Self {
            marks: Marks::default(),
            marked: marked.cloned().collect(),
            others: named.cloned().collect(),
            known: OnceLock::new(),
            readings: Mutex::default(),
        };

        subjects.for_each(|subject| secrets.include(subject));
        secrets
    }

    fn include(&mut self, subject: &Subject) {
        let sides = [
            subject.instance().map(|instance| &instance.value),
            subject.plan.change.as_ref().map(|change| &change.after),
            subject.state(),
            subject.live_values(),
            Some(&subject.reading.direct.reply).filter(|reply| !reply.is_null()),
        ];

        let mut sides: Vec<&Value> = sides.into_iter().flatten().collect();
        sides.dedup();

        if marks::has_any(subject) {
            self.marks.index(subject);
            for side in &sides {
                self.marks
                    .gather(subject, &Path::default(), side, &mut self.marked);
            }
        }

        self.others.extend(sides.into_iter().cloned());
    }

    fn known(&self) -> &Known {
        self.known
            .get_or_init(|| collect::known_in(&self.marked, &self.others))
    }

    fn read(&self, text: &Str) -> Arc<Reading> {
        let read = || Arc::new(Reading::of(text, self.known()));
        if text.len() < MIN_REMEMBERED {
            return read();
        }

        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let reading = readings.entry(text.as_ptr().addr()).or_insert_with(read);
        reading.clone()
    }

    /// The names of the attributes that Terraform or a rule marks.
    pub fn marked_names(subject: &Subject) -> impl Iterator<Item = &Str> {
        marks::of(subject).filter_map(|mark| mark.names().next_back())
    }

    /// Whether `text` as a whole is a secret.
    pub fn is_copy(&self, text: &str) -> bool {
        self.known().is_copy(text)
    }

    /// Whether `text` is a secret or holds one.
    pub fn is_secret_text(&self, text: &str) -> bool {
        !scan::find(text, self.known()).is_empty()
    }

    /// Where the secrets are in the text between a string's quotes, whose escapes are still to be read.
    pub fn find_in_quoted(&self, text: &str) -> Vec<Range<usize>> {
        scan::ranges(scan::find_in_quoted(text, self.known()))
    }

    /// Where the secrets are in lines that may share an indent, such as those of a heredoc.
    pub fn find_in_indented(&self, text: &str) -> Vec<Range<usize>> {
        scan::ranges(scan::find_in_indented(text, self.known()))
    }

    /// Where the secrets that are known from elsewhere are, in source code or any other text.
    pub fn find_copies(&self, text: &str) -> Vec<Range<usize>> {
        self.known().find_in(text)
    }

    /// A key or an attribute's name. `password` stays, even where someone has made it their password.
    pub fn scrub_name(&self, name: &str) -> String {
        if self.is_copy(name) && !is_secret_name(name) {
            text::HIDDEN.into()
        } else {
            self.scrub(name)
        }
    }

    /// A sentence with each secret in it replaced.
    pub fn scrub(&self, message: &str) -> String {
        let found = scan::find_in_message(message, self.known());
        mask::replace(message, &found, |_| text::HIDDEN.into())
    }
}
