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
use crate::model::{Number, Value};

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
    /// Each anchor's value, count of nodes and height; `None` while it is being read.
    anchors: HashMap<String, Option<(Val, usize, usize)>>,
    /// These two count aliases as expanded, since whatever walks the value will expand them.
    nodes: usize,
    deepest: usize,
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
    if (ODD_TAG.is_match(&text) && !is_untagged(&text)) || (padded && source.contains(LAST_BREAK)) {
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
        self.parser
            .parse()
            .map(|event| event.data)
            .map_err(|error| {
                let line = error
                    .problem_mark()
                    .map(|mark| format!(", at line {}", mark.line + 1));

                format!("the text is not valid YAML{}", line.unwrap_or_default()).into()
            })
    }

    fn count(&mut self, nodes: usize, depth: usize) -> Evaluated<()> {
        self.nodes = self.nodes + nodes;
        self.deepest = self.deepest.max(depth);
        limit(self.nodes, MAX_ELEMENTS, "values in one YAML document")
            .and(limit(depth, MAX_DEPTH, "levels"))
    }

    fn node(&mut self, event: EventData, depth: usize) -> Evaluated<Val> {
        let anchor = match &event {
            EventData::Alias { anchor } => {
                let found = self.anchors.get(anchor).cloned().flatten();
                let (val, nodes, height) =
                    found.ok_or("an alias has no complete anchor before it")?;
                return self.count(nodes, depth + height).map(|()| val);
            }
            EventData::Scalar { anchor, .. }
            | EventData::SequenceStart { anchor, .. }
            | EventData::MappingStart { anchor, .. } => anchor.clone(),
            _ => None,
        };

        self.anchors.extend(anchor.clone().map(|name| (name, None)));
        let nodes_before = self.nodes;
        let deepest_before = std::mem::take(&mut self.deepest);
        let is_collection = !matches!(event, EventData::Scalar { .. });
        self.count(1, depth + usize::from(is_collection))?;
        let val = self.content(event, depth)?;
        let anchored = (val.clone(), self.nodes - nodes_before, self.deepest - depth);
        self.anchors
            .extend(anchor.map(|name| (name, Some(anchored))));
        self.deepest = self.deepest.max(deepest_before);
        Ok(val)
    }

    fn content(&mut self, event: EventData, depth: usize) -> Evaluated<Val> {
        let fits = |tag: &Option<String>, name| {
            tag.as_ref()
                .is_none_or(|tag| tag.strip_prefix(CORE_TAGS) == Some(name))
        };

        match event {
            EventData::Scalar {
                tag, value, style, ..
            } => {
                let in_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                let text = value
                    .strip_suffix(LAST_BREAK)
                    .filter(|_| in_block && self.padded)
                    .unwrap_or(&value);

                let val = scalar(
                    tag.as_deref(),
                    text,
                    !in_block && style != ScalarStyle::Plain,
                )?;

                // Terraform reads a block as it would plain text and then makes a string of it, so `yes` is "true".
                if in_block {
                    convert(&val, &Type::String)
                } else {
                    Ok(val)
                }
            }
            EventData::SequenceStart { tag, .. } if fits(&tag, "seq") => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        EventData::SequenceEnd => return Ok(Val::tuple(items)),
                        event => items.push(self.node(event, depth + 1)?),
                    }
                }
            }
            EventData::MappingStart { tag, .. } if fits(&tag, "map") => self.mapping(depth),
            _ => Err("a collection has a tag that is not supported".into()),
        }
    }

    /// Unlike in the specification, what comes later wins, whether it is merged in or not.
    fn mapping(&mut self, depth: usize) -> Evaluated<Val> {
        let mut entries = BTreeMap::new();
        loop {
            let key = match self.next()? {
                EventData::MappingEnd => return Ok(Val::object(entries)),
                EventData::Scalar {
                    tag: None, value, ..
                } if value == "<<" => None,
                EventData::Scalar { tag: Some(tag), .. }
                    if tag.strip_prefix(CORE_TAGS) == Some("merge") =>
                {
                    None
                }
                event @ EventData::Scalar { .. } => Some(self.content(event, depth)?),
                _ => return Err("a key must be a string".into()),
            };

            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            match key {
                Some(key) if key.is_unknown() => {
                    return Err(EvalError::refusal("a key is infinite"));
                }
                Some(key) => drop(entries.insert(key.to_text()?, value)),
                None if value.items().is_some() => {
                    return Err(EvalError::refusal(
                        "whether a list can be merged depends on the version that runs",
                    ));
                }
                None => entries.extend(
                    value
                        .entries()
                        .ok_or("only a mapping can be merged")?
                        .iter()
                        .map(|(key, entry)| (key.clone(), entry.clone())),
                ),
            }
        }
    }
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
    let whole = |prefix: &str, radix: u32| {
        let digits = text
            .strip_prefix(prefix)
            .filter(|d| !d.is_empty() && d.chars().all(|c| c.is_digit(radix)))?;

        let number = u64::from_str_radix(digits, radix)
            .ok()
            .and_then(|number| Number::parse(&number.to_string()));

        Some(
            number
                .map(|number| number.with_precision(u64::BITS).into())
                .ok_or_else(|| "a number is too large".into()),
        )
    };

    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Val::null()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Ok(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Ok(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Err("a value is not a number".into()),
        _ if matches!(
            text.strip_prefix(['+', '-']).unwrap_or(text),
            ".inf" | ".Inf" | ".INF"
        ) =>
        {
            Ok(Val::unknown("the number is infinite"))
        }
        _ if Number::is_decimal(text) => parse_number(text).map(Val::from),
        _ => whole("0x", 16)
            .or_else(|| whole("0o", 8))
            .or_else(|| timestamp(text).map(string))
            .unwrap_or_else(|| string(text)),
    }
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
    (zone.is_some()
        == found
            .get(4)
            .is_some_and(|separator| !separator.as_str().starts_with(' ')))
    .then_some(())?;

    let date = NaiveDate::from_ymd_opt(field(1) as i32, field(2), field(3))?;
    let time = NaiveTime::from_hms_opt(field(5), field(6), field(7))?;
    dates::parse(&format!("{date}T{time}{}", zone.unwrap_or("Z")))
        .ok()
        .as_ref()
        .map(dates::rfc3339)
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
    emit(
        &mut emitter,
        Event::document_end(!matches!(
            val.kind,
            Kind::Null(_) | Kind::Bool(_) | Kind::Number(_)
        )),
    )?;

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
        scalar(
            text,
            if text.contains('\n') {
                ScalarStyle::Literal
            } else {
                ScalarStyle::DoubleQuoted
            },
        )
    };

    match &val.kind {
        Kind::Null(_) => emit(emitter, scalar("null", ScalarStyle::Plain)),
        Kind::String(text) => emit(emitter, quoted(text)),
        Kind::List(_, items) | Kind::Set(_, items) | Kind::Tuple(items) => {
            emit(
                emitter,
                Event::sequence_start(None, None, true, SequenceStyle::Block),
            )?;

            items.iter().try_for_each(|item| write(emitter, item))?;
            emit(emitter, Event::sequence_end())
        }
        Kind::Map(_, entries) | Kind::Object(entries) => {
            emit(
                emitter,
                Event::mapping_start(None, None, true, MappingStyle::Block),
            )?;

            entries.iter().try_for_each(|(key, value)| {
                emit(emitter, quoted(key)).and_then(|()| write(emitter, value))
            })?;

            emit(emitter, Event::mapping_end())
        }
        _ => emit(emitter, scalar(&val.to_text()?, ScalarStyle::Plain)),
    }
}
