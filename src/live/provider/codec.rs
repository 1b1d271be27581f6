//! Values on the wire: MessagePack, which only the type makes sense of.

use rmpv::Value as Packed;
use serde_json::json;

use super::proto::DynamicValue;
use crate::model::{Number, Schema, Shape, Unknown, Value};

pub fn encode(value: &Value, schema: &Schema) -> Result<DynamicValue, String> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &pack(value, &schema.shape)?)
        .map_err(|error| error.to_string())?;
    Ok(DynamicValue {
        msgpack: bytes.into(),
        ..DynamicValue::default()
    })
}

/// Sets come out sorted, so equal ones compare equal.
pub fn decode(wire: Option<&DynamicValue>, schema: &Schema) -> Result<Value, String> {
    let read = match wire {
        Some(wire) if !wire.msgpack.is_empty() => rmpv::decode::read_value(&mut &wire.msgpack[..])
            .ok()
            .and_then(|packed| unpack(&packed, &schema.shape)),
        Some(wire) if !wire.json.is_empty() => serde_json::from_slice(&wire.json).ok(),
        _ => Some(Value::Null),
    };

    read.ok_or_else(|| "the provider sent a value that does not fit its schema".into())
}

fn pack(value: &Value, shape: &Shape) -> Result<Packed, String> {
    Ok(match (value, shape) {
        (Value::Null, _) => Packed::Nil,
        (Value::Unknown(_), _) => Packed::Ext(0, vec![0]),
        (_, Shape::Dynamic) => {
            let (ty, shape) = inferred(value);
            Packed::Array(vec![
                Packed::Binary(ty.to_string().into_bytes()),
                pack(value, &shape)?,
            ])
        }
        (Value::Bool(flag), Shape::Bool) => Packed::Boolean(*flag),
        (Value::String(text), Shape::String) => Packed::from(&**text),
        (Value::Number(number), Shape::Number) => number
            .as_i64()
            .map_or_else(|| number.to_string().into(), Packed::from),
        (Value::Array(items), Shape::List(element) | Shape::Set(element)) => Packed::Array(
            items
                .iter()
                .map(|item| pack(item, &element.shape))
                .collect::<Result<_, _>>()?,
        ),
        (Value::Array(items), Shape::Tuple(elements)) if items.len() == elements.len() => {
            Packed::Array(
                items
                    .iter()
                    .zip(elements)
                    .map(|(item, shape)| pack(item, shape))
                    .collect::<Result<_, _>>()?,
            )
        }
        (Value::Object(entries), Shape::Map(element)) => {
            let entry = |(key, entry): (&crate::model::Str, &Value)| {
                Ok((Packed::from(&**key), pack(entry, &element.shape)?))
            };

            Packed::Map(entries.iter().map(entry).collect::<Result<_, String>>()?)
        }
        (Value::Object(entries), Shape::Object(members)) => {
            let member = |(name, schema): (&crate::model::Str, &Schema)| {
                let packed = pack(entries.get(name).unwrap_or(&Value::Null), &schema.shape);
                Ok((
                    Packed::from(&**name),
                    packed.map_err(|problem| format!("{name}: {problem}"))?,
                ))
            };

            Packed::Map(members.iter().map(member).collect::<Result<_, String>>()?)
        }
        _ => return Err("the value is not of the type that the provider wants".into()),
    })
}

/// The type of a value that is given to an attribute of no fixed type, as JSON and as a shape.
fn inferred(value: &Value) -> (serde_json::Value, Shape) {
    fn describe(value: &Value) -> serde_json::Value {
        match value {
            Value::Bool(_) => json!("bool"),
            Value::Number(_) => json!("number"),
            Value::String(_) => json!("string"),
            Value::Array(items) => json!(["tuple", items.iter().map(describe).collect::<Vec<_>>()]),
            Value::Object(entries) => {
                json!([
                    "object",
                    entries
                        .iter()
                        .map(|(key, entry)| (key.to_string(), describe(entry)))
                        .collect::<serde_json::Map<_, _>>()
                ])
            }
            _ => json!("dynamic"),
        }
    }

    let ty = describe(value);
    (ty.clone(), Shape::from_type(&ty.into()))
}

fn unpack(packed: &Packed, shape: &Shape) -> Option<Value> {
    let all = |items: &[Packed], element: &Schema| {
        items
            .iter()
            .map(|item| unpack(item, &element.shape))
            .collect::<Option<Vec<_>>>()
    };

    Some(match (packed, shape) {
        (Packed::Nil, _) => Value::Null,
        (Packed::Ext(..), _) => Unknown::AfterApply.into(),
        (Packed::Array(pair), Shape::Dynamic) => {
            let ty: Value = serde_json::from_slice(pair.first()?.as_slice()?).ok()?;
            unpack(pair.get(1)?, &Shape::from_type(&ty))?
        }
        (Packed::Boolean(flag), Shape::Bool) => Value::Bool(*flag),
        (Packed::String(text), Shape::String) => text.as_str()?.into(),
        (Packed::String(text), Shape::Number) => Value::Number(Number::parse(text.as_str()?)?),
        (Packed::Integer(_) | Packed::F32(_) | Packed::F64(_), Shape::Number) => {
            Value::Number(Number::parse(&packed.to_string())?)
        }
        (Packed::Array(items), Shape::List(element)) => Value::array(all(items, element)?),
        (Packed::Array(items), Shape::Set(element)) => Value::set(all(items, element)?),
        (Packed::Array(items), Shape::Tuple(elements)) => Value::array(
            items
                .iter()
                .zip(elements)
                .map(|(item, shape)| unpack(item, shape))
                .collect::<Option<Vec<_>>>()?,
        ),
        (Packed::Map(entries), Shape::Map(_) | Shape::Object(_)) => {
            let entry = |(key, entry): &(Packed, Packed)| {
                let key = key.as_str()?;
                Some((key.to_owned(), unpack(entry, &shape.member(key)?.shape)?))
            };

            Value::object(entries.iter().map(entry).collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_survive_the_wire() {
        let ty = json!(["object", {"n": ["list", "number"], "s": ["set", "string"], "d": "dynamic", "t": ["tuple", ["bool", "string"]], "m": ["map", "string"]}]);
        let schema = Schema::from(Shape::from_type(&ty.into()));
        let text = r#"{"n": [0.1, 123456789012345678901234567890, -1], "s": ["a", "b"], "d": {"k": [1, "x", null]}, "t": [true, null], "m": null}"#;
        let value: Value = serde_json::from_str(text).unwrap();
        crate::fuzz::run(
            &[encode(&value, &schema).unwrap().msgpack],
            5000,
            |_, bytes| {
                decode(
                    Some(&DynamicValue {
                        msgpack: bytes.to_vec().into(),
                        ..DynamicValue::default()
                    }),
                    &schema,
                )
                .is_ok()
            },
        );

        assert_eq!(
            decode(Some(&encode(&value, &schema).unwrap()), &schema),
            Ok(value)
        );

        assert_eq!(
            encode(&Value::object([("n", "x".into())]), &schema)
                .unwrap_err()
                .split(':')
                .next(),
            Some("n")
        );
    }
}
