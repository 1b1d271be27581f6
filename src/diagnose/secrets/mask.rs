//! Replaces the secrets in the sides of one text, and keeps it plain to see which of them differ.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::known::Known;
use super::scan::{self, Found, Sign};
use crate::diagnose::document;
use crate::model::{Str, Value, text};

/// A text, and the secrets in it.
pub struct Reading {
    text: Str,
    found: Vec<Found>,
    document: OnceLock<Option<Value>>,
    /// It cannot be shown member by member, since a secret in it spans several members.
    pub is_sealed: bool,
}

impl Reading {
    pub fn of(text: &Str, known: &Known) -> Self {
        let found = scan::find(text, known);
        let spans_members = |found: &Found| {
            let secret = &text[found.range.clone()];
            found.sign == Sign::Itself && (secret.contains(": ") || secret.contains("\":"))
        };

        Self {
            text: text.clone(),
            is_sealed: found.iter().any(spans_members),
            found,
            document: OnceLock::new(),
        }
    }

    pub fn is_all_secret(&self) -> bool {
        matches!(&self.found[..], [only] if only.range.len() >= self.text.trim().len())
    }

    pub fn document(&self) -> Option<Value> {
        let parse = || document(&Value::String(self.text.clone()));
        self.document.get_or_init(parse).clone()
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        let ranges = self.found.iter().map(|found| found.range.clone());
        ranges.map(|range| &self.text[range])
    }

    /// Whether `other` may have an unknown secret where this has one that only its own text gave away.
    fn may_be_replaced_in(&self, other: &Self) -> bool {
        if other.text.is_empty() || other.found.len() >= self.found.len() {
            return false;
        }

        let kept: HashSet<&str> = other.secrets().collect();
        let mut own = self.found.iter().zip(self.secrets());
        own.any(|(found, secret)| found.sign == Sign::Itself && !kept.contains(secret))
    }
}

/// Each side with its secrets replaced, or `None` if all must be hidden as a whole.
pub fn sides(readings: &[&Reading]) -> Option<Vec<Str>> {
    if readings.iter().all(|reading| reading.found.is_empty()) {
        return Some(readings.iter().map(|side| side.text.clone()).collect());
    }

    let is_unsafe = |side: &&Reading| {
        side.is_all_secret() || readings.iter().any(|other| side.may_be_replaced_in(other))
    };

    if readings.iter().any(is_unsafe) {
        return None;
    }

    let numbers = numbers(readings);
    let marker = |secret: &str| match numbers.get(secret) {
        Some(number) => text::hidden_numbered(*number),
        None => text::HIDDEN.into(),
    };

    let masked = |side: &&Reading| replace(&side.text, &side.found, marker).into();
    Some(readings.iter().map(masked).collect())
}

/// A number for each secret that not all sides share. It says which are equal, and nothing of what they are.
fn numbers<'a>(readings: &[&'a Reading]) -> HashMap<&'a str, usize> {
    let holders = readings.iter().filter(|side| !side.found.is_empty());
    let lists: Vec<Vec<&str>> = holders.map(|side| side.secrets().collect()).collect();
    let sets: Vec<HashSet<&str>> = lists.iter().map(|l| l.iter().copied().collect()).collect();
    let is_shared = |secret: &&str| sets.iter().all(|set| set.contains(secret));

    // Secrets that have changed places differ too.
    let shared = |list: &[&'a str]| list.iter().copied().filter(is_shared).collect::<Vec<_>>();
    let have_moved = lists
        .windows(2)
        .any(|two| shared(&two[0]) != shared(&two[1]));

    let mut numbers = HashMap::new();
    for secret in lists.iter().flatten() {
        if have_moved || !is_shared(secret) {
            let next = numbers.len() + 1;
            numbers.entry(*secret).or_insert(next);
        }
    }

    numbers
}

pub fn replace(text: &str, found: &[Found], marker: impl Fn(&str) -> String) -> String {
    let mut out = String::with_capacity(text.len());
    let mut done = 0;

    for Found { range, .. } in found {
        out += &text[done..range.start];
        out += &marker(&text[range.clone()]);
        done = range.end;
    }

    out + &text[done..]
}
