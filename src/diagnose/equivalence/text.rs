//! Case and white space.

use super::{Fit, Pair};
use crate::diagnose::vocabulary::VOCABULARY;
use crate::model::Value;

pub fn is_lowered(config: &Value, live: &Value) -> bool {
    config != live
        && config
            .as_str()
            .is_some_and(|text| Some(&*text.to_lowercase()) == live.as_str())
}

pub(super) fn case(pair: &Pair) -> Option<Fit> {
    let written = pair.written;
    let read = pair.read;
    if written == read || written.to_lowercase() != read.to_lowercase() {
        return None;
    }

    let is_one_case = read == read.to_lowercase() || read == read.to_uppercase();
    let is_word = !written.contains(['/', '\n']) && !VOCABULARY.case_sensitive.fits(&pair.name);
    let is_constant = read.starts_with(char::is_alphabetic)
        && read
            .chars()
            .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');

    Some(if VOCABULARY.caseless_value.fits(read) {
        Fit::folded_if(is_one_case || read.starts_with('/'))
    } else if VOCABULARY.choice.fits(&pair.name)
        || (is_constant && !VOCABULARY.foldable_name.fits(&pair.name))
    {
        let is_phrase =
            written.contains('.') || (written.contains(' ') && !VOCABULARY.place.fits(&pair.name));
        Fit::Folded.only_if(is_word && !is_phrase)
    } else {
        Fit::Equal.only_if(is_word && is_one_case && VOCABULARY.foldable_name.fits(&pair.name))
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

        if has_gap && c != ',' && !out.ends_with(',') {
            out.push(' ');
        }

        has_gap = false;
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
    if written == read || read.trim().is_empty() {
        return None;
    }

    let is_exact = VOCABULARY.space_sensitive.fits(&pair.name);
    let is_shorter = read.len() < written.len();

    if trimmed_lines(written).eq(trimmed_lines(read)) {
        let gained_line_end = read.strip_suffix('\n') == Some(written);

        // A stray line end in a lone value is also a common thing to correct.
        let is_lone_value =
            VOCABULARY.lone_value.fits(&pair.name) && !written.trim().contains('\n');
        let is_folded = (is_shorter || gained_line_end) && !is_lone_value;
        return Some(Fit::folded_if(is_folded).only_if(!is_exact));
    }

    // In a program, indentation and line breaks carry meaning, and a comment ends with its line.
    let has_comment = VOCABULARY.comment.fits(written) || VOCABULARY.comment.fits(read);
    let has_lines = written.contains('\n') || read.contains('\n');
    if collapsed(written) != collapsed(read) || (has_comment && has_lines) {
        return None;
    }

    let is_prose = VOCABULARY.prose.fits(&pair.name);
    let is_list = !written.contains('\n') && written.replace(", ", ",") == read.replace(", ", ",");
    let is_safe = (is_prose || is_list) && !is_exact && !VOCABULARY.program.fits(&pair.name);
    let is_folded = is_shorter && !read.trim().contains('\n');
    Some(Fit::folded_if(is_folded).only_if(is_safe))
}

fn trimmed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim().lines().map(str::trim_end)
}
