//! Rewrites Go's regular expressions for the regex crate.
//!
//! The two match alike but read differently. In Go `\d`, `\s`, `\w` and `\b` are ASCII, classes neither nest nor have
//! operators, and a brace that starts no count is a literal.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::config::lang::Evaluated;

pub const INVALID: &str = "the pattern is not a valid regular expression";
/// Go's own limit.
const MAX_REPEAT: u32 = 1000;

static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\{(0|[1-9][0-9]*)(?:,(0|[1-9][0-9]*)?)?\}").expect("a valid pattern")
});
static GROUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\(\?(?:P?<([0-9A-Za-z_]+)>|([imsU]*(?:-[imsU]+)?)([:)]))")
        .expect("a valid pattern")
});
static NAMED_CLASS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\[:\^?(.*?):\]").expect("a valid pattern"));

/// Go lets a group's name start with a digit, and the crate does not.
pub fn group_alias(name: &str) -> String {
    format!("_{name}")
}

pub fn group_name(alias: &str) -> &str {
    alias.strip_prefix('_').unwrap_or(alias)
}

enum Atom {
    Char(char),
    Class(String),
}

struct Reader<'a> {
    rest: &'a str,
}

pub fn translate(pattern: &str) -> Evaluated<String> {
    Reader { rest: pattern }
        .pattern()
        .ok_or_else(|| INVALID.into())
}

impl Atom {
    fn written(self) -> String {
        match self {
            Self::Char(c) => format!("\\x{{{:x}}}", u32::from(c)),
            Self::Class(class) => class,
        }
    }
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.take(c.len_utf8()).map(|_| c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.starts_with(prefix) && self.take(prefix.len()).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    fn pattern(&mut self) -> Option<String> {
        let mut out = String::new();
        let mut after_repeat = false;
        while !self.rest.is_empty() {
            let count = COUNT.captures(self.rest);
            let repeats = count.is_some() || self.rest.starts_with(['*', '+', '?']);
            if repeats && after_repeat {
                return None;
            }

            let piece = if repeats {
                self.repeat(count)?
            } else {
                self.term()?
            };
            out.push_str(&piece);
            after_repeat = repeats;
        }

        Some(out)
    }

    /// `*`, `+`, `?` or the `count` in braces, with the `?` that may make it lazy.
    fn repeat(&mut self, count: Option<Captures>) -> Option<String> {
        let length = match count {
            Some(count) if !is_within_limit(&count) => return None,
            Some(count) => count[0].len(),
            None => 1,
        };

        let mut repeat = self.take(length)?.to_owned();
        if self.eat("?") {
            repeat.push('?');
        }

        Some(repeat)
    }

    fn term(&mut self) -> Option<String> {
        if self.rest.starts_with("(?") {
            let group = GROUP.captures(self.rest)?;
            let whole = self.take(group[0].len())?;
            return Some(match group.get(1) {
                Some(name) => format!("(?P<{}>", group_alias(name.as_str())),
                None if whole == "(?)" => String::new(),
                None => whole.to_owned(),
            });
        }

        if self.eat("\\Q") {
            let quoted = self.until("\\E").or_else(|| self.take(self.rest.len()))?;
            return Some(regex::escape(quoted));
        }

        for anchor in ["\\A", "\\z", "\\b", "\\B"] {
            if self.eat(anchor) {
                return Some(format!("(?-u:{anchor})"));
            }
        }

        if self.rest.starts_with(['(', ')', '|', '^', '$', '.']) {
            return self.take(1).map(str::to_owned);
        }

        if self.eat("[") {
            self.class()
        } else {
            self.atom().map(Atom::written)
        }
    }

    fn class(&mut self) -> Option<String> {
        let mut out = String::from(if self.eat("^") { "[^" } else { "[" });
        loop {
            if let Some(named) = NAMED_CLASS.captures(self.rest) {
                regex_syntax::ast::ClassAsciiKind::from_name(&named[1])?;
                out.push_str(self.take(named[0].len())?);
            } else {
                out.push_str(&self.class_member()?);
            }

            if self.eat("]") {
                return Some(out + "]");
            }
        }
    }

    /// One atom, or a range of characters.
    fn class_member(&mut self) -> Option<String> {
        let low = self.atom()?;
        let may_start_range = matches!(low, Atom::Char(_)) && !self.rest.starts_with("-]");
        if !may_start_range || !self.eat("-") {
            return Some(low.written());
        }

        match self.atom()? {
            high @ Atom::Char(_) => Some(format!("{}-{}", low.written(), high.written())),
            Atom::Class(_) => None,
        }
    }

    /// What is in braces, or else the next `length` bytes.
    fn braced_or(&mut self, length: usize) -> Option<&'a str> {
        if self.eat("{") {
            self.until("}")
        } else {
            self.take(length)
        }
    }

    fn atom(&mut self) -> Option<Atom> {
        if !self.eat("\\") {
            return self.next().map(Atom::Char);
        }

        let octal = self
            .rest
            .bytes()
            .take(3)
            .take_while(|byte| matches!(byte, b'0'..=b'7'))
            .count();

        if octal > 1 || self.rest.starts_with('0') {
            return code_point(self.take(octal)?, 8);
        }

        let letter = self.next()?;
        let class = |members: &str, negated: bool| {
            Atom::Class(format!("[{}{members}]", if negated { "^" } else { "" }))
        };

        Some(match letter {
            'd' | 'D' => class("0-9", letter == 'D'),
            's' | 'S' => class(r"\t\n\f\r ", letter == 'S'),
            'w' | 'W' => class("0-9A-Za-z_", letter == 'W'),
            'p' | 'P' => {
                let name = self.braced_or(1)?;
                let property = name.strip_prefix('^').unwrap_or(name);
                class(&format!("\\{letter}{{{property}}}"), name.starts_with('^'))
            }
            'x' => code_point(self.braced_or(2)?, 16)?,
            'a' => Atom::Char('\x07'),
            'f' => Atom::Char('\x0c'),
            'n' => Atom::Char('\n'),
            'r' => Atom::Char('\r'),
            't' => Atom::Char('\t'),
            'v' => Atom::Char('\x0b'),
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Atom::Char(letter),
            _ => return None,
        })
    }
}

fn is_within_limit(count: &Captures) -> bool {
    let mut bounds = count.iter().skip(1).flatten();
    bounds.all(|bound| bound.as_str().parse().is_ok_and(|n: u32| n <= MAX_REPEAT))
}

fn code_point(digits: &str, radix: u32) -> Option<Atom> {
    if digits.starts_with('+') {
        return None;
    }

    let code = u32::from_str_radix(digits, radix).ok()?;
    char::from_u32(code).map(Atom::Char)
}
