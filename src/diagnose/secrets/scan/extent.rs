//! Where a value ends, in text whose format is not known. In doubt, it goes on.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// The start of the next setting, in a connection string, a query or a list in one line.
const NEXT_SETTING: &str = r"[;&,] ?[A-Za-z][\w .-]{0,30}=|, ?[A-Za-z][\w-]{0,30}: ";

/// The words before the credentials in an `Authorization` header.
const SCHEMES: [&str; 6] = [
    "bearer ", "basic ", "token ", "apikey ", "digest ", "splunk ",
];

static WORD_END: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\s|</|{NEXT_SETTING}")));

static PHRASE_END: LazyLock<Regex> = LazyLock::new(|| {
    let rest_of_command = r" +(?:#|&&|\||--?[a-zA-Z]|[./]+\w|[\w.]+=|\\\r?\n)";
    pattern(&format!(
        r#"[\r\n]|</|["'][\s,;)]|{rest_of_command}|{NEXT_SETTING}"#
    ))
});

pub fn pattern(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).unicode(false).build();
    built.expect("a valid pattern")
}

/// What lies between the quotes that open at `start`, if any do.
pub fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let quotes = ["\"\"\"", "'''", "\\\"", "\"", "'", "&quot;"];
    let quote = quotes.into_iter().find(|quote| rest.starts_with(quote))?;
    let start = start + quote.len();

    let mut at = start;
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        if quote == "'" && at > start && rest.starts_with(b"''") {
            at += 2;
        } else if rest.starts_with(quote.as_bytes()) {
            return Some(start..at);
        } else {
            at += if quote == "\"" && rest[0] == b'\\' {
                2
            } else {
                1
            };
        }
    }

    Some(up_to(text, start, &['\r', '\n']))
}

pub fn word(text: &str, start: usize) -> Range<usize> {
    bare(text, start, &WORD_END)
}

/// A value that may hold spaces.
pub fn phrase(text: &str, start: usize) -> Range<usize> {
    bare(text, start, &PHRASE_END)
}

/// A value within a longer text that ends at `quote`.
pub fn enclosed(text: &str, start: usize, quote: char) -> Range<usize> {
    static ENDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        ['\'', '"'].map(|quote| pattern(&format!(r"[\r\n{quote}]|{NEXT_SETTING}")))
    });

    bare(text, start, &ENDS[usize::from(quote == '"')])
}

fn bare(text: &str, start: usize, ending: &Regex) -> Range<usize> {
    let end_after = |at: usize| {
        ending
            .find_at(text.as_bytes(), at)
            .map_or(text.len(), |end| end.start())
    };

    // A backslash carries a property over to the next line.
    let mut end = end_after(start);
    while text[start..end].ends_with('\\') && text[end..].starts_with(['\r', '\n']) {
        end = end_after(text.len() - text[end..].trim_start().len());
    }

    let value = &text[start..end];
    let value = value.trim_end_matches([' ', '\t', ';', ',', '"', '\'']);
    start..start + value.len()
}

pub fn up_to(text: &str, start: usize, endings: &[char]) -> Range<usize> {
    let length = text[start..].find(endings);
    start..length.map_or(text.len(), |length| start + length)
}

/// The lines of the YAML block whose `|` or `>` is at `start`, if one is.
pub fn block(text: &str, start: usize) -> Option<Range<usize>> {
    let header = text[start..].strip_prefix(['|', '>'])?;
    let body = header
        .trim_start_matches(['-', '+', '2', '4', ' ', '\r'])
        .strip_prefix('\n')?;

    let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let indent = indent_of(body).max(1);
    let lines = body.split_inclusive('\n');
    let lines = lines.take_while(|line| indent_of(line) >= indent || line.trim().is_empty());

    let start = text.len() - body.len();
    Some(trimmed(
        text,
        start..start + lines.map(str::len).sum::<usize>(),
    ))
}

pub fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_start().len();
    start..start + text[range].trim().len()
}

pub fn unquoted(text: &str, range: Range<usize>) -> Range<usize> {
    match text[range.clone()].as_bytes() {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => range.start + 1..range.end - 1,
        _ => range,
    }
}

pub fn without_scheme(text: &str, range: Range<usize>) -> Range<usize> {
    let value = &text[range.clone()];
    let is_used = |scheme: &&str| {
        let start = value.get(..scheme.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };

    range.start + SCHEMES.into_iter().find(is_used).map_or(0, str::len)..range.end
}
