//! Values as HCL, in lines with two spaces a level.

use crate::model::text::object_key;
use crate::model::{Schema, Value};

/// Anything longer is spread over lines.
const ONE_LINE: usize = 60;

/// `value` between `before` and `after`.
pub fn expression(before: &str, value: &Value, after: &str) -> Vec<String> {
    let text = value.to_string();
    let is_long = text.len() > ONE_LINE;

    match value {
        Value::Array(items) if is_long => {
            let lines = items.iter().flat_map(|item| expression("", item, ","));
            nested(format!("{before}["), lines.collect(), format!("]{after}"))
        }
        Value::Object(members) if is_long => {
            let lines = members.iter().flat_map(|(key, value)| member(key, value));
            nested(format!("{before}{{"), lines.collect(), format!("}}{after}"))
        }
        _ => vec![format!("{before}{text}{after}")],
    }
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

    let elements = value.as_array().unwrap_or(std::slice::from_ref(value));
    let element_schema = schema.map(|schema| schema.element().unwrap_or(schema));

    elements
        .iter()
        .flat_map(|element| block(name, element, element_schema, read_only))
        .collect()
}

fn block(kind: &str, object: &Value, schema: Option<&Schema>, read_only: &[String]) -> Vec<String> {
    let mut lines = Vec::new();

    for (name, value) in object.entries() {
        let schema = schema.and_then(|schema| schema.member(name));
        let is_read_only = schema.is_some_and(|schema| schema.read_only)
            || read_only.iter().any(|fixed| **fixed == **name);

        // A zero may be required, as a rule's port is.
        let may_be_required =
            matches!(value, Value::Number(_)) && schema.is_some_and(|schema| !schema.computed);
        let is_unset = value.is_blank() && !may_be_required;

        if !is_unset && !is_read_only {
            lines.extend(setting(name, value, schema, &[]));
        }
    }

    if lines.is_empty() {
        vec![format!("{kind} {{}}")]
    } else {
        nested(format!("{kind} {{"), lines, "}".into())
    }
}
