//! Terraform's and OpenTofu's built-in functions.

mod collections;
mod conversions;
mod dates;
mod encodings;
mod files;
mod format;
mod hashes;
mod json;
mod networks;
mod numbers;
mod patterns;
mod re2;
mod sets;
mod signature;
mod strings;
mod templates;
#[cfg(test)]
mod tests;
mod tfvars;
mod yaml;

pub use self::yaml::read_yaml;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::lang::{Eval, EvalError, Evaluated, Val};
use signature::Function;

const FAMILIES: &[&[Function]] = &[
    collections::FUNCTIONS,
    conversions::FUNCTIONS,
    dates::FUNCTIONS,
    encodings::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    hashes::FUNCTIONS,
    json::FUNCTIONS,
    networks::FUNCTIONS,
    numbers::FUNCTIONS,
    patterns::FUNCTIONS,
    sets::FUNCTIONS,
    strings::FUNCTIONS,
    templates::FUNCTIONS,
    tfvars::FUNCTIONS,
    yaml::FUNCTIONS,
];

static TABLE: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
    FAMILIES
        .iter()
        .copied()
        .flatten()
        .map(|function| (function.name, function))
        .collect()
});

/// Calls a function other than `try`, `can` and `convert`, which take expressions. One that we do not have gives an unknown.
pub fn call(name: &str, args: &[Val], eval: &Eval) -> Evaluated<Val> {
    let Some(function) = TABLE.get(name) else {
        let why = if name.starts_with("provider::") {
            "is run by its provider"
        } else {
            "is not known"
        };

        let unknown = Val::unknown(format!("the function {name} {why}"));
        return Ok(unknown.marked(args.iter().any(Val::holds_sensitive)));
    };

    function.call(args, eval).map_err(|error| EvalError {
        message: format!("{name}: {}", error.message),
        ..error
    })
}
