//! What an attribute's name says about it. `500m` is a duration under one name, and half a CPU under another.

use super::vocabulary::VOCABULARY;
use crate::model::{Path, Step, Str};

/// The words of a name, in lower case.
pub struct Words(Vec<String>);

impl Words {
    /// Splits at anything but letters and digits, and before a capital.
    pub fn of(name: &str) -> Self {
        let mut spaced = String::new();
        for (before, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
            if before.is_lowercase() && letter.is_uppercase() {
                spaced.push(' ');
            }

            spaced.extend(letter.to_lowercase());
        }

        Self(
            spaced
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    /// Of the last name in `path`.
    pub fn at(path: &Path) -> Self {
        Self::of(path.names().next_back().map_or("", |name| name))
    }

    /// Of every name in `path`.
    pub fn along(path: &Path) -> Self {
        Self(path.names().flat_map(|name| Self::of(name).0).collect())
    }

    /// Whether it has the word `wanted`, or its plural. One that ends in `*` is a stem.
    pub fn has(&self, wanted: &str) -> bool {
        !wanted.is_empty() && self.0.iter().any(|word| matches(word, wanted))
    }

    /// The same for its last word, which says what it is.
    pub fn ends_in(&self, wanted: &str) -> bool {
        self.0.last().is_some_and(|word| matches(word, wanted))
    }

    /// Without plurals, and without the words that any name has.
    pub fn telling(&self) -> impl Iterator<Item = String> {
        let words = self.0.iter().map(|word| singular(word));
        words.filter(|word| !VOCABULARY.generic_word.fits(word))
    }
}

fn singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies") {
        format!("{stem}y")
    } else if let Some(stem) = word.strip_suffix("sses") {
        format!("{stem}ss")
    } else if let Some(stem) = word.strip_suffix('s')
        && !stem.ends_with(['s', 'u'])
    {
        stem.to_owned()
    } else {
        word.to_owned()
    }
}

fn matches(word: &str, wanted: &str) -> bool {
    wanted.strip_suffix('*').map_or_else(
        || word == wanted || singular(word) == wanted,
        |stem| word.starts_with(stem),
    )
}

/// Whether the value is one that a service keeps for the user and does not interpret, such as a tag's or a variable's.
pub fn is_opaque(path: &Path) -> bool {
    let is_entry = matches!(path.steps().last(), Some(Step::Key(_)));
    let keeps = |name: &Str| VOCABULARY.users_map.fits(&Words::of(name));

    (is_entry && path.names().rev().skip(1).any(keeps))
        || VOCABULARY.credential.fits(&Words::at(path))
            && !VOCABULARY.about_credential.fits(&Words::at(path))
}

/// Whether the value, or the document that it lies in, is text that a service may well store as it is written.
pub fn is_free_form(path: &Path) -> bool {
    let is_text = |name: &Str| VOCABULARY.free_text.fits(&Words::of(name));

    is_opaque(path) || path.names().any(is_text)
}
