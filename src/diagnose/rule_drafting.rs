//! Writes the rule that lets later audits know a proven finding at sight, in any object of its type.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use toml::Table;

use super::equivalence::is_lowered;
use super::{Cause, Comparison, Confidence, Finding, Pack, Subject, diagnose, texts};
use crate::model::{Path, Step, Str, Value, text};

pub struct DraftedRule {
    /// It is fit to name a file.
    pub id: String,
    /// A whole file of rules.
    pub text: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NoRule {
    NotProven,
    HasOne,
    Secret,
    /// No behaviour describes it, or none narrowly enough.
    Indescribable,
}

#[derive(Serialize)]
struct File {
    version: u32,
    rule: [Draft; 1],
}

#[derive(Serialize)]
struct Draft {
    id: String,
    providers: [String; 1],
    types: [String; 1],
    paths: [String; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<String>,
    summary: String,
    source: &'static str,
    behaviour: toml::Value,
    #[serde(skip_serializing_if = "Table::is_empty")]
    when: Table,
}

/// `is_public` says that the finding's values hold no secret.
pub fn draft_rule(
    subject: &Subject,
    finding: &Finding,
    is_public: bool,
) -> Result<DraftedRule, NoRule> {
    let cause = finding.cause.filter(|_| finding.verdict.recurs());
    let cause = cause.filter(|_| finding.confidence == Confidence::Proven);
    let cause = cause.ok_or(NoRule::NotProven)?;
    if finding.rule.is_some() {
        return Err(NoRule::HasOne);
    }

    if !is_public && !matches!(cause, Cause::NotReturned | Cause::Reordered) {
        return Err(NoRule::Secret);
    }

    let draft = draft(subject, finding, cause).ok_or(NoRule::Indescribable)?;
    let id = draft.id.clone();
    let file = File {
        version: 1,
        rule: [draft],
    };

    let text = toml::to_string(&file).map_err(|_| NoRule::Indescribable)?;
    match decides(&text, subject, finding) {
        true => Ok(DraftedRule { id, text }),
        false => Err(NoRule::Indescribable),
    }
}

fn draft(subject: &Subject, finding: &Finding, cause: Cause) -> Option<Draft> {
    let path = finding.path();
    let is_key = matches!(path.steps().last(), Some(Step::Key(_)));

    // A rule about keys is about the map that holds them.
    let mut names: Vec<&Str> = path.names().collect();
    if cause == Cause::ServerAdded && is_key {
        names.pop();
    }

    let place: Path = names.iter().copied().cloned().map(Step::Attr).collect();
    let type_name = subject.address.type_name();
    let id = format!("{type_name}-{}-{}", text::join(names, "-"), cause.id());

    // Any value could be one that is ignored, so the rule holds only between these two.
    let mut when = Table::new();
    if cause == Cause::WriteIgnored {
        let difference = &finding.difference;
        let both = Value::array([difference.planned.clone()?, difference.live.clone()?]);
        when.insert(place.to_string(), patterns(&both)?);
    }

    Some(Draft {
        id: id.replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
        providers: [subject.instance()?.provider.source.type_name().into()],
        types: [type_name.into()],
        paths: [place.to_string()],
        since: subject
            .kind
            .provider_version
            .as_ref()
            .map(ToString::to_string),
        summary: first_sentence(cause.manual()),
        source: "Seen to survive an apply.",
        behaviour: behaviour(subject, finding, cause)?,
        when,
    })
}

fn first_sentence(text: &str) -> String {
    text.split_inclusive('.').next().unwrap_or(text).to_owned()
}

fn table(name: &str, value: impl Into<toml::Value>) -> toml::Value {
    Table::from_iter([(name.to_owned(), value.into())]).into()
}

/// The scalars in `value`. `None` if one of them would be read as a wildcard.
fn patterns(value: &Value) -> Option<toml::Value> {
    let mut all: Vec<String> = texts(value).iter().map(ToString::to_string).collect();
    all.sort();

    let is_plain = !all.is_empty() && all.iter().all(|text| !text.contains(['*', '?']));
    is_plain.then(|| all.into())
}

fn behaviour(subject: &Subject, finding: &Finding, cause: Cause) -> Option<toml::Value> {
    let difference = &finding.difference;
    let live = difference.live.as_ref();

    Some(match cause {
        Cause::Normalized => spelling(subject, finding)?,
        Cause::Reordered => "unordered".into(),
        Cause::NotReturned => "not-returned".into(),
        Cause::WriteIgnored => "write-ignored".into(),
        Cause::ServerDefault => table("filled-in", table("values", patterns(live?)?)),
        Cause::ServerAdded => {
            let keys = match difference.path.steps().last()? {
                Step::Key(key) => Value::String(key.clone()),
                _ => live?.clone(),
            };
            table("keys-added", table("keys", patterns(&keys)?))
        }
        _ => return None,
    })
}

/// A kind of respelling if one fits, and else just this pair.
fn spelling(subject: &Subject, finding: &Finding) -> Option<toml::Value> {
    let difference = &finding.difference;
    let (written, read) = difference.planned.as_ref().zip(difference.live.as_ref())?;
    if is_lowered(written, read) {
        return Some("lower-cased".into());
    }

    let equivalence = Comparison::new(subject).equivalence(difference, written, read);
    Some(match equivalence.and_then(|found| found.spelling) {
        Some(kind) => table("respelled", toml::Value::try_from(kind).ok()?),
        None => table(
            "aliases",
            table(&written.scalar_text()?, &*read.scalar_text()?),
        ),
    })
}

/// Whether the rule in `text` gives the finding's cause with no history at all.
fn decides(text: &str, subject: &Subject, finding: &Finding) -> bool {
    let Ok(pack) = toml::from_str::<Pack>(text) else {
        return false;
    };

    let mut unknown = subject.clone();
    unknown.context.history = Arc::default();
    unknown.kind.rules = pack.rule.into_iter().map(Arc::new).collect();

    let mut findings = diagnose(&unknown).findings.into_iter();
    findings
        .any(|own| own.path() == finding.path() && own.cause == finding.cause && own.rule.is_some())
}

impl fmt::Display for NoRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotProven => {
                "A rule takes a proven perpetual diff. `tfsettle verify` proves one after an apply."
            }
            Self::HasOne => "A rule covers this already.",
            Self::Secret => "The rule would hold a secret.",
            Self::Indescribable => {
                "No rule describes this. `tfsettle verify --save` shares the proof instead."
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::diagnose::causes::sample::Sample;

    fn drafted(sample: Sample, is_public: bool) -> Result<String, NoRule> {
        let mut result = None;
        sample.with(|subject| {
            let finding = diagnose(subject).findings.remove(0);
            result = Some(draft_rule(subject, &finding, is_public));
        });

        result.unwrap().map(|rule| rule.text)
    }

    fn behaviour_for(planned: Json, live: Json) -> Result<Json, NoRule> {
        let sample = Sample::refreshed(json!({"v": planned}), json!({"v": live})).verified();
        let file: Json = toml::from_str(&drafted(sample, true)?).unwrap();
        Ok(file["rule"][0]["behaviour"].clone())
    }

    #[test]
    fn each_rule_says_no_more_than_was_seen() {
        for (planned, live, expected) in [
            (json!("Ana"), json!("ana"), json!("lower-cased")),
            (
                json!("int"),
                json!("integer"),
                json!({"aliases": {"int": "integer"}}),
            ),
            (json!(["b", "a"]), json!(["a", "b"]), json!("unordered")),
            (
                json!(null),
                json!("small"),
                json!({"filled-in": {"values": ["small"]}}),
            ),
            (
                json!({"a": "1"}),
                json!({"a": "1", "b": "2"}),
                json!({"keys-added": {"keys": ["b"]}}),
            ),
            (json!("premium"), json!("basic"), json!("write-ignored")),
        ] {
            assert_eq!(behaviour_for(planned, live), Ok(expected));
        }
    }

    #[test]
    fn a_value_never_becomes_a_wildcard() {
        assert_eq!(
            behaviour_for(json!(null), json!("*")),
            Err(NoRule::Indescribable)
        );
    }

    #[test]
    fn it_takes_a_proof_and_values_that_are_no_secret() {
        let sample = || Sample::refreshed(json!({"v": null}), json!({"v": "small"}));

        assert_eq!(drafted(sample(), true), Err(NoRule::NotProven));
        assert_eq!(drafted(sample().verified(), false), Err(NoRule::Secret));
    }
}
