//! Values on the wire: MessagePack, which only the type makes sense of.

use std::collections::BTreeMap;
use std::iter::repeat;

use rmpv::Value as Packed;
use serde_json::json;

use super::proto::DynamicValue;
use crate::model::{DynamicTypes, Number, Schema, Shape, Str, Typed, Unknown, Value};

pub fn encode(value: &Value, schema: &Schema) -> Result<DynamicValue, String> {
    to_wire(&pack(value, &schema.shape)?)
}

/// An object whose attributes of no fixed type have those of `types`.
pub fn encode_object(
    object: &Value,
    schema: &Schema,
    types: &DynamicTypes,
) -> Result<DynamicValue, String> {
    match (object, &schema.shape) {
        (Value::Object(_), Shape::Object(members)) => {
            to_wire(&pack_object(object, members, types)?)
        }
        _ => encode(object, schema),
    }
}

pub fn encode_typed(typed: &Typed, schema: &Schema) -> Result<DynamicValue, String> {
    to_wire(&pack_as(&typed.value, schema, typed.ty.as_ref())?)
}

fn to_wire(packed: &Packed) -> Result<DynamicValue, String> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, packed).map_err(|error| error.to_string())?;

    Ok(DynamicValue {
        msgpack: bytes.into(),
        ..DynamicValue::default()
    })
}

fn from_wire(wire: &DynamicValue) -> Option<Packed> {
    rmpv::decode::read_value(&mut &wire.msgpack[..]).ok()
}

/// The types that an object's attributes of no fixed type came with.
pub fn types_in(wire: Option<&DynamicValue>, schema: &Schema) -> DynamicTypes {
    let mut names = schema.dynamic_members().peekable();
    let Some(object) = names.peek().and(wire).and_then(from_wire) else {
        return DynamicTypes::default();
    };

    names
        .filter_map(|name| Some((name.clone(), carried_type(&object[&**name])?)))
        .collect()
}

/// The type that a value of no fixed type came with.
pub fn type_in(wire: &DynamicValue) -> Option<Value> {
    carried_type(&from_wire(wire)?)
}

fn carried_type(pair: &Packed) -> Option<Value> {
    serde_json::from_slice(pair[0].as_slice()?).ok()
}

/// Sets come out sorted, so equal ones compare equal.
pub fn decode(wire: Option<&DynamicValue>, schema: &Schema) -> Result<Value, String> {
    let read = match wire {
        Some(wire) if !wire.msgpack.is_empty() => {
            from_wire(wire).and_then(|packed| unpack(&packed, &schema.shape))
        }
        Some(wire) if !wire.json.is_empty() => serde_json::from_slice(&wire.json).ok(),
        _ => Some(Value::Null),
    };

    read.ok_or_else(|| "the provider sent a value that does not fit its schema".into())
}

fn pack(value: &Value, shape: &Shape) -> Result<Packed, String> {
    Ok(match (value, shape) {
        (Value::Null, _) => Packed::Nil,
        (Value::Unknown(_), _) => Packed::Ext(0, vec![0]),
        (_, Shape::Dynamic) => pack_with_type(value, &type_of(value).into())?,
        (Value::Bool(flag), Shape::Bool) => Packed::Boolean(*flag),
        (Value::String(text), Shape::String) => Packed::from(&**text),
        (Value::Number(number), Shape::Number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None => number.to_string().into(),
        },
        (Value::Array(items), Shape::List(element) | Shape::Set(element)) => {
            pack_items(items, repeat(&element.shape))?
        }
        (Value::Array(items), Shape::Tuple(shapes)) if items.len() == shapes.len() => {
            pack_items(items, shapes.iter())?
        }
        (Value::Object(_), Shape::Map(element)) => pack_map(value, &element.shape)?,
        (Value::Object(_), Shape::Object(members)) => {
            pack_object(value, members, &DynamicTypes::default())?
        }
        _ => return Err("the value is not of the type that the provider wants".into()),
    })
}

fn pack_items<'a>(
    items: &[Value],
    shapes: impl Iterator<Item = &'a Shape>,
) -> Result<Packed, String> {
    let mut packed = Vec::with_capacity(items.len());
    for (item, shape) in items.iter().zip(shapes) {
        packed.push(pack(item, shape)?);
    }

    Ok(Packed::Array(packed))
}

fn pack_map(map: &Value, element: &Shape) -> Result<Packed, String> {
    let mut entries = Vec::new();
    for (key, entry) in map.entries() {
        entries.push((Packed::from(&**key), pack(entry, element)?));
    }

    Ok(Packed::Map(entries))
}

fn pack_object(
    object: &Value,
    members: &BTreeMap<Str, Schema>,
    types: &DynamicTypes,
) -> Result<Packed, String> {
    let mut entries = Vec::with_capacity(members.len());
    for (name, schema) in members {
        let member = object.get(name).unwrap_or(&Value::Null);
        let packed = pack_as(member, schema, types.get(name))
            .map_err(|problem| format!("{name}: {problem}"))?;
        entries.push((Packed::from(&**name), packed));
    }

    Ok(Packed::Map(entries))
}

/// `ty` counts only where the schema fixes none.
fn pack_as(value: &Value, schema: &Schema, ty: Option<&Value>) -> Result<Packed, String> {
    match ty {
        Some(ty) if schema.is_dynamic() && !value.is_null() => pack_with_type(value, ty),
        _ => pack(value, &schema.shape),
    }
}

/// A value for an attribute of no fixed type travels with its own type, in JSON.
fn pack_with_type(value: &Value, ty: &Value) -> Result<Packed, String> {
    let json = serde_json::to_vec(ty).map_err(|error| error.to_string())?;
    let packed = pack(value, &Shape::from_type(ty))?;

    Ok(Packed::Array(vec![Packed::Binary(json), packed]))
}

fn type_of(value: &Value) -> serde_json::Value {
    match value {
        Value::Bool(_) => json!("bool"),
        Value::Number(_) => json!("number"),
        Value::String(_) => json!("string"),
        Value::Array(items) => {
            let elements: Vec<_> = items.iter().map(type_of).collect();
            json!(["tuple", elements])
        }
        Value::Object(entries) => {
            let members: serde_json::Map<_, _> = entries
                .iter()
                .map(|(key, entry)| (key.to_string(), type_of(entry)))
                .collect();
            json!(["object", members])
        }
        _ => json!("dynamic"),
    }
}

fn unpack(packed: &Packed, shape: &Shape) -> Option<Value> {
    Some(match (packed, shape) {
        (Packed::Nil, _) => Value::Null,
        (Packed::Ext(..), _) => Unknown::AfterApply.into(),
        (Packed::Array(pair), Shape::Dynamic) => {
            unpack(pair.get(1)?, &Shape::from_type(&carried_type(packed)?))?
        }
        (Packed::Boolean(flag), Shape::Bool) => Value::Bool(*flag),
        // A file's content need not be UTF-8. A state replaces such bytes too.
        (Packed::String(text), Shape::String) => (*String::from_utf8_lossy(text.as_bytes())).into(),
        (Packed::String(text), Shape::Number) => Value::Number(Number::parse(text.as_str()?)?),
        (Packed::Integer(_) | Packed::F32(_) | Packed::F64(_), Shape::Number) => {
            Value::Number(Number::parse(&packed.to_string())?)
        }
        (Packed::Array(items), Shape::List(element)) => {
            Value::array(unpack_items(items, repeat(&element.shape))?)
        }
        (Packed::Array(items), Shape::Set(element)) => {
            Value::set(unpack_items(items, repeat(&element.shape))?)
        }
        (Packed::Array(items), Shape::Tuple(shapes)) => {
            Value::array(unpack_items(items, shapes.iter())?)
        }
        (Packed::Map(entries), Shape::Map(_) | Shape::Object(_)) => unpack_members(entries, shape)?,
        _ => return None,
    })
}

fn unpack_items<'a>(
    items: &[Packed],
    shapes: impl Iterator<Item = &'a Shape>,
) -> Option<Vec<Value>> {
    let pairs = items.iter().zip(shapes);
    pairs.map(|(item, shape)| unpack(item, shape)).collect()
}

fn unpack_members(entries: &[(Packed, Packed)], shape: &Shape) -> Option<Value> {
    let mut members = Vec::with_capacity(entries.len());
    for (key, entry) in entries {
        let key = key.as_str()?;
        let schema = shape.member(key)?;
        members.push((key.to_owned(), unpack(entry, &schema.shape)?));
    }

    Some(Value::object(members))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_no_fixed_type_is_sent_as_a_list() {
        let schema = Schema::from(Shape::from_type(
            &json!(["object", {"d": "dynamic"}]).into(),
        ));
        let object = Value::from(json!({"d": ["a"]}));
        let sent_type = |types: &DynamicTypes| {
            let wire = encode_object(&object, &schema, types).unwrap();
            assert_eq!(decode(Some(&wire), &schema).as_ref(), Ok(&object));
            types_in(Some(&wire), &schema).get("d").cloned().unwrap()
        };

        let list = Value::from(json!(["list", "string"]));
        assert_eq!(
            sent_type(&[("d".into(), list.clone())].into_iter().collect()),
            list
        );
        assert_eq!(
            sent_type(&DynamicTypes::default()),
            json!(["tuple", ["string"]]).into()
        );
    }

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
