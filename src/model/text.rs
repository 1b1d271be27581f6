//! Keeps users' text as text, in a terminal and in HCL.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

pub type Str = Arc<str>;

/// Stands where a secret was.
pub const HIDDEN: &str = "(sensitive)";

/// Stands where a secret was that the other sides do not share. Equal secrets have equal numbers.
pub fn hidden_numbered(number: usize) -> String {
    format!("(sensitive {number})")
}

/// Whether something stands where a secret was.
pub fn has_hidden_part(text: &str) -> bool {
    text.split("(sensitive").skip(1).any(|rest| {
        let after_number = rest.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
        after_number.starts_with(')')
    })
}

/// Characters that a terminal acts on, and those that reorder or break a line.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_escaped(out: &mut String, c: char) {
    match c {
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        c if is_unprintable(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
        c => out.push(c),
    }
}

/// One line that is safe to print.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }

    let mut out = String::new();
    for c in text.chars() {
        push_escaped(&mut out, c);
    }

    out.into()
}

/// JSON that is safe to print. An encoder escapes the controls below the space, and leaves the others as they are.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| c > '~' && is_unprintable(c);
    if !json.contains(needs_escape) {
        return json.into();
    }

    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if needs_escape(c) {
            push_escaped(&mut out, c);
        } else {
            out.push(c);
        }
    }

    out.into()
}

/// The HCL string literal that evaluates to `text`.
pub fn quote(text: &str) -> String {
    let mut out = String::from('"');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '$' | '%' if chars.peek() == Some(&'{') => out.extend([c, c]),
            c => push_escaped(&mut out, c),
        }
    }

    out + "\""
}

/// The same text as a recent one takes no more room. A large state and its findings repeat a few texts endlessly.
pub fn shared(text: &str) -> Str {
    const SLOTS: usize = 4096;
    thread_local!(static RECENT: RefCell<Vec<Str>> = RefCell::new(vec![Default::default(); SLOTS]));
    let slot = BuildHasherDefault::<DefaultHasher>::new().hash_one(text) as usize % SLOTS;
    RECENT.with_borrow_mut(|recent| {
        if *recent[slot] != *text {
            recent[slot] = text.into();
        }

        recent[slot].clone()
    })
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

/// An HCL object key, bare where that is legal.
pub fn object_key(key: &str) -> Cow<'_, str> {
    if is_identifier(key) && key != "for" {
        key.into()
    } else {
        quote(key).into()
    }
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// The first three, and how many more there are.
pub fn some_of(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    let more = items.len().saturating_sub(3);
    let named = join(items.take(3), ", ");
    if more == 0 {
        named
    } else {
        format!("{named} and {more} more")
    }
}

/// At most `width` columns of `text`, ending in `..` if it was cut.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }

    let (kept, _) = text.unicode_truncate(width.saturating_sub(2));
    let dots = &".."[..width.min(2)];
    format!("{kept}{dots}").into()
}

/// "1 finding", "2 findings".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_disarms_templates_and_escapes() {
        assert_eq!(
            quote("a\"${b}%{c}\\\n\x1b$"),
            r#""a\"$${b}%%{c}\\\n\u001b$""#
        );
    }

    #[test]
    fn escape_sequences_are_shown_as_text() {
        assert_eq!(printable("\x1b[2J\u{202e}é"), "\\u001b[2J\\u202eé");
    }
}
