//! Tells code from literal text and comments without parsing, so that it also works on broken files.

use std::ops::Range;
use std::path::Path;

/// The parser has a limit of its own, but starts counting afresh in each heredoc.
const MAX_NESTING: usize = 128;
/// How many separators lie in one piece of a long object.
const PIECE_LENGTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Code,
    /// Code in which a line break means nothing: directly within `(`, `[`, `${` or an object `for`.
    Flowing,
    Text,
    Comment,
}

#[derive(Clone, Debug)]
pub struct Heredoc {
    /// From `<<` to the end of the closing marker.
    pub whole: Range<usize>,
    pub body: Range<usize>,
    pub indented: bool,
}

pub struct Scan {
    /// One for each byte.
    pub classes: Vec<Class>,
    /// Those that lie in no other heredoc, in order.
    pub heredocs: Vec<Heredoc>,
    /// Where the nesting first goes beyond the limit.
    pub too_deep: Option<usize>,
    /// For each object of very many members: its opening brace, some of its separators, and its closing brace.
    pub long_objects: Vec<Vec<usize>>,
}

enum Frame<'a> {
    Bracket {
        flowing: bool,
    },
    Object {
        separators: usize,
        cuts: Vec<usize>,
    },
    Quoted,
    Heredoc {
        marker: &'a str,
        found: Heredoc,
    },
    /// The whole input is a template.
    Template,
}

struct Scanner<'a> {
    text: &'a str,
    frames: Vec<Frame<'a>>,
    scan: Scan,
}

pub fn scan_code(text: &str) -> Scan {
    Scanner::run(text, Vec::new())
}

pub fn scan_template(text: &str) -> Scan {
    Scanner::run(text, vec![Frame::Template])
}

impl<'a> Scanner<'a> {
    fn run(text: &'a str, frames: Vec<Frame<'a>>) -> Scan {
        let scan = Scan {
            classes: Vec::with_capacity(text.len()),
            heredocs: Vec::new(),
            too_deep: None,
            long_objects: Vec::new(),
        };

        let mut scanner = Self { text, frames, scan };
        while let Some(rest) = text.get(scanner.at()..).filter(|rest| !rest.is_empty()) {
            let (length, class) = match scanner.frames.last() {
                None | Some(Frame::Bracket { flowing: false } | Frame::Object { .. }) => {
                    scanner.code(rest, Class::Code)
                }
                Some(Frame::Bracket { flowing: true }) => scanner.code(rest, Class::Flowing),
                Some(_) => scanner.literal(rest),
            };

            if scanner.frames.len() > MAX_NESTING {
                scanner.scan.too_deep = scanner.scan.too_deep.or(Some(scanner.at()));
            }

            scanner.scan.classes.resize(scanner.at() + length, class);
        }

        scanner.scan
    }

    fn at(&self) -> usize {
        self.scan.classes.len()
    }

    fn code(&mut self, rest: &'a str, class: Class) -> (usize, Class) {
        match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => return (first_line(rest).len(), Class::Comment),
            [b'/', b'*', ..] => {
                let length = rest[2..].find("*/").map_or(rest.len(), |end| end + 4);
                return (length, Class::Comment);
            }
            [b'<', b'<', ..] => {
                if let Some(length) = self.open_heredoc(rest) {
                    return (length, Class::Code);
                }
            }
            [b'"', ..] => self.frames.push(Frame::Quoted),
            [b'(' | b'[', ..] => self.frames.push(Frame::Bracket { flowing: true }),
            [b'{', ..] => self.open_brace(&rest[1..]),
            [b',' | b'\n', ..] => self.pass_separator(&rest[1..]),
            [b')' | b']' | b'}', ..] => self.close_bracket(),
            _ => {}
        }

        (first_char(rest), class)
    }

    fn open_brace(&mut self, inside: &str) {
        let flowing = starts_for(inside);

        // A block's brace follows a name or a label.
        let before = self.text[..self.at()].trim_end_matches([' ', '\t']);
        let is_object = before.ends_with(['=', ':', ',', '(', '[', '?', '>', '\n']);

        self.frames.push(if is_object && !flowing {
            Frame::Object {
                separators: 0,
                cuts: vec![self.at()],
            }
        } else {
            Frame::Bracket { flowing }
        });
    }

    fn pass_separator(&mut self, after: &str) {
        let at = self.at();
        let Some(Frame::Object { separators, cuts }) = self.frames.last_mut() else {
            return;
        };

        *separators += 1;

        // A piece must not start as a `for` expression does.
        let may_be_for =
            || after.trim_start().starts_with(['#', '/']) || after.trim_start().starts_with("for");
        if *separators >= PIECE_LENGTH && !may_be_for() {
            *separators = 0;
            cuts.push(at);
        }
    }

    fn close_bracket(&mut self) {
        if let Some(Frame::Object { mut cuts, .. }) = self.frames.pop()
            && cuts.len() > 1
        {
            cuts.push(self.at());
            self.scan.long_objects.push(cuts);
        }
    }

    fn open_heredoc(&mut self, rest: &'a str) -> Option<usize> {
        let line = first_line(rest);
        let marker = line[2..].strip_prefix('-').unwrap_or(&line[2..]);
        if marker.is_empty() || !marker.chars().all(is_name_char) {
            return None;
        }

        let start = self.at();
        let length = rest.find('\n')? + 1;
        let body = start + length..start + length;
        let found = Heredoc {
            whole: start..start,
            body,
            indented: line.starts_with("<<-"),
        };

        self.frames.push(Frame::Heredoc { marker, found });
        Some(length)
    }

    fn close_heredoc(&mut self, rest: &str) -> Option<usize> {
        let Some(Frame::Heredoc { marker, found }) = self.frames.last() else {
            return None;
        };

        let at = self.at();
        if !self.text[..at].ends_with('\n') {
            return None;
        }

        let line = first_line(rest);
        if line.trim() != *marker {
            return None;
        }

        let found = Heredoc {
            whole: found.whole.start..at + line.len(),
            body: found.body.start..at,
            ..*found
        };

        self.frames.pop();
        let is_heredoc = |frame: &Frame| matches!(frame, Frame::Heredoc { .. });
        if !self.frames.iter().any(is_heredoc) {
            self.scan.heredocs.push(found);
        }

        Some(line.len())
    }

    fn literal(&mut self, rest: &str) -> (usize, Class) {
        if let Some(length) = self.close_heredoc(rest) {
            return (length, Class::Code);
        }

        let quoted = matches!(self.frames.last(), Some(Frame::Quoted));
        match rest.as_bytes() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (3, Class::Text),
            [b'$' | b'%', b'{', ..] => {
                self.frames.push(Frame::Bracket { flowing: true });
                (2, Class::Code)
            }
            [b'\\', _, ..] if quoted => (1 + first_char(&rest[1..]), Class::Text),
            // An unclosed string ends with its line, which keeps the damage to that line.
            [b'"' | b'\n', ..] if quoted => {
                self.frames.pop();
                (1, Class::Code)
            }
            _ => (first_char(rest), Class::Text),
        }
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

fn first_char(text: &str) -> usize {
    text.chars().next().map_or(0, char::len_utf8)
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Whether the text after a `{` is the `for` keyword, and not a member of that name.
fn starts_for(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        text = match text.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => &text[first_line(text).len()..],
            [b'/', b'*', ..] => text.split_once("*/").map_or("", |(_, after)| after),
            _ => break,
        };
    }

    text.strip_prefix("for").is_some_and(|after| {
        after.starts_with(char::is_whitespace) && after.trim_start().starts_with(is_name_char)
    })
}

/// The text with a `*` for each character that could belong to a secret, and without comments.
pub(super) fn mask_literals(path: &Path, text: &str) -> String {
    let classes = scan_code(text).classes;
    let is_values = path.to_string_lossy().contains(".tfvars");

    let mut masked = String::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        mask_line(line, &classes[start..], is_values, &mut masked);
        start += line.len();
    }

    masked
}

/// `classes` starts with that of the line's first byte.
fn mask_line(line: &str, classes: &[Class], is_values: bool, masked: &mut String) {
    let is_code = |at: usize| matches!(classes[at], Class::Code | Class::Flowing);
    let separator = line
        .match_indices(['=', ':'])
        .map(|(at, _)| at)
        .find(|at| is_code(*at));
    let is_header = separator.is_none() && is_code(0) && line.trim_end().ends_with('{');

    // What follows a name is its value. In a broken line, a secret can lie outside the quotes as well.
    let quotes = line.match_indices('"').filter(|(at, _)| is_code(*at));
    let is_unbalanced = quotes.count() % 2 == 1;
    let masks_code = is_values || is_unbalanced;

    for (at, c) in line.char_indices() {
        let in_value = !is_header && separator.is_none_or(|separator| at > separator);
        match classes[at] {
            _ if c == '\n' => masked.push(c),
            Class::Comment => {}
            Class::Text if in_value => masked.push('*'),
            _ if in_value && masks_code && !" \"'=:,[]{}".contains(c) => masked.push('*'),
            _ => masked.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(name: &str, text: &str) -> String {
        mask_literals(Path::new(name), text)
    }

    #[test]
    fn snippets_keep_code_and_labels_and_lose_text() {
        assert_eq!(
            masked("a.tf", "resource \"a\" \"b\" {"),
            "resource \"a\" \"b\" {"
        );

        assert_eq!(
            masked("a.tf", "x = \"ab${var.c}\" # old: pw"),
            "x = \"**${var.c}\" "
        );

        assert_eq!(
            masked("a.tf", "x = <<E\nk = pw\nE\n"),
            "x = <<E\n******\nE\n"
        );
    }

    #[test]
    fn a_secret_outside_its_quotes_is_masked_too() {
        assert_eq!(
            masked("a.tfvars", "password = hunter2!"),
            "password = ********"
        );

        assert_eq!(
            masked("a.tf", "password = \"hun\"ter2\""),
            "password = \"***\"****\""
        );
    }
}
