//! JSON syntax: `.tf.json` and `.tfvars.json`.
//!
//! Only a schema tells a nested block from an attribute here. Blocks of the language itself are known by name; the
//! rest are read as attributes and take the shape of the state when the two are compared.

use std::fmt;
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::native::{self, normalized};
use super::{Attribute, Block, Body, Expr, ExprKind, Parsed, Source, Span, SyntaxError, template};
use crate::config::deep_json::check_depth;
use crate::model::Number;

/// How a string is read.
#[derive(Clone, Copy)]
enum Strings {
    Literal,
    Template,
    /// As a native expression: a type, or a reference that is not evaluated.
    Code,
}

/// An object's members in order, repeats included.
pub struct Members<'a>(pub Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }

        Ok(self)
    }
}

/// The number of labels, if `name` is a block of the language within a block of kind `parent`.
fn labels_of(parent: &str, name: &str) -> Option<usize> {
    match (parent, name) {
        ("", "resource" | "data" | "ephemeral" | "action") => Some(2),
        ("", "variable" | "output" | "module" | "provider" | "check")
        | ("terraform", "backend") => Some(1),
        ("encryption", "key_provider") => Some(2),
        ("", _)
        | ("terraform", "cloud" | "required_providers" | "encryption")
        | ("dynamic", "content") => Some(0),
        ("resource" | "data" | "ephemeral" | "removed", "lifecycle" | "connection") => Some(0),
        ("resource", "provisioner") => Some(1),
        ("variable", "validation") => Some(0),
        ("locals" | "module" | "variable" | "output" | "dynamic", _) => None,
        (_, "dynamic") => Some(1),
        _ => None,
    }
}

fn strings_of(parent: &str, name: &str) -> Strings {
    match (parent, name) {
        ("variable", "type")
        | ("lifecycle", "ignore_changes" | "replace_triggered_by")
        | ("resource" | "data" | "ephemeral", "provider" | "depends_on")
        | ("module", "providers" | "depends_on")
        | ("moved" | "removed" | "import", "from" | "to")
        | ("dynamic", "iterator") => Strings::Code,
        ("variable" | "backend" | "cloud" | "required_providers", _) => Strings::Literal,
        _ => Strings::Template,
    }
}

pub fn module_file(source: &Arc<Source>) -> Parsed<Body> {
    let reader = Reader(source);
    reader.body(reader.root()?, "")
}

pub fn values_file(source: &Arc<Source>) -> Parsed<Body> {
    let reader = Reader(source);
    let members = reader.members(reader.root()?)?.into_iter();
    let attributes = members.map(|(key, value)| reader.attribute(key, value, Strings::Literal));
    Ok(Body {
        attributes: attributes.collect::<Parsed<_>>()?,
        blocks: Vec::new(),
    })
}

/// The JSON text at `span`, which may be a part of another file.
pub fn document(span: &Span) -> Option<Expr> {
    check_depth(span.text()).ok()?;
    let raw = serde_json::from_str(span.text()).ok()?;
    Reader(&span.source).expr(raw, Strings::Literal).ok()
}

struct Reader<'a>(&'a Arc<Source>);

impl<'a> Reader<'a> {
    fn root(&self) -> Parsed<&'a RawValue> {
        let text = &self.0.text;
        check_depth(text).map_err(|too_deep| SyntaxError {
            message: format!("the JSON {too_deep}"),
            span: self.0.span(too_deep.offset..too_deep.offset),
        })?;

        serde_json::from_str(text).map_err(|error| {
            let line_start: usize = text
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1))
                .map(str::len)
                .sum();

            SyntaxError {
                message: format!("invalid JSON: {error}"),
                span: self.0.span(line_start..line_start),
            }
        })
    }

    /// A raw value borrows from the source, so its address gives its offset.
    fn span(&self, raw: &RawValue) -> Span {
        let start = raw.get().as_ptr().addr() - self.0.text.as_ptr().addr();
        self.0.span(start..start + raw.get().len())
    }

    fn read<T: Deserialize<'a>>(&self, raw: &'a RawValue, expected: &str) -> Parsed<T> {
        serde_json::from_str(raw.get()).map_err(|_| SyntaxError {
            message: format!("expected {expected}"),
            span: self.span(raw),
        })
    }

    fn members(&self, raw: &'a RawValue) -> Parsed<Vec<(&'a RawValue, &'a RawValue)>> {
        Ok(self.read::<Members>(raw, "an object")?.0)
    }

    fn body(&self, raw: &'a RawValue, kind: &str) -> Parsed<Body> {
        let mut body = Body::default();
        for (key, value) in self.members(raw)? {
            let name: String = self.read(key, "a name")?;
            if name == "//" {
                continue;
            }

            if let Some(count) = labels_of(kind, &name) {
                self.blocks(&name, count, Vec::new(), value, &mut body.blocks)?;
            } else if kind != "locals" && kind != "module" && self.holds_dynamic(value) {
                self.blocks(&name, 0, Vec::new(), value, &mut body.blocks)?;
            } else {
                let attribute = self.attribute(key, value, strings_of(kind, &name))?;
                body.attributes.push(attribute);
            }
        }

        Ok(body)
    }

    /// Whether a `dynamic` block lies somewhere within, which makes this a block too.
    fn holds_dynamic(&self, raw: &RawValue) -> bool {
        fn search(json: &serde_json::Value) -> bool {
            if let Some(blocks) = json.get("dynamic")
                && blocks.to_string().contains("\"for_each\":")
            {
                return true;
            }

            match json {
                serde_json::Value::Object(members) => members.values().any(search),
                serde_json::Value::Array(items) => items.iter().any(search),
                _ => false,
            }
        }

        raw.get().contains("\"dynamic\"")
            && serde_json::from_str(raw.get()).is_ok_and(|json| search(&json))
    }

    fn blocks(
        &self,
        kind: &str,
        count: usize,
        labels: Vec<String>,
        raw: &'a RawValue,
        out: &mut Vec<Block>,
    ) -> Parsed<()> {
        if raw.get().starts_with('[') {
            let items: Vec<&RawValue> = self.read(raw, "an array")?;
            for item in items {
                self.blocks(kind, count, labels.clone(), item, out)?;
            }
            return Ok(());
        }

        if raw.get() == "null" {
            return Ok(());
        }

        if labels.len() < count {
            for (key, value) in self.members(raw)? {
                let mut labels = labels.clone();
                labels.push(self.read(key, "a label")?);
                self.blocks(kind, count, labels, value, out)?;
            }
            return Ok(());
        }

        let labels = labels.into_iter().map(Into::into).collect();
        out.push(Block {
            kind: kind.into(),
            labels,
            body: self.body(raw, kind)?,
            span: self.span(raw),
        });

        Ok(())
    }

    fn attribute(
        &self,
        key: &'a RawValue,
        value: &'a RawValue,
        strings: Strings,
    ) -> Parsed<Attribute> {
        let start = self.span(key).range.start;
        let end = self.span(value).range.end;
        let span = self.0.span(start..end);

        let name = self.read::<String>(key, "a name")?.into();
        Ok(Attribute {
            name,
            value: Arc::new(self.expr(value, strings)?),
            span,
        })
    }

    fn expr(&self, raw: &'a RawValue, strings: Strings) -> Parsed<Expr> {
        let span = self.span(raw);
        let kind = match raw.get().as_bytes() {
            b"null" => ExprKind::Null,
            b"true" | b"false" => ExprKind::Bool(raw.get() == "true"),
            [b'"', ..] => self.string(raw, strings)?,
            [b'[', ..] => {
                let items: Vec<&RawValue> = self.read(raw, "an array")?;
                let items = items.into_iter().map(|item| self.expr(item, strings));
                ExprKind::Tuple(items.collect::<Parsed<_>>()?)
            }
            [b'{', ..] => {
                let mut members = Vec::new();
                for (key, value) in self.members(raw)? {
                    members.push((self.expr(key, strings)?, self.expr(value, strings)?));
                }
                ExprKind::Object(members)
            }
            _ => match Number::parse(raw.get()) {
                Some(number) => ExprKind::Number(number),
                None => return Err(SyntaxError::new("the number is out of range", span)),
            },
        };

        Ok(Expr { kind, span })
    }

    fn string(&self, raw: &'a RawValue, strings: Strings) -> Parsed<ExprKind> {
        let text: String = self.read(raw, "a string")?;
        match strings {
            Strings::Code => Ok(native::expression(&self.within_quotes(raw, &text))?.kind),
            Strings::Template if text.contains("${") || text.contains("%{") => {
                Ok(template::standalone(&self.within_quotes(raw, &text))?.kind)
            }
            _ => Ok(ExprKind::String(normalized(&text))),
        }
    }

    /// A span that holds `text`, the content of the string `raw`.
    fn within_quotes(&self, raw: &RawValue, text: &str) -> Span {
        let span = self.span(raw);
        if !raw.get().contains('\\') {
            return span.slice(1..raw.get().len() - 1);
        }

        // Escapes shift the offsets, so the text is parsed as a copy that starts on the same line.
        let padding = "\n".repeat(span.location().line - 1);
        let copy = Source::new(&self.0.path, &format!("{padding}{text}"), false);
        copy.span(padding.len()..copy.text.len())
    }
}
