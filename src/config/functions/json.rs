//! JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::signature::Param::{Nullable, Text};
use super::signature::{Call, Function, function, string};
use crate::config::lang::{EvalError, Evaluated, MAX_DEPTH, Val, limit};
use crate::config::syntax::{Members, normalized};
use crate::model::Number;

pub const FUNCTIONS: &[Function] = &[
    function("jsondecode", &[Text], jsondecode),
    function("jsonencode", &[Nullable], |call| {
        string(encode(&call.args[0])?)
    }),
];

const WHITESPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// As Go writes it: compact, and safe to embed in HTML.
pub fn encode(val: &Val) -> Evaluated<String> {
    let mut json = serde_json::to_string(&val.to_value())
        .map_err(|_| EvalError::refusal("the value has no JSON form"))?;
    for c in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(c, &format!("\\u{:04x}", u32::from(c)));
    }

    Ok(json)
}

/// Terraform does not look past a stray closing bracket after the value.
fn jsondecode(call: &Call) -> Evaluated<Val> {
    let text = call.text(0).trim_start_matches(WHITESPACE);
    let mut deserializer = serde_json::Deserializer::from_str(text);
    if let Ok(first) = <&RawValue>::deserialize(&mut deserializer) {
        let after = text[first.get().len()..].trim_start_matches(WHITESPACE);
        if after.starts_with(['}', ']']) {
            return decode(first, 0);
        }
    }

    decode(read(call.text(0))?, 0)
}

fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Evaluated<T> {
    serde_json::from_str(text)
        .map_err(|error| format!("the text is not valid JSON, at line {}", error.line()).into())
}

/// The syntax is already checked, so all that can fail is half a surrogate pair, which Go would replace.
fn text(raw: &RawValue) -> Evaluated<String> {
    read(raw.get()).map_err(|_| EvalError::refusal("a string holds half of a surrogate pair"))
}

/// `depth` is the number of arrays and objects around `raw`.
fn decode(raw: &RawValue, depth: usize) -> Evaluated<Val> {
    if raw.get().starts_with(['[', '{']) {
        limit(depth + 1, MAX_DEPTH, "levels")?;
    }

    Ok(match raw.get().as_bytes() {
        b"null" => Val::null(),
        b"true" | b"false" => (raw.get() == "true").into(),
        [b'"', ..] => Val::string(text(raw)?),
        [b'[', ..] => {
            let items = read::<Vec<&RawValue>>(raw.get())?
                .into_iter()
                .map(|item| decode(item, depth + 1));

            Val::tuple(items.collect::<Evaluated<Vec<_>>>()?)
        }
        [b'{', ..] => {
            let mut entries = BTreeMap::new();
            for (key, value) in read::<Members>(raw.get())?.0 {
                let value = decode(value, depth + 1)?;
                let earlier = entries.insert(normalized(&text(key)?), value.clone());
                if earlier.is_some_and(|earlier| earlier.ty() != value.ty()) {
                    return Err("an object repeats a key with a value of another type".into());
                }
            }

            Val::object(entries)
        }
        _ => Number::parse(raw.get())
            .ok_or_else(|| EvalError::refusal("a number is out of range"))?
            .into(),
    })
}
