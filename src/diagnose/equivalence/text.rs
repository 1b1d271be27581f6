//! Case and white space.

use std::sync::LazyLock;

use regex::Regex;

use super::{Fit, Pair};
use crate::model::Value;

/// Values in which case never counts: mail addresses, UUIDs, MAC addresses and fingerprints, colours, Azure's ids.
static CASELESS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:\w+:)?[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+",
        "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5,}|[0-9a-f]{40}|[0-9a-f]{64}|#[0-9a-f]{6}",
        "/(?:subscriptions|providers/microsoft[a-z.]+)/[ -~]+",
    ];

    Regex::new(&format!("(?i-u)^(?:{})$", forms.join("|"))).expect("a valid pattern")
});

/// Last words of attributes that take one of a fixed set of words.
const CHOICES: &str = "type protocol mode location region sku tier level action direction effect status state method \
    engine format algorithm window day week class kind permission privilege charset collation encoding frequency unit \
    severity edition operator scheme version priority visibility size shape flavor family plan";

/// Words of attributes that hold a name. Some services fold these, so it counts only once the write is seen undone.
const NAMES: &str = "name username user login identifier policy tag group role domain host hostname alias schema \
    database owner member email slug";

/// Words of attributes in which a capital is meant.
const EXACT: &str = "path handler key prefix suffix pattern regex description display friendly comment title command \
    arg file filename image bucket url uri value content text expression filter query branch";

pub fn is_lowered(config: &Value, live: &Value) -> bool {
    config != live
        && config
            .as_str()
            .is_some_and(|text| Some(&*text.to_lowercase()) == live.as_str())
}

pub(super) fn case(pair: &Pair) -> Option<Fit> {
    let written = pair.written;
    let read = pair.read;
    (written != read && written.to_lowercase() == read.to_lowercase()).then_some(())?;
    let is_one_case = read == read.to_lowercase() || read == read.to_uppercase();
    let is_word = !written.contains(['/', '\n']) && !pair.name.has(EXACT);
    let is_constant = read.starts_with(char::is_alphabetic)
        && read
            .chars()
            .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');

    Some(if CASELESS.is_match(read) {
        Fit::folded_if(is_one_case || read.starts_with('/'))
    } else if pair.name.ends_in(CHOICES) || (is_constant && !pair.name.has(NAMES)) {
        let is_phrase =
            written.contains('.') || (written.contains(' ') && !pair.name.has("location region"));
        Fit::Folded.only_if(is_word && !is_phrase)
    } else {
        Fit::Equal.only_if(is_word && is_one_case && pair.name.has(NAMES))
    })
}

/// Runs of white space as one space, and none beside a comma. Within quotes it stays.
fn collapsed(text: &str) -> String {
    let mut out = String::new();
    let mut quote = None;
    let mut has_gap = false;
    let mut is_escaped = false;
    for c in text.trim().chars() {
        if quote.is_none() && c.is_whitespace() {
            has_gap = true;
            continue;
        }

        out.extend(
            (std::mem::take(&mut has_gap) && c != ',' && !out.ends_with(',')).then_some(' '),
        );

        out.push(c);
        quote = match (quote, c) {
            _ if is_escaped => quote,
            (None, '"' | '\'' | '`') => Some(c),
            (Some(open), _) if open == c => None,
            _ => quote,
        };

        is_escaped = c == '\\' && !is_escaped;
    }

    out
}

pub(super) fn whitespace(pair: &Pair) -> Option<Fit> {
    let written = pair.written;
    let read = pair.read;
    (written != read && !read.trim().is_empty()).then_some(())?;
    let lines = |text: &str| {
        text.trim()
            .lines()
            .map(|line| line.trim_end().to_owned())
            .collect::<Vec<_>>()
    };

    let is_exact = pair
        .name
        .has("separator delimiter prefix suffix pattern regex");

    if lines(written) == lines(read) {
        let gained_line_end = read.strip_suffix('\n') == Some(written);

        // A stray line end in a lone value is also a common thing to correct.
        let is_lone_value = pair.name.ends_in("value content") && !written.trim().contains('\n');
        return Some(
            Fit::folded_if((read.len() < written.len() || gained_line_end) && !is_lone_value)
                .only_if(!is_exact),
        );
    }

    // In a program, indentation and line breaks carry meaning, and a comment ends with its line.
    let has_comment = ["#", "//", "--"]
        .iter()
        .any(|mark| written.contains(mark) || read.contains(mark));

    let is_prose = pair
        .name
        .has("description comment filter expression query condition statement sql dn note");

    let is_list = !written.contains('\n') && written.replace(", ", ",") == read.replace(", ", ",");
    let is_safe = (is_prose || is_list) && !is_exact && !pair.name.has("command script arg");
    let fit =
        Fit::folded_if(read.len() < written.len() && !read.trim().contains('\n')).only_if(is_safe);
    (collapsed(written) == collapsed(read)
        && !(has_comment && (written.contains('\n') || read.contains('\n'))))
    .then_some(fit)
}
