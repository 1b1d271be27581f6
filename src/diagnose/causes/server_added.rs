use super::{Cause, NONE};
use crate::diagnose::naming::Words;
use crate::diagnose::rules::matches_any;
use crate::diagnose::{Behaviour, Comparison, Difference, Finding, Remedy, Rule, Verdict};
use crate::model::{Step, Str, Value};

pub static CAUSE: Cause = Cause {
    id: "server-added",
    manual: "The service adds keys or elements of its own, and Terraform plans to remove them. \
        One that a person added looks the same. So it takes a rule, a key that a platform reserves or uses for its \
        records, or a document that comes back with many keys at their zero values. The fix is to declare them, or to \
        ignore just those.",
    explain,
    suspect: |difference| {
        let is_member = !matches!(difference.path.steps().last(), Some(Step::Attr(_)));
        (is_member && difference.planned.is_none())
            .then_some("the service, or something that runs by itself, adds it")
    },
    ..NONE
};

const RESERVED: [&str; 6] = [
    "aws:",
    "goog-",
    "hidden-link",
    "hidden-related",
    "ms-resource-usage",
    "k8s-azure-",
];

/// Last words of what a service or controller notes about an object.
const RECORDS: &str = "uid etag status revision generation creator modifier created updated modified timestamp checksum hash";

/// The keys or elements that the apply would remove, each by its name.
fn removed(difference: &Difference) -> Option<Vec<Str>> {
    let name_of = |element: &Value| {
        element
            .scalar_text()
            .or_else(|| element.get("key").or(element.get("name"))?.scalar_text())
    };
    match (difference.path.steps().last()?, difference.live.as_ref()?) {
        (Step::Key(key), _) if difference.planned.as_ref().is_none_or(Value::is_null) => {
            Some(vec![key.clone()])
        }
        _ if !difference.clears_unconfigured() => None,
        (Step::Index(_), element) => Some(vec![name_of(element)?]),
        (_, Value::Object(entries)) => Some(entries.keys().cloned().collect()),
        (_, Value::Array(elements)) => elements.iter().map(name_of).collect(),
        // Without a schema, a map's key can pass for an attribute.
        (Step::Attr(key), _) => (difference.planned.is_none() && difference.path.steps().len() > 1)
            .then(|| vec![key.clone()]),
        (Step::Key(_), _) => None,
    }
}

/// A document that was read back whole: many keys that were not sent, most of them unset.
fn is_whole_object(difference: &Difference) -> bool {
    let (Some(planned), Some(live)) = (&difference.siblings.planned, &difference.siblings.live)
    else {
        return false;
    };
    let added: Vec<_> = live
        .entries()
        .filter(|(key, _)| planned.get(key).is_none())
        .collect();
    let idle = added
        .iter()
        .filter(|(key, value)| value.is_blank() || Words::of(key).ends_in(RECORDS))
        .count();
    let is_unset = difference.live.as_ref().is_some_and(Value::is_blank);
    // A key that the state already has with another value was changed by someone.
    let is_as_stored = !difference.drifted || difference.state.is_none();
    let is_record = |key: &str| {
        matches!(key, "id" | "uid" | "arn" | "href") || Words::of(key).ends_in("etag at timestamp")
    };
    // Nobody writes a section of nulls.
    let is_skeleton = |section: &Value| {
        let mut leaves = Vec::new();
        section.each_leaf(&mut |leaf| leaves.push(leaf));
        leaves.iter().all(|leaf| leaf.is_blank()) && leaves.iter().any(|leaf| leaf.is_null())
    };
    is_as_stored
        && ((added.len() >= if is_unset { 3 } else { 5 } && 2 * idle >= added.len())
            || difference.live.as_ref().is_some_and(is_skeleton)
            || (difference.drifted && added.iter().all(|(key, _)| is_record(key))))
}

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let (subject, keys) = (comparison.subject, removed(difference)?);
    let owns_all = |rule: &Rule| matches!(&rule.behaviour, Behaviour::KeysAdded { keys: own, .. } if keys.iter().all(|key| matches_any(own, key)));
    let rule = subject.rule_at(&difference.path, owns_all);
    let is_platforms = |key: &Str| {
        let is_record = key
            .split_once('/')
            .is_some_and(|(domain, name)| domain.contains('.') && Words::of(name).ends_in(RECORDS));
        RESERVED.iter().any(|prefix| key.starts_with(prefix)) || is_record
    };
    let is_within_document = difference.path.steps().len() > difference.config_path.steps().len();
    let repeats_own = |key: &Str| {
        let own = subject
            .state()
            .and_then(|state| state.get(key.strip_suffix("_id")?));
        difference.path.steps().len() > 2 && own.is_some() && own == difference.live.as_ref()
    };
    let evidence = match () {
        () if comparison.edited_since(difference).is_some() => return None,
        () if rule.is_some() => {
            "Live has keys that are not configured, and the apply would remove them."
        }
        () if keys.iter().all(is_platforms) => {
            "The key is one that a platform reserves, or keeps its own records under."
        }
        () if keys.iter().all(repeats_own) => "The key repeats one of the object's own attributes.",
        () if is_within_document && is_whole_object(difference) => {
            "The document comes back with keys that were not sent, mostly unset values or the service's records."
        }
        () => return None,
    };
    let finding = Finding::by(
        rule,
        difference,
        Verdict::Perpetual,
        "The service adds keys of its own here.",
    );
    Some(finding.because(evidence).remedied_by(Remedy::Consider(
        "The difference returns if the service changes it.",
    )))
}
