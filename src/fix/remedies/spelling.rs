//! Writes the service's form of a value, as near to its source as possible.

use super::{Candidates, Job, wrap};
use crate::config::{Hop, Origin};
use crate::diagnose::Behaviour;
use crate::fix::{Doubt, Draft, Edit, Fix, Safety, hcl, render};
use crate::model::Value;
use crate::model::text::clip;

pub fn brief(value: &Value) -> String {
    clip(&value.to_string(), 40).into_owned()
}

/// Providers check an enumeration against their own list, which may lack a word that the service returns.
pub fn word_doubt(job: &Job, live: &Value) -> Option<Doubt> {
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };

    let configured = job.difference().config.as_ref().and_then(Value::as_str);
    let live = live.as_str().filter(|_| !job.is_within_document())?;

    match &job.finding.rule {
        Some(rule) => {
            let is_renamed = matches!(
                rule.behaviour,
                Behaviour::Aliases(_) | Behaviour::Recased | Behaviour::LowerCased
            );

            let is_known_later = rule.fixed_in.is_some() && !job.subject().is_past(rule);
            (is_renamed && is_known_later && configured.is_some_and(is_word))
                .then_some(Doubt::WordOfLaterProvider)
        }
        None => {
            let is_constant_name = is_word(live)
                && !live.contains(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit());
            is_constant_name.then_some(Doubt::UnvalidatedWord)
        }
    }
}

pub fn draft(title: &str, edit: Edit) -> Draft {
    Draft::new(
        Fix::new(format!("{title} in {}", edit.span.location()), Safety::Safe),
        vec![edit],
    )
}

/// Replaces the constant that the value came from.
pub fn at_source(job: &Job) -> Option<Draft> {
    let origin = job.origin(&job.place())?;
    let maker = origin.maker();
    let span = origin.maker().span.as_ref()?;
    let (live, mut title) = match job.public_live() {
        Some(live) => (live, format!("Write {}", brief(live))),
        // Within a secret document, a quantity only takes the place of its own other spelling.
        None => (
            job.difference().live.as_ref().filter(|live| {
                job.is_within_document() && matches!(live, Value::Number(_) | Value::Bool(_))
            })?,
            "Write the service's form".into(),
        ),
    };

    if maker.hop == Hop::Json || span.source.is_json() {
        let is_plain = span.source.path.to_string_lossy().ends_with(".tfvars.json");
        let is_template = |text: &str| !is_plain && (text.contains("${") || text.contains("%{"));
        let json = serde_json::to_string(live)
            .ok()
            .filter(|json| !is_template(json))?;

        let is_constant = matches!(maker.hop, Hop::Json | Hop::Literal)
            || job
                .shared
                .sites
                .at(span, |site| Some(site.expr.is_constant()))?;

        return (is_constant && !is_template(span.text()))
            .then(|| draft(&title, Edit::replace(span, json)));
    }

    let is_unstable = matches!(job.difference().config, Some(Value::Unknown(_)))
        && matches!(maker.hop, Hop::Call(_) | Hop::Template);
    let is_replaceable = || {
        job.shared.sites.at(span, |site| {
            Some(site.expr.is_constant() && !hcl::has_comment(span))
        }) == Some(true)
    };

    (maker.hop == Hop::Literal || is_unstable || is_replaceable()).then_some(())?;

    // `jsonencode` sorts its keys, leaves no space and escapes HTML, so it gives the live text only if that is so too.
    let is_encoded = |document: &Value| {
        let text = serde_json::to_string(document).unwrap_or_default();
        Some(text.as_str()) == live.as_str()
            && !text.contains(['<', '>', '&', '\u{2028}', '\u{2029}'])
    };

    let was_encoded = matches!(&maker.hop, Hop::Call(name) if &**name == "jsonencode");
    let lines = match live
        .as_document()
        .filter(|document| was_encoded && is_encoded(document))
    {
        Some(document) => {
            title = "Write the service's document within jsonencode()".into();
            render::expression("jsonencode(", &document, ")")
        }
        None => render::expression("", live, ""),
    };

    Some(draft(&title, hcl::replace(span, &lines)))
}

/// Sets a downloaded module's variable in the call, where the value is that variable's default.
fn as_input(job: &Job, origin: &Origin) -> Option<Draft> {
    let Hop::Named(name) = &origin.hop else {
        return None;
    };

    let name = name
        .strip_suffix(" (default)")?
        .strip_prefix("var.")
        .filter(|_| origin.passed_on)?;

    let call = (job.traced)()?
        .config
        .call_of(&job.subject().address.module)
        .filter(|call| !call.span.source.is_json())?;

    let live = job.public_live().filter(|_| {
        origin
            .span
            .as_ref()
            .is_some_and(|span| !span.source.editable)
    })?;

    let fix = Fix::new(
        format!("Pass {name} = {} in {}", brief(live), call.span.location()),
        Safety::Safe,
    );

    let default = origin.maker().span.as_ref()?;
    let edits = hcl::append_to_block(call, &render::member(name, live));
    Some(Draft::new(
        fix,
        edits
            .into_iter()
            .map(|edit| edit.changing(default))
            .collect(),
    ))
}

/// The candidates, best first: the literal itself, the expression that makes the value, and the attribute. A source
/// may have other readers, which the proof finds.
pub fn drafts(job: &Job) -> Candidates {
    let difference = job.difference();
    let origin = job.origin(&job.place());
    if difference.config.is_none() {
        return Vec::new();
    }

    if let Some(Hop::Planned(variable)) = origin.as_deref().map(|origin| &origin.maker().hop) {
        let fix = Fix::new(format!("Write the service's form where {variable} is set"), Safety::Manual).note(
            "The plan was made with a value that the loaded files do not give. Pass its --var-file to get an edit.",
        );

        return vec![fix.into()];
    }

    let mut hops = origin.iter().flat_map(|origin| origin.walk());
    let mut drafts: Candidates = at_source(job).into_iter().collect();
    drafts.extend(hops.find_map(|(_, hop)| as_input(job, hop)));
    wrap::add_drafts(job, origin.as_deref(), &mut drafts);
    drafts.sort_by_key(|draft| !draft.edits[0].span.source.editable);

    let doubt = difference
        .live
        .as_ref()
        .and_then(|live| word_doubt(job, live));

    drafts
        .into_iter()
        .map(|draft| draft.doubted(doubt))
        .collect()
}
