//! A secret's name and then its value, as scripts, headers, connection strings, INI, XML and broken YAML have them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Scan;
use super::extent::{self, pattern};
use crate::diagnose::secrets::looks;
use crate::diagnose::secrets::names::{self, Secrecy};

/// After a name: the quote that closes it, and the sign that gives it a value.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:\\?["']|&quot;)?\]?[ \t]*(=>|:=|\?=|=|:)[ \t]*"#));

/// After a name that is itself a value: the start of the `value` that belongs to it.
static PAIRED: LazyLock<Regex> = LazyLock::new(|| {
    let member = r#"["']?,?\s{0,80}["']?(?:Parameter)?value["']? {0,80}[:=] ?"#;
    let option = r#"["']?(?: +--type +\w+)? +--value[ =]"#;
    pattern(&format!(r"(?i)^(?:{member}|{option})"))
});

/// After a name in XML: the rest of the tags before its text.
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)^(?:</\w+>\s{0,80}<(?:value|string)|["']?(?: [^<>]{0,200})?)>(<!\[CDATA\[)?"#)
});

/// After an option: the space before its argument, on this line or the next.
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:["'], ?|(?:[ \t]|\\\r?\n)+)"#));

/// A word of the text that may name a secret.
struct Name<'a> {
    text: &'a str,
    range: Range<usize>,
    secrecy: Secrecy,
}

pub fn search(scan: &mut Scan) {
    search_with(scan, |name| {
        let value = name.paired().or_else(|| name.element());
        let value = value.or_else(|| name.assigned());
        value.or_else(|| name.argument()).or_else(|| name.spaced())
    });
}

/// Only `name=value` and `"name":"value"`, since a sentence has colons and spaces of its own.
pub fn search_message(scan: &mut Scan) {
    search_with(scan, |name| {
        let is_tight = ["=", "\":\"", "\": \""]
            .iter()
            .any(|sign| name.after().starts_with(sign));

        let is_clear = is_tight && name.secrecy >= Secrecy::Likely && !name.word().starts_with('-');
        let start = is_clear.then(|| name.followed_by(&ASSIGNMENT))??;
        Some(extent::quoted(name.text, start).unwrap_or_else(|| extent::word(name.text, start)))
    });
}

fn search_with(scan: &mut Scan, value_of: impl Fn(&Name) -> Option<Range<usize>>) {
    let text = scan.text;
    if !names::may_occur_in(text) {
        return;
    }

    let mut at = 0;

    // The values that proved to be none are searched for other settings, but only for so long.
    let mut budget = 8 * text.len();
    while let Some(range) = next_word(text, at) {
        at = range.end;
        let secrecy = names::secrecy(&text[range.clone()]);
        let name = Name {
            text,
            range,
            secrecy,
        };

        let Some(value) = (secrecy != Secrecy::Public)
            .then(|| value_of(&name))
            .flatten()
        else {
            continue;
        };

        let value = extent::without_scheme(text, value);
        if looks::is_secret_under(secrecy, &text[value.clone()]) {
            at = value.end;
            scan.hide(value);
        } else if let Some(rest) = budget.checked_sub(value.len()) {
            budget = rest;
        } else {
            at = value.end;
        }
    }
}

fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let bytes = text.as_bytes();
    let start = from + bytes[from..].iter().position(is_in_word)?;
    Some(
        start
            ..start
                + bytes[start..]
                    .iter()
                    .take_while(|byte| is_in_word(byte))
                    .count(),
    )
}

impl Name<'_> {
    fn word(&self) -> &str {
        &self.text[self.range.clone()]
    }

    fn before(&self) -> &str {
        &self.text[..self.range.start]
    }

    fn after(&self) -> &str {
        &self.text[self.range.end..]
    }

    /// Where the match ends, if `next` matches straight after the name.
    fn followed_by(&self, next: &Regex) -> Option<usize> {
        Some(self.range.end + next.find(self.after().as_bytes())?.end())
    }

    /// Whether it is the first word of its line, or of a part that is set off as a line is.
    fn leads(&self) -> bool {
        let before = self.before().trim_end_matches([' ', '\t', '-', '#', '/']);
        before.is_empty() || before.ends_with(['\n', ';', '{', ',', '"', '\''])
    }

    /// `name: DB_PASSWORD` and then `value: ...`.
    fn paired(&self) -> Option<Range<usize>> {
        let start = self.followed_by(&PAIRED)?;
        let is_on_own_line = self.text[self.range.end..start].contains('\n');
        let bare = if is_on_own_line {
            extent::phrase
        } else {
            extent::word
        };

        Some(
            self.delimited(start)
                .unwrap_or_else(|| bare(self.text, start)),
        )
    }

    /// `<password>...`, `<entry key="password">...` and `<name>password</name><value>...`.
    fn element(&self) -> Option<Range<usize>> {
        let lead = self
            .before()
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':');

        let is_tag = lead.ends_with('<') && self.after().starts_with(['>', ' ']);
        let is_label = ["name=\"", "key=\""]
            .iter()
            .any(|label| self.before().ends_with(label));

        if !(is_tag || is_label || self.after().starts_with("</")) {
            return None;
        }

        let start = self.followed_by(&ELEMENT)?;
        let rest = &self.text[start..];
        let length = match &self.text[..start] {
            tags if tags.ends_with("/>") => return None,
            tags if tags.ends_with('[') => rest.find("]]>").unwrap_or(rest.len()),
            _ => rest
                .find('<')
                .filter(|end| rest[*end..].starts_with("</"))?,
        };

        Some(extent::trimmed(self.text, start..start + length))
    }

    /// `name=value`, `name = value` and `name: value`.
    fn assigned(&self) -> Option<Range<usize>> {
        let start = self.followed_by(&ASSIGNMENT)?;
        let sign = &self.text[self.range.end..start];
        let rest = &self.text[start..];
        let is_colon = sign.trim_end().ends_with(':');
        let is_spaced = sign.ends_with([' ', '\t']);

        // A comparison, a URL's scheme, or a part of a path or of a resource's name.
        let is_part = is_colon && self.before().ends_with([':', '/']) && !is_spaced;
        if is_part || rest.starts_with(['=', ':']) || rest.starts_with("//") {
            return None;
        }

        // In `echo "Password: "`, the quote ends the text that the name is in.
        let opening = self
            .before()
            .chars()
            .next_back()
            .filter(|c| "\"'".contains(*c));

        let enclosing = opening.filter(|quote| !sign.contains(*quote));
        if let Some(quote) =
            enclosing.filter(|quote| !rest.starts_with(['"', '\'']) || rest.starts_with(*quote))
        {
            return Some(extent::enclosed(self.text, start, quote));
        }

        let on_next_line = rest.trim_start_matches(['\r', '\n', ' ', '\t']);
        if !is_colon && rest.starts_with(['\r', '\n']) && on_next_line.starts_with('"') {
            return extent::quoted(self.text, self.text.len() - on_next_line.len());
        }

        if self.ends_prompt(rest) {
            return None;
        }

        if let Some(value) = self.delimited(start) {
            return Some(value);
        }

        // A secret that is no more than a word cannot be told from the rest of a sentence.
        if is_colon && !(is_spaced && self.leads()) {
            let word = extent::word(self.text, start);
            let is_header = self.word().to_ascii_lowercase().ends_with("authorization");
            return match is_header {
                true => Some(extent::phrase(self.text, start)),
                false => looks::is_made_up(&self.text[word.clone()]).then_some(word),
            };
        }

        // In a script, what follows `NAME=value` is a command. In a `.env` file it is more of the value.
        let fills_line = self.leads() && !self.text.starts_with("#!");
        let takes_spaces = (is_spaced || fills_line) && !self.word().starts_with('-');
        let bare = if takes_spaces {
            extent::phrase
        } else {
            extent::word
        };

        Some(bare(self.text, start))
    }

    /// Whether `rest` is only the quote that closes a text such as `"Enter password: "`.
    fn ends_prompt(&self, rest: &str) -> bool {
        let line = || self.before().rsplit('\n').next().unwrap_or_default();
        let ends_line = rest.starts_with("\"\n") || rest.starts_with("\"\r\n");

        ends_line && line().matches('"').count() % 2 == 1
    }

    /// A value in quotes, in brackets or in a block.
    fn delimited(&self, start: usize) -> Option<Range<usize>> {
        let rest = &self.text[start..];
        if rest.starts_with("{{") || rest.starts_with("${{") {
            // A template's lookup is no secret, and neither is an object whose members have names of their own.
            return Some(start..start);
        }

        match rest.as_bytes().first() {
            Some(b'{') if rest[1..].starts_with(['"', ' ', '\r', '\n']) => Some(start..start),
            Some(b'{') if self.before().ends_with(';') => {
                Some(extent::up_to(self.text, start + 1, &['}', '\n']))
            }
            Some(b'[') if rest[1..].starts_with(['"', '\'', ']', '\n']) => {
                Some(extent::up_to(self.text, start + 1, &[']']))
            }
            _ => extent::quoted(self.text, start).or_else(|| extent::block(self.text, start)),
        }
    }

    /// `--name value`.
    fn argument(&self) -> Option<Range<usize>> {
        let is_option = self.word().starts_with('-') && !self.word().starts_with("--no-");
        let start = is_option.then(|| self.followed_by(&ARGUMENT))??;
        if self.text[start..].starts_with(['-', '|', '&', '<', '>', ';']) {
            return None;
        }

        Some(
            self.delimited(start)
                .unwrap_or_else(|| extent::word(self.text, start)),
        )
    }

    /// `requirepass value`, `PASSWORD 'value'` and `define('PASSWORD', 'value')`.
    fn spaced(&self) -> Option<Range<usize>> {
        let start = self.followed_by(&ARGUMENT)?;
        let is_in_list = self.after().starts_with(['"', '\'']);
        let is_in_call = self.before().ends_with("('") || self.before().ends_with("(\"");
        if self.secrecy != Secrecy::Sure
            || self.word().starts_with("--no-")
            || (is_in_list && !is_in_call)
            || self.before().ends_with(['/', '$'])
        {
            return None;
        }

        if let Some(value) = extent::quoted(self.text, start) {
            // What merely has a name, as in `kubectl get secret "db"`.
            let is_noun = matches!(self.word(), "secret" | "secrets") && !self.leads();
            return (!is_noun).then_some(value);
        }

        let value = extent::up_to(self.text, start, &[' ', '\t', '\r', '\n', ';', '"']);
        let word = &self.text[value.clone()];
        let ends_line = self.text[value.end..]
            .chars()
            .next()
            .is_none_or(|c| "\r\n;".contains(c));

        let is_directive =
            self.leads() && ends_line && self.text.contains('\n') && !self.is_in_comment();
        let is_name = word.contains(['-', '.', '/', '=']) && !word.contains(char::is_uppercase);
        (!is_in_list
            && !word.starts_with('-')
            && (is_directive || (looks::is_made_up(word) && !is_name)))
            .then_some(value)
    }

    fn is_in_comment(&self) -> bool {
        self.before().trim_end_matches(' ').ends_with(['#', '/'])
    }
}
