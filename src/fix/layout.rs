//! Lines up `=` signs and trailing comments as `terraform fmt` does, and changes nothing else.

use std::ops::Range;

use crate::config::syntax::Source;
use crate::config::syntax::scan::{Class, scan_code};

/// A line, where a heredoc counts as part of the line that opens it.
struct Line {
    range: Range<usize>,
    /// The first `=`, unless the value goes on over further lines.
    assign: Option<usize>,
    /// The first `=`, if it does.
    opening: Option<usize>,
    comment: Option<usize>,
}

/// Whether the `=` at `at` is no part of an operator such as `==`, `<=` or `=>`.
fn is_assignment(bytes: &[u8], at: usize) -> bool {
    let ends_operator = b"=!<>".contains(&bytes[at.saturating_sub(1)]);
    let starts_operator = matches!(bytes.get(at + 1), Some(b'=' | b'>'));

    !ends_operator && !starts_operator
}

fn lines(text: &str) -> Vec<Line> {
    let scan = scan_code(text);
    let bytes = text.as_bytes();
    let mut heredocs = scan.heredocs.iter().peekable();
    let mut lines = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let start = at;
        let mut assign = None;
        let mut comment = None;
        let mut depth = 0;
        while at < bytes.len() && (bytes[at] != b'\n' || scan.classes[at] == Class::Comment) {
            if let Some(heredoc) = heredocs.next_if(|heredoc| heredoc.whole.start == at) {
                at = heredoc.whole.end;
                continue;
            }

            match (scan.classes[at], bytes[at]) {
                (Class::Comment, _) => comment = comment.or(Some(at)),
                (_, b' ' | b'\t' | b'\r') => {}
                (class, byte) => {
                    comment = None;
                    match byte {
                        _ if class == Class::Text => {}
                        b'=' if assign.is_none() && is_assignment(bytes, at) => assign = Some(at),
                        b'(' | b'[' | b'{' if assign.is_some() => depth += 1,
                        b')' | b']' | b'}' if assign.is_some() => depth -= 1,
                        _ => {}
                    }
                }
            }

            at += 1;
        }

        at = (at + 1).min(bytes.len());
        let comment = comment.filter(|at| !text[start..*at].trim().is_empty());
        lines.push(Line {
            range: start..at,
            assign: assign.filter(|_| depth == 0),
            opening: assign.filter(|_| depth > 0),
            comment,
        });
    }

    lines
}

/// Within each run of lines that have a `cell`, puts the cells one space after the longest text before them.
fn align_cells(text: &str, cell: fn(&Line) -> Option<usize>) -> String {
    let lead = |line: &Line, at: usize| text[line.range.start..at].trim_end();
    let mut out = String::with_capacity(text.len());
    for run in lines(text).chunk_by(|a, b| cell(a).is_some() == cell(b).is_some()) {
        let width = run
            .iter()
            .filter_map(|line| Some(lead(line, cell(line)?).chars().count()))
            .max()
            .unwrap_or(0);

        for line in run {
            match cell(line) {
                Some(at) => {
                    let padding = " ".repeat(width + 1 - lead(line, at).chars().count());
                    out.extend([lead(line, at), &padding, &text[at..line.range.end]]);
                }
                None => out.push_str(&text[line.range.clone()]),
            }
        }
    }

    out
}

/// A value that goes on over further lines is lined up with nothing.
fn unpad_openings(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for Line { range, opening, .. } in lines(text) {
        match opening {
            Some(at) => out.extend([text[range.start..at].trim_end(), " ", &text[at..range.end]]),
            None => out.push_str(&text[range]),
        }
    }

    out
}

pub fn align(text: &str) -> String {
    let assigned = align_cells(&unpad_openings(text), |line| line.assign);
    align_cells(&assigned, |line| line.comment)
}

pub fn is_aligned(source: &Source) -> bool {
    !source.is_json() && !source.is_document() && align(&source.text) == source.text
}

#[cfg(test)]
mod tests {
    use super::align;

    #[test]
    fn runs_are_aligned_and_a_value_of_several_lines_ends_one() {
        let loose = "a = 1 # one\nlong    = \"x == y\" # two\nmap   = {\n  k = 1\n}\nb = <<E\nx   = 1\nE\ncc = 2\n";
        let tidy = "a    = 1        # one\nlong = \"x == y\" # two\nmap = {\n  k = 1\n}\nb  = <<E\nx   = 1\nE\ncc = 2\n";
        assert_eq!(align(loose), tidy);
        assert_eq!(align(tidy), tidy);
    }
}
