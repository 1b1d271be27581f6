//! How an input reaches Terraform.

use crate::model::{Number, Str, Value};

/// `terragrunt render` passes numbers through a float, which keeps this many digits. A run does not.
const EXACT_DIGITS: usize = 15;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// The value of a `TF_VAR_` variable. A variable without a type takes even JSON as a string.
    Text(String),
    /// Terragrunt writes these into an `.auto.tfvars.json` file.
    Null,
    /// It holds a number that rendering may have rounded.
    Rounded,
}

impl Input {
    pub(super) fn new(value: &Value) -> Self {
        let mut is_rounded = false;
        value.each_leaf(&mut |leaf| {
            is_rounded |= matches!(leaf, Value::Number(number) if may_be_rounded(number));
        });

        match value {
            Value::Null => Self::Null,
            Value::String(text) => Self::Text(text.to_string()),
            _ if is_rounded => Self::Rounded,
            _ => Self::Text(json(value)),
        }
    }
}

fn may_be_rounded(number: &Number) -> bool {
    let text = number.to_string();
    let significant = text.trim_start_matches(['-', '0', '.']);

    significant.bytes().filter(u8::is_ascii_digit).count() > EXACT_DIGITS
}

/// Terraform reads the text as an expression, so Terragrunt keeps its strings from being templates.
fn json(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(",");
    let member = |(key, value): (&Str, _)| format!("{}:{}", quoted(key), json(value));

    match value {
        Value::String(text) => quoted(&text.replace("$${", "${").replace("${", "$${")),
        Value::Array(items) => format!("[{}]", join(items.iter().map(json).collect())),
        Value::Object(_) => format!("{{{}}}", join(value.entries().map(member).collect())),
        _ => value.scalar_text().as_deref().unwrap_or("null").to_owned(),
    }
}

/// As Go writes it, which is safe to embed in HTML.
fn quoted(text: &str) -> String {
    let mut json = serde_json::Value::from(text).to_string();
    for c in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(c, &format!("\\u{:04x}", u32::from(c)));
    }

    json
}
