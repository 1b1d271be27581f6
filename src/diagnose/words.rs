//! Splits a name into its words.

use crate::model::Path;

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

    pub fn singulars(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|word| singular(word))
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
