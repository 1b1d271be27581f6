//! Whether a part of an object holds settings about access or security, which no fix may hide or weaken unasked.

use super::vocabulary::VOCABULARY;
use super::words::Words;
use super::{Subject, document};
use crate::model::{Path, Schema, Value};

/// By the names on the way to `path` and within it. Those within come from the schema, and from `values`, which lie at
/// `path`.
pub fn governs_access(subject: &Subject, path: &Path, values: &[&Value]) -> bool {
    let is_named_so = |name: &str| VOCABULARY.access_setting.fits(&Words::of(name));
    if path.names().any(|name| is_named_so(name)) {
        return true;
    }

    // The keys of tags and labels are the user's own words.
    if VOCABULARY.users_map.fits(&Words::at(path)) && values.iter().all(|value| is_map(value)) {
        return false;
    }

    // The lists and documents of a firewall or a secret have plain names, such as `source_ranges`.
    let is_whole = |value: &&Value| value.as_array().is_some() || document(value).is_some();
    if values.iter().any(is_whole) && is_named_so(subject.address.type_name()) {
        return true;
    }

    let declares_setting = |schema: &Schema| schema.member_names().any(|name| is_setting(name));
    let schema = subject.schema_at(path);

    schema.is_some_and(|schema| schema.holds(&declares_setting))
        || values.iter().any(|value| holds_setting(value))
}

fn is_map(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some()
}

fn is_setting(name: &str) -> bool {
    let word = VOCABULARY.access_setting.word_in(&Words::of(name));
    word.is_some()
}

fn holds_setting(value: &Value) -> bool {
    if let Some(inner) = document(value) {
        return holds_setting(&inner);
    }

    let mut members = value.entries();
    members.any(|(name, member)| is_setting(name) || holds_setting(member))
        || value.items().iter().any(holds_setting)
}
