//! YAML. Terraform's reader and writer descend from libyaml, as the crate does, so only the scalars need our own rules.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveTime};
use libyaml_safer::{
    Emitter, Encoding, Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle,
};
use regex::Regex;

use super::signature::Param::{Nullable, Text};
use super::signature::{Call, Function, function, string};
use super::{dates, encodings};
use crate::config::lang::{
    EvalError, Evaluated, Kind, MAX_DEPTH, MAX_ELEMENTS, Type, Val, convert, limit, parse_number,
};
use crate::model::{Number, Str, Value};

pub const FUNCTIONS: &[Function] = &[
    function("yamldecode", &[Text], |call| parse(call.text(0))),
    function("yamlencode", &[Nullable], encode),
];

const CORE_TAGS: &str = "tag:yaml.org,2002:";
/// The crate panics on some text that ends within a line. This line break stays as it is in a block scalar, so it can
/// be added to the text and taken off the value again.
const LAST_BREAK: char = '\u{2028}';

/// Tags with a comma or an escape, on which the crate also panics.
static ODD_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s\[\]{},:?"'\x{feff}])![-\w;/?:@&=+$.!~*'()<>\[\]]*[,%]|%TAG"#)
        .expect("a valid pattern")
});
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[-+]\d\d:\d\d)?";
    Regex::new(&format!(r"(?-u)^(\d{{4}})-(\d\d?)-(\d\d?)(?:{time})?$")).expect("a valid pattern")
});

struct Reader<'a> {
    parser: Parser<&'a [u8]>,
    padded: bool,
    /// An anchor is `None` while it is being read.
    anchors: HashMap<String, Option<Anchored>>,
    /// These two count aliases as expanded, since whatever walks the value will expand them.
    nodes: usize,
    deepest: usize,
}

#[derive(Clone)]
struct Anchored {
    val: Val,
    nodes: usize,
    height: usize,
}

/// As `yamldecode` reads it.
pub fn read_yaml(text: &str) -> Option<Value> {
    parse(text)
        .ok()
        .map(|val| val.to_value())
        .filter(|value| value.unknowns().is_empty())
}

fn parse(source: &str) -> Evaluated<Val> {
    let padded = !source.ends_with('\n');
    let text: String = source.chars().chain(padded.then_some(LAST_BREAK)).collect();
    let has_odd_tag = ODD_TAG.is_match(&text) && !is_untagged(&text);
    if has_odd_tag || (padded && source.contains(LAST_BREAK)) {
        return Ok(Val::unknown(
            "yamldecode() was given a tag or a line separator that tfsettle cannot read",
        ));
    }

    let mut reader = Reader {
        parser: Parser::new(),
        padded,
        anchors: HashMap::new(),
        nodes: 0,
        deepest: 0,
    };

    reader.parser.set_input(text.as_bytes());
    reader.next()?;
    let EventData::DocumentStart { .. } = reader.next()? else {
        return Err("the text holds no document".into());
    };

    let first = reader.next()?;
    let val = reader.node(first, 0)?;
    reader.next()?;
    let EventData::StreamEnd = reader.next()? else {
        return Err("the text holds more than one document".into());
    };

    Ok(val)
}

/// Whether all that looks like a tag is only text. A copy with a space before each comma and escape is safe to parse.
fn is_untagged(text: &str) -> bool {
    let copy = text.replace(',', " ,").replace('%', " %");
    let mut parser = Parser::new();
    parser.set_input(copy.as_bytes());
    let mut depth = 0;
    while depth <= MAX_DEPTH {
        match parser.parse().map(|event| event.data) {
            Ok(EventData::StreamEnd) => return true,
            Ok(
                EventData::SequenceStart { tag: None, .. }
                | EventData::MappingStart { tag: None, .. },
            ) => depth += 1,
            Ok(EventData::SequenceEnd | EventData::MappingEnd) => depth -= 1,
            Ok(
                EventData::Scalar { tag: Some(_), .. }
                | EventData::SequenceStart { .. }
                | EventData::MappingStart { .. },
            )
            | Err(_) => return false,
            Ok(_) => {}
        }
    }

    false
}

impl Reader<'_> {
    fn next(&mut self) -> Evaluated<EventData> {
        let error = match self.parser.parse() {
            Ok(event) => return Ok(event.data),
            Err(error) => error,
        };

        let place = match error.problem_mark() {
            Some(mark) => format!(", at line {}", mark.line + 1),
            None => String::new(),
        };
        Err(format!("the text is not valid YAML{place}").into())
    }

    fn count(&mut self, nodes: usize, depth: usize) -> Evaluated<()> {
        self.nodes += nodes;
        self.deepest = self.deepest.max(depth);
        limit(self.nodes, MAX_ELEMENTS, "values in one YAML document")?;
        limit(depth, MAX_DEPTH, "levels")
    }

    fn node(&mut self, event: EventData, depth: usize) -> Evaluated<Val> {
        let anchor = match &event {
            EventData::Alias { anchor } => return self.alias(anchor, depth),
            EventData::Scalar { anchor, .. }
            | EventData::SequenceStart { anchor, .. }
            | EventData::MappingStart { anchor, .. } => anchor.clone(),
            _ => None,
        };

        if let Some(name) = &anchor {
            self.anchors.insert(name.clone(), None);
        }

        let nodes_before = self.nodes;
        let deepest_before = std::mem::take(&mut self.deepest);
        let is_collection = !matches!(event, EventData::Scalar { .. });
        self.count(1, depth + usize::from(is_collection))?;
        let val = self.content(event, depth)?;

        if let Some(name) = anchor {
            let anchored = Anchored {
                val: val.clone(),
                nodes: self.nodes - nodes_before,
                height: self.deepest - depth,
            };
            self.anchors.insert(name, Some(anchored));
        }

        self.deepest = self.deepest.max(deepest_before);
        Ok(val)
    }

    fn alias(&mut self, anchor: &str, depth: usize) -> Evaluated<Val> {
        let Some(anchored) = self.anchors.get(anchor).cloned().flatten() else {
            return Err("an alias has no complete anchor before it".into());
        };

        self.count(anchored.nodes, depth + anchored.height)?;
        Ok(anchored.val)
    }

    fn content(&mut self, event: EventData, depth: usize) -> Evaluated<Val> {
        let fits = |tag: &Option<String>, name| {
            tag.as_ref()
                .is_none_or(|tag| tag.strip_prefix(CORE_TAGS) == Some(name))
        };

        match event {
            EventData::Scalar {
                tag, value, style, ..
            } => self.styled_scalar(tag.as_deref(), &value, style),
            EventData::SequenceStart { tag, .. } if fits(&tag, "seq") => self.sequence(depth),
            EventData::MappingStart { tag, .. } if fits(&tag, "map") => self.mapping(depth),
            _ => Err("a collection has a tag that is not supported".into()),
        }
    }

    fn styled_scalar(&self, tag: Option<&str>, text: &str, style: ScalarStyle) -> Evaluated<Val> {
        if !matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
            return scalar(tag, text, style != ScalarStyle::Plain);
        }

        let text = match text.strip_suffix(LAST_BREAK) {
            Some(unpadded) if self.padded => unpadded,
            _ => text,
        };

        // Terraform reads a block as it would plain text and then makes a string of it, so `yes` is "true".
        convert(&scalar(tag, text, false)?, &Type::String)
    }

    fn sequence(&mut self, depth: usize) -> Evaluated<Val> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                EventData::SequenceEnd => return Ok(Val::tuple(items)),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    /// Unlike in the specification, what comes later wins, whether it is merged in or not.
    fn mapping(&mut self, depth: usize) -> Evaluated<Val> {
        let mut entries = BTreeMap::new();
        loop {
            let key = match self.next()? {
                EventData::MappingEnd => return Ok(Val::object(entries)),
                event if is_merge_key(&event) => None,
                event @ EventData::Scalar { .. } => Some(self.content(event, depth)?),
                _ => return Err("a key must be a string".into()),
            };

            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            match key {
                Some(key) if key.is_unknown() => {
                    return Err(EvalError::refusal("a key is infinite"));
                }
                Some(key) => {
                    entries.insert(key.to_text()?, value);
                }
                None => merge(&value, &mut entries)?,
            }
        }
    }
}

fn is_merge_key(event: &EventData) -> bool {
    match event {
        EventData::Scalar { tag: Some(tag), .. } => tag.strip_prefix(CORE_TAGS) == Some("merge"),
        EventData::Scalar { value, .. } => value == "<<",
        _ => false,
    }
}

fn merge(value: &Val, entries: &mut BTreeMap<Str, Val>) -> Evaluated<()> {
    if value.items().is_some() {
        return Err(EvalError::refusal(
            "whether a list can be merged depends on the version that runs",
        ));
    }

    for (key, entry) in value.entries().ok_or("only a mapping can be merged")? {
        entries.insert(key.clone(), entry.clone());
    }

    Ok(())
}

fn scalar(tag: Option<&str>, text: &str, quoted: bool) -> Evaluated<Val> {
    let tag = tag.map(|tag| tag.strip_prefix(CORE_TAGS).unwrap_or("!"));
    let resolved = || if quoted { string(text) } else { plain(text) };
    match tag {
        None => resolved(),
        Some("str") => string(text),
        Some("binary") => encodings::decode_base64(text).and_then(|_| string(text)),
        Some(tag @ ("bool" | "int" | "float" | "null" | "timestamp")) => {
            let val = resolved()?;
            match (tag, &val.kind) {
                ("bool", Kind::Bool(_))
                | ("int" | "float", Kind::Number(_))
                | ("null", Kind::Null(Type::Any)) => Ok(val),
                ("timestamp", _) if timestamp(text).is_some() => Ok(val),
                _ => Err(EvalError::refusal("a value is not written as its tag says")),
            }
        }
        Some(_) => Err("a value has a tag that is not supported".into()),
    }
}

fn plain(text: &str) -> Evaluated<Val> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Val::null()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Ok(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Ok(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Err("a value is not a number".into()),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => {
            Ok(Val::unknown("the number is infinite"))
        }
        _ if Number::is_decimal(text) => parse_number(text).map(Val::from),
        _ if let Some(digits) = digits_after(text, "0x", 16) => whole_number(digits, 16),
        _ if let Some(digits) = digits_after(text, "0o", 8) => whole_number(digits, 8),
        _ if let Some(time) = timestamp(text) => string(time),
        _ => string(text),
    }
}

fn digits_after<'a>(text: &'a str, prefix: &str, radix: u32) -> Option<&'a str> {
    text.strip_prefix(prefix)
        .filter(|digits| !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)))
}

fn whole_number(digits: &str, radix: u32) -> Evaluated<Val> {
    let number = u64::from_str_radix(digits, radix)
        .ok()
        .and_then(|number| Number::parse(&number.to_string()))
        .ok_or("a number is too large")?;
    Ok(number.with_precision(u64::BITS).into())
}

/// A date or time in RFC 3339's form, to which Terraform rewrites it.
fn timestamp(text: &str) -> Option<String> {
    let found = TIMESTAMP.captures(text)?;
    let field = |group: usize| {
        found
            .get(group)
            .and_then(|digits| digits.as_str().parse().ok())
            .unwrap_or(0u32)
    };

    let zone = found.get(8).map(|zone| zone.as_str());
    let needs_zone = found
        .get(4)
        .is_some_and(|separator| !separator.as_str().starts_with(' '));
    if zone.is_some() != needs_zone {
        return None;
    }

    let date = NaiveDate::from_ymd_opt(field(1) as i32, field(2), field(3))?;
    let time = NaiveTime::from_hms_opt(field(5), field(6), field(7))?;
    let zone = zone.unwrap_or("Z");
    let parsed = dates::parse(&format!("{date}T{time}{zone}")).ok()?;
    Some(dates::rfc3339(&parsed))
}

fn encode(call: &Call) -> Evaluated<Val> {
    let val = &call.args[0];
    let mut bytes = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut bytes);
    emitter.set_unicode(true);
    emit(&mut emitter, Event::stream_start(Encoding::Utf8))?;
    emit(&mut emitter, Event::document_start(None, &[], true))?;
    write(&mut emitter, val)?;

    // Terraform marks the end of a document that is one unquoted scalar.
    let is_unquoted = matches!(val.kind, Kind::Null(_) | Kind::Bool(_) | Kind::Number(_));
    emit(&mut emitter, Event::document_end(!is_unquoted))?;

    drop(emitter);
    let text = String::from_utf8_lossy(&bytes);

    // Terraform escapes these where the crate does not, which also moves the line breaks.
    if text.contains(|c| c > '\u{ffff}') {
        return Ok(Val::unknown(
            "yamlencode() was given a character beyond U+FFFF, such as an emoji",
        ));
    }

    string(text)
}

fn emit(emitter: &mut Emitter, event: Event) -> Evaluated<()> {
    emitter
        .emit(event)
        .map_err(|_| EvalError::refusal("the value cannot be written as YAML"))
}

fn write(emitter: &mut Emitter, val: &Val) -> Evaluated<()> {
    let scalar = |text: &str, style| Event::scalar(None, None, text, true, true, style);
    let quoted = |text: &str| {
        if text.contains('\n') {
            scalar(text, ScalarStyle::Literal)
        } else {
            scalar(text, ScalarStyle::DoubleQuoted)
        }
    };

    match &val.kind {
        Kind::Null(_) => emit(emitter, scalar("null", ScalarStyle::Plain)),
        Kind::String(text) => emit(emitter, quoted(text)),
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            let start = Event::sequence_start(None, None, true, SequenceStyle::Block);
            emit(emitter, start)?;
            for item in items.iter() {
                write(emitter, item)?;
            }
            emit(emitter, Event::sequence_end())
        }
        Kind::Map(_, entries) | Kind::Object(entries) => {
            let start = Event::mapping_start(None, None, true, MappingStyle::Block);
            emit(emitter, start)?;
            for (key, value) in entries.iter() {
                emit(emitter, quoted(key))?;
                write(emitter, value)?;
            }
            emit(emitter, Event::mapping_end())
        }
        _ => emit(emitter, scalar(&val.to_text()?, ScalarStyle::Plain)),
    }
}
