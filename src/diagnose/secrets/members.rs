//! Which members of an object or a list are secrets. The same rules hold for values, documents and source code.

use super::names::{Secrecy, secrecy};
use super::{looks, scan};
use crate::model::Value;

/// Longer text is neither a program's name nor an option.
const MAX_OPTION: usize = 64;

/// Whether `member`, which `object` holds under `name`, is a secret.
pub fn is_secret_member(object: &Value, name: &str, member: &Value) -> bool {
    is_named_secret(name, member) || is_declared_secret(object, name, member)
}

pub fn is_named_secret(name: &str, value: &Value) -> bool {
    can_be_secret(value) && is_secret_under(secrecy(name), value)
}

/// Whether the other members of `object` say that this one is a secret.
pub fn is_declared_secret(object: &Value, name: &str, member: &Value) -> bool {
    if matches!(name, "data" | "stringData") {
        return is_kubernetes_secret(object) && can_be_secret(member);
    }

    // A file that cloud-init writes.
    if name == "content" {
        let path = object
            .get("path")
            .and_then(Value::as_str)
            .unwrap_or_default();

        let file_name = path.rsplit('/').next().unwrap_or_default();
        return can_be_secret(member) && secrecy(file_name) == Secrecy::Sure;
    }

    let stem = ["value", "Value", "values", "Values"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending));

    let Some(stem) = stem.filter(|_| can_be_secret(member)) else {
        return false;
    };

    has_secret_type(object) || is_secret_under(label_secrecy(object, stem), member)
}

/// Whether the item at `index` is the argument of an option such as `--password`.
pub fn is_secret_item(list: &Value, index: usize) -> bool {
    let word = |index: usize| list.items().get(index).and_then(Value::scalar_text);
    let previous = index.checked_sub(1).and_then(word);
    let (Some(previous), Some(item)) = (previous, word(index)) else {
        return false;
    };

    let follows_option = previous.starts_with('-') && !item.starts_with('-');
    let is_joined_to_option = item.starts_with("-p");
    if !(follows_option || is_joined_to_option) || previous.len() > MAX_OPTION {
        return false;
    }

    let program = word(0).filter(|program| program.len() <= MAX_OPTION);
    let lead = format!("{} {previous} ", program.unwrap_or_default());
    scan::is_secret_after(&lead, &item)
}

pub fn is_kubernetes_secret(object: &Value) -> bool {
    object.get("kind").and_then(Value::as_str) == Some("Secret")
}

/// A block's attributes have names of their own.
pub fn is_block(value: &Value) -> bool {
    let first = value.items().first();
    first.is_some_and(|item| item.as_object().is_some())
}

/// A flag is no secret, whatever its name.
fn can_be_secret(value: &Value) -> bool {
    !value.is_blank() && !matches!(value, Value::Bool(_))
}

fn is_secret_under(name: Secrecy, value: &Value) -> bool {
    match (name, value) {
        (Secrecy::Public, _) => false,
        (Secrecy::Sure, _) => true,
        (_, Value::String(text)) => looks::is_secret_under(name, text),
        (_, Value::Array(items)) => items
            .first()
            .is_some_and(|first| is_secret_under(name, first)),
        _ => false,
    }
}

/// Of the `name` beside a `value`, or the `ParameterKey` beside a `ParameterValue`.
fn label_secrecy(object: &Value, stem: &str) -> Secrecy {
    let labels = ["name", "key", "Name", "Key", "header", "variable"];
    let of_label = |label: &str| {
        let own = object.get(&format!("{stem}{label}")).or(object.get(label));
        own.and_then(Value::as_str).map(secrecy)
    };

    let all = labels.into_iter().filter_map(of_label);
    all.max().unwrap_or(Secrecy::Public)
}

/// False only if no object in the document `text` can pass [`has_secret_type`] without a secret's name in it.
pub fn may_declare_secret(text: &str) -> bool {
    ["SecureString", "sensitive", "secure"]
        .iter()
        .any(|word| text.contains(word))
}

fn has_secret_type(object: &Value) -> bool {
    let kind = object.get("type").or(object.get("Type"));
    let is_on = |flag: &&str| object.get(flag) == Some(&Value::Bool(true));

    matches!(kind.and_then(Value::as_str), Some("SecureString"))
        || ["sensitive", "secret", "secure", "is_secret", "isSecret"]
            .iter()
            .any(is_on)
}
