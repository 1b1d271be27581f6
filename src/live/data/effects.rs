//! Which data sources do more than read. The list is `assets/data-sources.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::live::Effect;
use crate::model::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    acts: Vec<Acts>,
    writes: Vec<Writes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Acts {
    effect: Effect,
    types: Vec<String>,
    unless: Option<Harmless>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Harmless {
    argument: String,
    is: Vec<String>,
    #[serde(default)]
    by_default: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Writes {
    types: Vec<String>,
    argument: String,
}

static LIST: LazyLock<List> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../assets/data-sources.toml")).expect("a valid list")
});

fn is_among(type_name: &str, patterns: &[String]) -> bool {
    patterns
        .iter()
        .any(|pattern| WildMatch::new(pattern).matches(type_name))
}

impl Harmless {
    fn holds_for(&self, arguments: &Value) -> bool {
        let Some(given) = arguments
            .get(&self.argument)
            .filter(|value| !value.is_null())
        else {
            return self.by_default;
        };

        let text = given.scalar_text();
        text.is_some_and(|text| self.is.iter().any(|word| word.eq_ignore_ascii_case(&text)))
    }
}

pub fn of(type_name: &str, arguments: &Value) -> Option<Effect> {
    let is_harmless = |acts: &Acts| {
        acts.unless
            .as_ref()
            .is_some_and(|unless| unless.holds_for(arguments))
    };
    let mut listed = LIST
        .acts
        .iter()
        .filter(|acts| is_among(type_name, &acts.types));

    listed
        .find(|acts| !is_harmless(acts))
        .map(|acts| acts.effect)
}

/// The arguments that name a file which reading writes.
pub fn output_arguments(type_name: &str) -> impl Iterator<Item = &'static str> {
    let listed = LIST
        .writes
        .iter()
        .filter(|writes| is_among(type_name, &writes.types));
    listed.map(|writes| writes.argument.as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_request_that_reads_is_harmless() {
        let effect = |arguments: serde_json::Value| of("http", &arguments.into());

        assert_eq!(effect(json!({})), None);
        assert_eq!(effect(json!({"method": "get"})), None);
        assert_eq!(
            effect(json!({"method": "POST"})),
            Some(Effect::SendsRequest)
        );
    }

    #[test]
    fn programs_and_credentials_are_listed_and_documents_are_not() {
        let effect = |type_name| of(type_name, &Value::Null);

        assert_eq!(effect("external"), Some(Effect::RunsProgram));
        assert_eq!(
            effect("vault_aws_access_credentials"),
            Some(Effect::MintsCredential)
        );
        assert_eq!(effect("vault_policy_document"), None);
    }
}
