//! What an attribute's name says about it. `500m` is a duration under one name, and half a CPU under another.

use super::vocabulary::VOCABULARY;
use super::words::Words;
use crate::model::{Path, Step, Str};

/// The words of a name without plurals, and without those that any name has.
pub fn telling(words: &Words) -> impl Iterator<Item = String> {
    words
        .singulars()
        .filter(|word| !VOCABULARY.generic_word.fits(word))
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

/// Whether its name only passes for that of free text, as it says what kind of amount the value is.
pub fn is_qualified_value(path: &Path) -> bool {
    VOCABULARY.amount_value.fits(&Words::at(path)) && !is_opaque(path)
}
