//! Writes the service's form of a value, as near to its source as possible.

use super::{Candidates, Job};
use crate::config::syntax::Span;
use crate::config::{Hop, Origin};
use crate::diagnose::is_lowered;
use crate::fix::{Draft, Edit, Fix, Safety, hcl, render, sites};
use crate::model::text::clip;
use crate::model::{Step, Value};

/// How to turn the configured value into the live one. Each is given the text of an expression.
type Wrapper = (String, Box<dyn Fn(&str) -> String>);

/// A secret can only be wrapped in a function that needs no copy of it.
fn wrapper(config: &Value, live: &Value, is_public: bool) -> Option<Wrapper> {
    let (written, read) = (
        config.as_str().unwrap_or_default(),
        live.as_str().unwrap_or_default(),
    );
    let function = match () {
        () if is_lowered(config, live) => "lower",
        () if read.is_empty() => "",
        () if written.to_uppercase() == read => "upper",
        () if written.trim() == read => "trimspace",
        () => "",
    };
    if !function.is_empty() {
        return Some((
            format!("Wrap the value in {function}()"),
            Box::new(move |expr| format!("{function}({expr})")),
        ));
    }
    if live.as_document().is_some() {
        return Some((
            "Write the JSON in its plain form".into(),
            Box::new(|expr| format!("jsonencode(jsondecode({expr}))")),
        ));
    }
    (is_public && live.scalar_text().is_some()).then_some(())?;
    let table = format!("{{ {} = {live} }}", Value::String(config.scalar_text()?));
    Some((
        format!("Translate the value to {}", brief(live)),
        Box::new(move |expr| format!("lookup({table}, {expr}, {expr})")),
    ))
}

pub fn brief(value: &Value) -> String {
    clip(&value.to_string(), 40).into_owned()
}

fn draft(title: &str, edit: Edit) -> Draft {
    Draft::new(
        Fix::new(format!("{title} in {}", edit.span.location()), Safety::Safe),
        vec![edit],
    )
}

/// Replaces the constant that the value came from.
pub fn at_source(job: &Job) -> Option<Draft> {
    let origin = job.origin(&job.place())?;
    let (maker, span) = (origin.maker(), origin.maker().span.as_ref()?);
    let (live, title) = match job.public_live() {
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
            || sites::at(span, |site| Some(site.expr.is_constant()))?;
        return (is_constant && !is_template(span.text()))
            .then(|| draft(&title, Edit::replace(span, json)));
    }
    let is_unstable = matches!(job.difference().config, Some(Value::Unknown(_)))
        && matches!(maker.hop, Hop::Call(_) | Hop::Template);
    let is_replaceable = || {
        sites::at(span, |site| {
            Some(site.expr.is_constant() && !hcl::has_comment(span))
        }) == Some(true)
    };
    (maker.hop == Hop::Literal || is_unstable || is_replaceable()).then_some(())?;
    let is_values_file = span
        .source
        .path
        .extension()
        .is_none_or(|extension| extension != "tf" && extension != "tofu");
    let is_default = origin
        .walk()
        .any(|(_, hop)| matches!(&hop.hop, Hop::Named(name) if name.ends_with("(default)")));
    // `jsonencode` sorts its keys and leaves no space, so it gives the live text only if that is so too.
    let document = live
        .as_document()
        .filter(|document| serde_json::to_string(document).ok().as_deref() == live.as_str());
    let lines = match document.filter(|_| !is_values_file && !is_default) {
        Some(document) => render::expression("jsonencode(", &document, ")"),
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
    Some(Draft::new(
        fix,
        hcl::append_to_block(call, &render::member(name, live)),
    ))
}

/// The candidates, best first: the literal itself, the expression that makes the value, and the attribute. A source
/// may feed other attributes as well, which only the proof shows.
pub fn drafts(job: &Job) -> Candidates {
    let (difference, origin) = (job.difference(), job.origin(&job.place()));
    let (Some(config), live) = (
        &difference.config,
        difference.live.as_ref().unwrap_or(&Value::Null),
    ) else {
        return Vec::new();
    };
    let maker = origin.as_deref().map(Origin::maker);
    if let Some(Hop::Planned(variable)) = maker.map(|maker| &maker.hop) {
        let fix = Fix::new(format!("Write the service's form where {variable} is set"), Safety::Manual).note(
            "The plan was made with a value that the loaded files do not give. Pass its --var-file to get an edit.",
        );
        return vec![fix.into()];
    }
    let mut drafts: Candidates = at_source(job).into_iter().collect();
    let hops = || {
        origin
            .iter()
            .flat_map(|origin| origin.walk())
            .map(|(_, hop)| hop)
    };
    drafts.extend(hops().find_map(|hop| as_input(job, hop)));
    if let Some((title, wrap)) = wrapper(config, live, job.public_live().is_some()) {
        // A heredoc's closing marker must stay alone on its line.
        let can_wrap = |span: &&Span| !span.source.is_json() && !span.text().starts_with("<<");
        let wrapped = |span: &Span, text: String| draft(&title, Edit::replace(span, text));
        let is_made = |maker: &&Origin| {
            matches!(
                maker.hop,
                Hop::Template | Hop::Call(_) | Hop::Expression | Hop::Literal
            )
        };
        let made = maker
            .filter(is_made)
            .and_then(|maker| maker.span.as_ref())
            .filter(can_wrap)
            .filter(|_| drafts.is_empty());
        drafts.extend(made.map(|span| wrapped(span, wrap(span.text()))));
        let in_json = maker
            .filter(|maker| maker.hop == Hop::Template)
            .and_then(|maker| maker.span.as_ref());
        drafts.extend(
            in_json
                .filter(|span| span.source.is_json())
                .and_then(|span| {
                    let template = serde_json::from_str::<String>(span.text())
                        .ok()
                        .filter(|text| !text.contains(['"', '\\', '\n']))?;
                    Some(wrapped(
                        span,
                        serde_json::Value::from(format!(
                            "${{{}}}",
                            wrap(&format!("\"{template}\""))
                        ))
                        .to_string(),
                    ))
                }),
        );
        let argument = job
            .argument()
            .map(|(expr, depth)| (&expr.span, depth))
            .filter(|(span, _)| can_wrap(span));
        drafts.extend(argument.and_then(|(span, depth)| {
            Some(wrapped(
                span,
                match (depth, difference.config_path.steps().last()?) {
                    (0, _) => wrap(span.text()),
                    (1, Step::Index(_)) => {
                        format!("[for value in {} : {}]", span.text(), wrap("value"))
                    }
                    (1, Step::Key(_)) => format!(
                        "{{ for key, value in {} : key => {} }}",
                        span.text(),
                        wrap("value")
                    ),
                    _ => return None,
                },
            ))
        }));
        // In someone else's module, the way in is the argument that the value is made from.
        let inputs = hops()
            .filter(|hop| matches!(&hop.hop, Hop::Named(name) if name.contains("(argument of")));
        let inputs = inputs
            .filter_map(|hop| hop.span.as_ref())
            .filter(|span| span.source.editable);
        for argument in inputs
            .filter(|_| {
                drafts
                    .iter()
                    .all(|draft| !draft.edits[0].span.source.editable)
            })
            .collect::<Vec<_>>()
        {
            let value = argument
                .text()
                .split_once('=')
                .map_or("", |(_, value)| value.trim_start());
            let span = argument
                .source
                .span(argument.range.end - value.len()..argument.range.end);
            drafts.extend(can_wrap(&&span).then(|| wrapped(&span, wrap(value))));
        }
    }
    drafts.sort_by_key(|draft| !draft.edits[0].span.source.editable);
    drafts
}
