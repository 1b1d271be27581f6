//! The words and literals that the heuristics go by. `assets/vocabulary.toml` holds and describes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use super::words::Words;
use crate::model::{Path, Value};

const SOURCE: &str = include_str!("../../assets/vocabulary.toml");

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let lists: toml::Table = entries()
        .into_iter()
        .map(|(name, entry)| (name, toml::Value::Table(entry.lists)))
        .collect();

    lists.try_into().expect("a valid vocabulary")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    // Names in general
    pub generic_word: ByText,
    pub users_map: ByWords,
    pub credential: ByWords,
    pub about_credential: ByWords,
    pub free_text: ByWords,
    pub amount_value: ByWords,
    pub write_only: ByText,
    pub merged_map: ByText,
    pub never_sent: ByText,
    pub state_only_type: ByText,
    pub access_setting: ByWords,
    pub trigger: ByWords,

    // not-returned
    pub mask: ByText,
    pub mask_symbol: ByText,

    // server-added
    pub reserved_key: ByText,
    pub service_record: ByWords,
    pub assigned_id: ByText,
    pub write_stamp: ByWords,
    pub repeated_attribute: ByText,
    pub element_name: ByText,
    pub element_value: ByText,

    // server-default
    pub required_by_nature: ByText,
    pub reference_form: ByText,
    pub choice_with_default: ByWords,
    pub default_value: ByWords,
    pub unspecified_value: ByWords,

    // reordered
    pub ordered_list: ByWords,
    pub unordered_list: ByWords,
    pub rank: ByWords,
    pub positional_text: ByText,

    // wrong-field and deprecated-alias
    pub identifier: ByWords,
    pub access_list: ByText,

    // shared-ownership: autoscalers
    pub amount: ByWords,
    pub lower_bound: ByWords,
    pub upper_bound: ByWords,
    pub storage: ByWords,
    pub scaling_switch: ByWords,
    pub automatic: ByWords,
    pub scaling: ByWords,
    pub growth: ByWords,
    pub enabling_flag: ByText,
    pub capacity_direction: ByWords,
    pub autoscaler_type: ByWords,
    pub scaled_type: ByText,

    // shared-ownership: objects that name each other
    pub attachment_type: ByWords,
    pub not_a_link: ByText,
    pub unique_id: ByText,
    pub known_by: ByText,
    pub link_value: ByText,
    pub attachments_own: ByText,
    pub elements_own: ByText,

    // Unplanned drift: a service's own books
    pub kept_record: ByWords,
    pub status: ByWords,
    pub switch_position: ByText,
    pub assigned_address: ByWords,
    pub has_address_flag: ByText,
    pub address_type: ByWords,
    pub platform_key: ByText,
    pub generated_name: ByText,

    // Unplanned drift: rules for traffic
    pub direction: ByWords,
    pub protocol_member: ByText,
    pub any_protocol: ByText,
    pub protocol_alias: ByText,

    // normalized: case and white space
    pub caseless_value: ByText,
    pub choice: ByWords,
    pub foldable_name: ByWords,
    pub case_sensitive: ByWords,
    pub place: ByWords,
    pub space_sensitive: ByWords,
    pub lone_value: ByWords,
    pub prose: ByWords,
    pub program: ByWords,
    pub comment: ByText,

    // normalized: quantities
    pub numeric_label: ByWords,
    pub fraction: ByWords,
    pub digest: ByWords,
    pub length_of_time: ByWords,
    pub not_in_seconds: ByWords,
    pub size: ByWords,
    pub version: ByWords,
    pub protocol: ByWords,
    pub platform_build: ByText,

    // normalized: addresses
    pub address_range: ByWords,
    pub dns_name: ByWords,
    pub record_part: ByWords,
    pub record_name: ByWords,
    pub record_type: ByText,
    pub zone_attribute: ByText,
    pub location_path: ByWords,

    // normalized: the names of cloud objects
    pub full_name: ByText,
    pub api_link: ByText,
    pub name_in_link: ByText,
    pub scoped_name: ByText,
    pub project_name: ByText,
    pub predefined_role: ByText,
    pub log_group: ByText,
    pub log_group_wildcard: ByText,
    pub own_full_name: ByText,
    pub own_project: ByText,
    pub project_id: ByText,
    pub project_number: ByText,
    pub assigned_form: ByText,
    pub short_reference: ByWords,
    pub full_reference: ByWords,
}

/// Whether the value at `path` is there only to set something off when it changes.
pub fn is_trigger(path: &Path) -> bool {
    VOCABULARY.trigger.fits(&Words::along(path))
}

/// A table of the file.
#[derive(Deserialize)]
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "only the test reads the description")
)]
struct Entry {
    about: String,
    examples: Vec<String>,
    look_alikes: Vec<String>,
    #[serde(flatten)]
    lists: toml::Table,
}

fn entries() -> BTreeMap<String, Entry> {
    toml::from_str(SOURCE).expect("a valid vocabulary")
}

/// A heuristic about the words of a name.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ByWords {
    words: Vec<String>,
    last_word: Vec<String>,
}

impl ByWords {
    pub fn fits(&self, name: &Words) -> bool {
        self.word_in(name).is_some() || self.last_word.iter().any(|word| name.ends_in(word))
    }

    /// As if all its words were `words`.
    pub fn fits_anywhere(&self, name: &Words) -> bool {
        self.all().any(|word| name.has(word))
    }

    /// As if all its words were `last_word`.
    pub fn fits_at_end(&self, name: &Words) -> bool {
        self.all().any(|word| name.ends_in(word))
    }

    /// The first of its `words` that `name` has.
    pub fn word_in(&self, name: &Words) -> Option<&str> {
        self.words
            .iter()
            .map(String::as_str)
            .find(|word| name.has(word))
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        self.words.iter().chain(&self.last_word)
    }
}

/// A heuristic about a text as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ByText {
    exact: Vec<String>,
    prefixes: Vec<String>,
    suffixes: Vec<String>,
    contains: Vec<String>,
    #[serde(deserialize_with = "any_pattern")]
    patterns: Option<Regex>,
}

impl ByText {
    pub fn fits(&self, text: &str) -> bool {
        self.exact.iter().any(|exact| exact == text)
            || self.strip(text).is_some()
            || self.parts_in(text).next().is_some()
            || self.patterns.as_ref().is_some_and(|any| any.is_match(text))
    }

    /// `text` without the first of the `suffixes` that it has, or else without the first of the `prefixes`.
    pub fn strip<'t>(&self, text: &'t str) -> Option<&'t str> {
        let without_suffix = self
            .suffixes
            .iter()
            .find_map(|suffix| text.strip_suffix(suffix.as_str()));
        without_suffix.or_else(|| {
            self.prefixes
                .iter()
                .find_map(|prefix| text.strip_prefix(prefix.as_str()))
        })
    }

    /// Those of `contains` that `text` has, in the order of the list.
    pub fn parts_in(&self, text: &str) -> impl Iterator<Item = &str> {
        self.contains
            .iter()
            .map(String::as_str)
            .filter(move |part| text.contains(part))
    }

    /// What `object` has under the `exact` names, in the order of the list.
    pub fn members_of<'v>(&self, object: &'v Value) -> impl Iterator<Item = &'v Value> {
        self.exact.iter().filter_map(move |name| object.get(name))
    }
}

fn any_pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    let patterns = Vec::<String>::deserialize(deserializer)?;
    let any = format!("(?i-u)^(?:{})$", patterns.join("|"));
    Regex::new(&any).map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Heuristic {
        ByWords(ByWords),
        ByText(ByText),
    }

    #[test]
    fn every_entry_fits_its_examples_and_none_of_its_look_alikes() {
        LazyLock::force(&VOCABULARY);

        for (name, entry) in entries() {
            assert!(entry.about.ends_with('.'), "{name} needs a sentence");
            assert!(!entry.examples.is_empty(), "{name} needs an example");
            assert!(!entry.look_alikes.is_empty(), "{name} needs a look-alike");

            let heuristic: Heuristic = entry.lists.try_into().unwrap();
            let fits = |text: &str| match &heuristic {
                Heuristic::ByWords(heuristic) => heuristic.fits(&Words::of(text)),
                Heuristic::ByText(heuristic) => heuristic.fits(text),
            };

            for example in &entry.examples {
                assert!(fits(example), "{name} must fit {example}");
            }

            for look_alike in &entry.look_alikes {
                assert!(!fits(look_alike), "{name} must not fit {look_alike}");
            }
        }
    }
}
