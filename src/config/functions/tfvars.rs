//! The functions of Terraform's built-in provider, which write and read values in Terraform's own syntax.

use std::sync::LazyLock;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::signature::Param::{Any, Text};
use super::signature::{Call, Function, append, function, string};
use crate::config::lang::{EvalError, Evaluated, Kind, NoNames, Val};
use crate::config::syntax::scan::{Class, scan_code};
use crate::config::syntax::{Source, is_name, parse_values_file};
use crate::model::Entries;

pub const FUNCTIONS: &[Function] = &[
    function("provider::terraform::decode_tfvars", &[Text], |call| {
        unless_tofu(call, decode_tfvars)
    }),
    function("provider::terraform::encode_expr", &[Any], |call| {
        unless_tofu(call, encode_expr)
    }),
    function("provider::terraform::encode_tfvars", &[Any], |call| {
        unless_tofu(call, encode_tfvars)
    }),
];

static UNPRINTABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^ \pL\pM\pN\pP\pS]"));

/// Whether Terraform escapes one of these depends on the release of Go that built it.
static RECENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\P{Age=15.0}"));

/// In a key, these leave it to Terraform's own Unicode tables whether it is quoted, and how wide it is.
static UNSURE_IN_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[^\x00-\x7f[[\p{Lu}\p{Ll}\p{Lo}]&&\p{Age=9.0}&&\p{XID_Start}&&\P{gcb=Prepend}]]")
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// OpenTofu has functions of the same names, which do not behave the same.
fn unless_tofu(call: &Call, body: fn(&Call) -> Evaluated<Val>) -> Evaluated<Val> {
    if call.eval.host.tofu {
        return Ok(Val::unknown("the function is run by OpenTofu's provider"));
    }

    body(call)
}

fn encode_expr(call: &Call) -> Evaluated<Val> {
    let val = &call.args[0];
    if let Some(unknown) = unsure_spelling(val) {
        return Ok(unknown);
    }

    let mut writer = Writer::default();
    writer.value(val)?;
    writer.end_line();

    string(laid_out(&writer.lines)?.trim_end())
}

fn encode_tfvars(call: &Call) -> Evaluated<Val> {
    let variables = call.entries(0)?;
    if let Some(unknown) = unsure_spelling(&call.args[0]) {
        return Ok(unknown);
    }

    if !variables.keys().all(|name| is_name(name)) {
        return Err("the name of a variable is not an identifier".into());
    }

    let mut writer = Writer::default();
    writer.members(variables)?;

    string(laid_out(&writer.lines)?)
}

/// The text is a value, and may be a secret. So no span leads into it, and no message holds a word from it.
fn decode_tfvars(call: &Call) -> Evaluated<Val> {
    let source = Source::new("tfvars", call.text(0), false);
    let body = parse_values_file(&source).map_err(|error| {
        let line = error.span.location().line;
        EvalError::refusal(format!("the text does not parse, at line {line}"))
    })?;

    if !body.blocks.is_empty() {
        return Err("the text holds a block".into());
    }

    // Terraform has no functions here, and fails on a call only if it comes to it.
    if may_call_function(&source.text) {
        return Ok(Val::unknown(
            "the text of decode_tfvars may call a function",
        ));
    }

    let mut variables = Vec::new();
    for attribute in &body.attributes {
        let line = attribute.span.location().line;
        let val = call.eval.in_template(&attribute.value, &NoNames);
        let val = val.map_err(|error| EvalError {
            message: format!("line {line} holds no constant value"),
            span: None,
            catchable: error.catchable,
        })?;

        variables.push((attribute.name.clone(), val));
    }

    Ok(Val::object(variables))
}

/// Whether a parenthesis follows a word, outside strings and comments.
fn may_call_function(text: &str) -> bool {
    let classes = scan_code(text).classes;
    let is_code = |(at, _): &(usize, char)| matches!(classes[*at], Class::Code | Class::Flowing);
    let mut follows_word = false;

    for (_, c) in text.char_indices().filter(is_code) {
        if c == '(' && follows_word {
            return true;
        }

        if !c.is_whitespace() {
            follows_word = c.is_alphanumeric() || c == '_';
        }
    }

    false
}

/// The unknown that stands for a text which we cannot be sure to spell as Terraform does.
fn unsure_spelling(val: &Val) -> Option<Val> {
    let is_unsure = |val: &Val| match (&val.kind, val.entries()) {
        (Kind::String(text), _) => RECENT.is_match(text),
        (_, Some(entries)) => entries.keys().any(|key| UNSURE_IN_KEY.is_match(key)),
        _ => false,
    };

    val.find(&is_unsure)?;
    Some(Val::unknown(
        "the value holds a character whose spelling depends on Terraform's Unicode tables",
    ))
}

#[derive(Default)]
struct Line {
    /// What stands before the `=`, if the line starts a member.
    key: Option<String>,
    rest: String,
    /// How many more brackets it opens than it closes.
    opened: isize,
}

impl Line {
    /// `None` for a line that takes no part in the alignment of equals signs.
    fn key_width(&self) -> Option<usize> {
        let key = self.key.as_ref().filter(|_| self.opened == 0)?;
        Some(key.graphemes(true).count())
    }
}

/// Breaks a value into lines: one for each member of an object, and none for the elements of a list.
#[derive(Default)]
struct Writer {
    lines: Vec<Line>,
    current: Line,
}

impl Writer {
    fn value(&mut self, val: &Val) -> Evaluated<()> {
        if let Some(items) = val.items() {
            return self.list(items);
        }

        if let Some(entries) = val.entries() {
            return self.object(entries);
        }

        match &val.kind {
            Kind::Null(_) => self.write("null"),
            Kind::String(text) => self.write(&quoted(text)),
            _ => self.write(&val.to_text()?),
        }
    }

    fn list(&mut self, items: &[Val]) -> Evaluated<()> {
        self.open("[")?;

        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.write(", ")?;
            }

            self.value(item)?;
        }

        self.close("]")
    }

    fn object(&mut self, entries: &Entries<Val>) -> Evaluated<()> {
        self.open("{")?;

        if !entries.is_empty() {
            self.end_line();
            self.members(entries)?;
        }

        self.close("}")
    }

    fn members(&mut self, entries: &Entries<Val>) -> Evaluated<()> {
        for (key, val) in entries.iter() {
            let key = if is_name(key) {
                key.to_string()
            } else {
                quoted(key)
            };

            self.current.key = Some(key);
            self.value(val)?;
            self.end_line();
        }

        Ok(())
    }

    fn open(&mut self, bracket: &str) -> Evaluated<()> {
        self.current.opened += 1;
        self.write(bracket)
    }

    fn close(&mut self, bracket: &str) -> Evaluated<()> {
        self.current.opened -= 1;
        self.write(bracket)
    }

    fn write(&mut self, text: &str) -> Evaluated<()> {
        append(&mut self.current.rest, text)
    }

    fn end_line(&mut self) {
        self.lines.push(std::mem::take(&mut self.current));
    }
}

/// Indents the lines and aligns their equals signs, as `terraform fmt` does.
fn laid_out(lines: &[Line]) -> Evaluated<String> {
    let are_aligned = |a: &Line, b: &Line| a.key_width().and(b.key_width()).is_some();
    let mut indentation = Indentation::default();
    let mut text = String::new();

    for group in lines.chunk_by(are_aligned) {
        let widest = group.iter().filter_map(Line::key_width).max();

        for line in group {
            append(&mut text, &"  ".repeat(indentation.level_of(line)))?;

            if let Some(key) = &line.key {
                let gap = widest.unwrap_or(0) - line.key_width().unwrap_or(0);
                append(&mut text, &format!("{key}{} = ", " ".repeat(gap)))?;
            }

            append(&mut text, &line.rest)?;
            text.push('\n');
        }
    }

    Ok(text)
}

/// For each open bracket, the level of the line that opened it. The brackets of one line indent only once.
#[derive(Default)]
struct Indentation(Vec<usize>);

impl Indentation {
    /// Takes the lines in order.
    fn level_of(&mut self, line: &Line) -> usize {
        let still_open = self.0.len().saturating_add_signed(line.opened);
        self.0.truncate(still_open);

        let level = self.0.last().map_or(0, |outer| outer + 1);
        self.0.resize(still_open, level);
        level
    }
}

fn quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace("${", "$${")
        .replace("%{", "%%{");

    let spell = |found: &regex::Captures| found[0].chars().map(escape).collect::<String>();
    format!("\"{}\"", UNPRINTABLE.replace_all(&escaped, spell))
}

fn escape(c: char) -> String {
    match c {
        '\n' => r"\n".into(),
        '\r' => r"\r".into(),
        '\t' => r"\t".into(),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    }
}
