//! Values as HCL, in lines with two spaces a level.

use crate::model::text::object_key;
use crate::model::{Schema, Value};

/// Anything longer is spread over lines.
const ONE_LINE: usize = 60;

/// `value` between `before` and `after`.
pub fn expression(before: &str, value: &Value, after: &str) -> Vec<String> {
    let (open, parts, close): (_, Vec<_>, _) = match value {
        _ if value.to_string().len() <= ONE_LINE => return vec![format!("{before}{value}{after}")],
        Value::Array(items) => (
            "[",
            items
                .iter()
                .flat_map(|item| expression("", item, ","))
                .collect(),
            "]",
        ),
        Value::Object(members) => (
            "{",
            members
                .iter()
                .flat_map(|(key, value)| member(key, value))
                .collect(),
            "}",
        ),
        _ => return vec![format!("{before}{value}{after}")],
    };

    nested(format!("{before}{open}"), parts, format!("{close}{after}"))
}

pub fn member(key: &str, value: &Value) -> Vec<String> {
    expression(&format!("{} = ", object_key(key)), value, "")
}

pub fn nested(open: String, lines: Vec<String>, close: String) -> Vec<String> {
    [open]
        .into_iter()
        .chain(lines.into_iter().map(|line| format!("  {line}")))
        .chain([close])
        .collect()
}

/// Terraform also takes blocks for an attribute that is a list of objects, unless it is of a nested type.
pub fn takes_blocks(value: &Value, schema: Option<&Schema>) -> bool {
    let holds_objects = value
        .items()
        .first()
        .is_some_and(|item| item.as_object().is_some());

    schema.map_or(holds_objects, |schema| {
        schema.block || (holds_objects && !schema.nested && !schema.is_dynamic())
    })
}

/// An argument, or blocks with those of their values that can be set.
pub fn setting(
    name: &str,
    value: &Value,
    schema: Option<&Schema>,
    read_only: &[String],
) -> Vec<String> {
    if !takes_blocks(value, schema) {
        return member(name, value);
    }

    let block = |element: &Value| {
        let members = element.entries().flat_map(|(member, value)| {
            let schema =
                schema.and_then(|schema| schema.element().unwrap_or(schema).member(member));
            let is_fixed = schema.is_some_and(|schema| schema.read_only)
                || read_only.iter().any(|fixed| **fixed == **member);

            // A zero may be required, as a rule's port is.
            let is_unset = value.is_blank()
                && !(matches!(value, Value::Number(_)) && schema.is_some_and(|s| !s.computed));
            if is_unset || is_fixed {
                Vec::new()
            } else {
                setting(member, value, schema, &[])
            }
        });

        match members.collect::<Vec<_>>() {
            members if members.is_empty() => vec![format!("{name} {{}}")],
            members => nested(format!("{name} {{"), members, "}".into()),
        }
    };

    value
        .as_array()
        .unwrap_or(std::slice::from_ref(value))
        .iter()
        .flat_map(block)
        .collect()
}
