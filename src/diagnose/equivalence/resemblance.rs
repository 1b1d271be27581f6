//! Pairs of texts that could be one thing in two forms. That decides no verdict. It names the cause once a difference is
//! known to return.

use std::collections::BTreeSet;

use super::Pair;
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::words::Words;
use crate::model::{Path, Value};

/// A shorter start is shared by too many words.
const MIN_ABBREVIATION: usize = 3;
const MIN_STEM: usize = 6;

/// A text of this many words is the same text with a few of them rewritten.
const MIN_PROSE_WORDS: usize = 5;

/// What storing a fraction in fewer bits can change, as a part of it.
const ROUNDING: f64 = 1e-4;

pub fn resembles(config: &Value, live: &Value, path: &Path) -> bool {
    let (Some(written), Some(read)) = (config.scalar_text(), live.scalar_text()) else {
        return false;
    };
    if config.is_blank() || live.is_blank() {
        return false;
    }

    let pair = Pair {
        written: &written,
        read: &read,
        path,
        name: Words::at(path),
        object: &Value::Null,
    };

    if let (Ok(written), Ok(read)) = (written.parse::<f64>(), read.parse::<f64>()) {
        let is_rounded = written.fract() != 0.0 && ((written - read) / written).abs() < ROUNDING;
        return is_rounded || !pair.matches().is_empty();
    }

    !pair.matches().is_empty()
        || differ_in_spelling_alone(config, live)
        || shares_words(&written, &read)
        || VOCABULARY.assigned_form.fits(&written) != VOCABULARY.assigned_form.fits(&read)
}

/// They have the same letters and digits, in whatever case and with whatever stands between them.
pub fn differ_in_spelling_alone(config: &Value, live: &Value) -> bool {
    let texts = config.as_str().zip(live.as_str());
    texts.is_some_and(|(written, read)| {
        letters(written) == letters(read) && written.contains(char::is_alphabetic)
    })
}

fn letters(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// Each word of the shorter text is in the longer one, or most are if it is prose.
fn shares_words(a: &str, b: &str) -> bool {
    let mut texts = [a, b].map(|text| Words::of(text).singulars().collect::<BTreeSet<_>>());
    texts.sort_by_key(BTreeSet::len);
    let [shorter, longer] = &texts;

    let has_kin =
        |word: &&String| longer.contains(*word) || longer.iter().any(|other| are_kin(word, other));
    let lost = shorter.len() - shorter.iter().filter(has_kin).count();

    !shorter.is_empty() && lost <= shorter.len() / MIN_PROSE_WORDS
}

/// `int` and `integer`, or `encrypted` and `encryption`.
fn are_kin(a: &str, b: &str) -> bool {
    let pairs = a.chars().zip(b.chars());
    let shared = pairs
        .take_while(|(a, b)| a == b && a.is_alphabetic())
        .count();
    let shorter = a.chars().count().min(b.chars().count());

    shared >= MIN_STEM || (shared == shorter && shared >= MIN_ABBREVIATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(written: &str, read: &str) -> bool {
        resembles(&written.into(), &read.into(), &Path::attr("v"))
    }

    #[test]
    fn a_service_completes_shortens_or_resolves_a_value() {
        assert!(fits("ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED"));
        assert!(fits("West Europe", "westeurope"));
        assert!(fits("orders", "sales.public.orders"));
        assert!(fits("0.1", "0.10000000149"));
        assert!(fits(
            "alias/logs",
            "arn:aws:kms:eu-west-1:111122223333:key/1a"
        ));
    }

    #[test]
    fn another_choice_is_no_other_form() {
        assert!(!fits("t3.small", "t3.large"));
        assert!(!fits("1.27", "1.28"));
        assert!(!fits("100", "1000"));
        assert!(!fits("enabled", "disabled"));
    }
}
