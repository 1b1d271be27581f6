//! JSON and YAML as trees that know where each scalar is written. JSON is YAML, so one parser reads both.

use std::collections::HashMap;
use std::ops::Range;

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};

use super::layer::Layer;
use crate::model::Value;

const MAX_DEPTH: usize = 128;

#[derive(Clone)]
pub struct Node {
    /// For the rules that look at a member's neighbours.
    pub value: Value,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    /// With the scalar that it stands for, if it is one.
    Alias(Option<Scalar>),
}

#[derive(Clone)]
pub struct Scalar {
    /// Without quotes, tags or a block's header.
    pub range: Range<usize>,
    style: ScalarStyle,
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<&'a [u8]>,
    anchors: HashMap<String, Scalar>,
}

impl Scalar {
    /// With its quotes. `None` for a block of lines.
    pub fn written(&self) -> Option<Range<usize>> {
        match self.style {
            ScalarStyle::Literal | ScalarStyle::Folded => None,
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                Some(self.range.start - 1..self.range.end + 1)
            }
            _ => Some(self.range.clone()),
        }
    }

    pub(super) fn layer<'a>(&self, text: &'a str) -> Layer<'a> {
        let range = self.range.clone();
        match self.style {
            ScalarStyle::DoubleQuoted => Layer::unescaped(text, range),
            ScalarStyle::Literal | ScalarStyle::Folded => Layer::dedented(text, range),
            _ => Layer::verbatim(text, range),
        }
    }
}

/// Every document in `text`. `None` unless all are valid and one is more than a scalar, as any text is that.
pub fn parse(text: &str) -> Option<Vec<Node>> {
    let stand_in = stand_in(text);
    let mut reader = Reader {
        text,
        parser: Parser::new(),
        anchors: HashMap::new(),
    };

    reader.parser.set_input(&stand_in[..]);

    let mut documents = Vec::new();
    loop {
        let event = reader.parser.parse().ok()?;
        match event.data {
            EventData::StreamEnd => break,
            EventData::StreamStart { .. }
            | EventData::DocumentStart { .. }
            | EventData::DocumentEnd { .. } => {}
            _ => documents.push(reader.node(event, 0)?),
        }
    }

    let is_collection = |node: &Node| matches!(node.shape, Shape::List(_) | Shape::Map(_));
    documents.iter().any(is_collection).then_some(documents)
}

/// ASCII with the same structure at the same offsets. It has no tags or directives, on some of which the parser
/// panics, and none of the escapes and tabs that only JSON allows.
fn stand_in(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.push(b'\n');

    let mut is_escaped = false;
    for at in 0..text.len() {
        let byte = bytes[at];
        let next = bytes[at + 1];
        bytes[at] = match byte {
            b'\\' if is_escaped || matches!(next, b'"' | b'\\') => byte,
            // A tag becomes an anchor, which may stand in the same places.
            b'!' if at > 0 && bytes[at - 1] == b'&' => b'x',
            b'!' if next == b'!' || next.is_ascii_alphabetic() => b'&',
            b'\t' => b' ',
            b'!' | b'%' | b'\\' => b'x',
            b'\n' | b'\r' | b' '..=b'~' => byte,
            _ => b'x',
        };

        is_escaped = byte == b'\\' && !is_escaped;
    }

    bytes
}

impl Reader<'_> {
    fn node(&mut self, event: Event, depth: usize) -> Option<Node> {
        let end = (event.end_mark.index as usize).min(self.text.len());
        let start = (event.start_mark.index as usize).min(end);

        match event.data {
            _ if depth > MAX_DEPTH => None,
            EventData::Scalar { anchor, style, .. } => {
                let scalar = self.scalar(start..end, style, anchor.is_some())?;
                self.anchors
                    .extend(anchor.map(|name| (name, scalar.clone())));
                Some(Node {
                    value: self.value_of(&scalar),
                    shape: Shape::Scalar(scalar),
                })
            }
            EventData::Alias { anchor } => Some(Node {
                value: self.text.get(start..end)?.into(),
                shape: Shape::Alias(self.anchors.get(&anchor).cloned()),
            }),
            EventData::SequenceStart { .. } => {
                let items = self.children(depth)?;
                Some(Node {
                    value: Value::array(items.iter().map(|item| item.value.clone())),
                    shape: Shape::List(items),
                })
            }
            EventData::MappingStart { .. } => self.map(depth),
            _ => None,
        }
    }

    fn children(&mut self, depth: usize) -> Option<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            let event = self.parser.parse().ok()?;
            if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
                return Some(children);
            }

            children.push(self.node(event, depth + 1)?);
        }
    }

    fn map(&mut self, depth: usize) -> Option<Node> {
        let mut children = self.children(depth)?.into_iter();
        let members: Vec<_> = std::iter::from_fn(|| children.next().zip(children.next())).collect();
        if members.iter().any(|(key, _)| self.is_prose(key)) {
            return None;
        }

        let named = members
            .iter()
            .filter_map(|(key, member)| Some((key.value.scalar_text()?, member.value.clone())));

        Some(Node {
            value: Value::object(named),
            shape: Shape::Map(members),
        })
    }

    /// A command or a sentence with a colon in it parses as a key and a value.
    fn is_prose(&self, key: &Node) -> bool {
        let Shape::Scalar(Scalar {
            range,
            style: ScalarStyle::Plain,
        }) = &key.shape
        else {
            return false;
        };

        let name = &self.text[range.clone()];
        name.contains(['=', '"', '\'']) || name.contains(" -") || name.matches(' ').count() > 1
    }

    fn scalar(&self, range: Range<usize>, style: ScalarStyle, is_anchored: bool) -> Option<Scalar> {
        let mut written = self.text.get(range.clone())?;
        if is_anchored {
            written = written.trim_start_matches(|c: char| !c.is_whitespace());
            written = written.trim_start();
        }

        let start = range.end - written.len();
        let range = match style {
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => start + 1..range.end - 1,
            ScalarStyle::Literal | ScalarStyle::Folded => {
                let body = written.split_once('\n').map_or("", |(_, body)| body);
                let start = range.end - body.len();
                start..start + body.trim_end().len()
            }
            _ => start..range.end,
        };

        self.text.get(range.clone())?;
        Some(Scalar { range, style })
    }

    fn value_of(&self, scalar: &Scalar) -> Value {
        match (scalar.style, &self.text[scalar.range.clone()]) {
            (ScalarStyle::Plain, "true") => Value::Bool(true),
            (ScalarStyle::Plain, "false") => Value::Bool(false),
            (ScalarStyle::Plain, "null" | "~" | "") => Value::Null,
            _ => scalar.layer(self.text).text.trim().into(),
        }
    }
}
