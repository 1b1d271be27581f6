//! Lists and explains the causes and the rules, and says how the rules fared in their trials.

use std::io::{self, Write};

use crate::diagnose::rule_example::Example;
use crate::diagnose::rule_trial::Trial;
use crate::diagnose::{Cause, Rule, Rules};
use crate::model::Value;
use crate::model::text::{counted, join, printable};

pub(super) fn first_sentence(text: &str) -> &str {
    let first = text.split_inclusive(". ").next();
    first.unwrap_or_default().trim_end()
}

pub fn list(out: &mut impl Write, rules: &Rules) -> io::Result<()> {
    writeln!(out, "Causes")?;
    for cause in Cause::all() {
        let summary = first_sentence(cause.manual());
        writeln!(out, "  {:<20} {summary}", cause.id())?;
    }

    writeln!(out, "\nRules")?;
    for rule in rules.all() {
        let id = printable(&rule.id);
        writeln!(out, "  {id:<44} {}", printable(&rule.summary))?;
    }

    Ok(())
}

pub fn trials(out: &mut impl Write, trials: &[Trial]) -> io::Result<()> {
    let mut failed = 0;
    let mut incomplete = 0;
    for trial in trials {
        let id = printable(&trial.rule.id);
        for fault in &trial.faults {
            writeln!(out, "{id}: {}", printable(&fault.to_string()))?;
        }

        if !trial.faults.is_empty() {
            failed += 1;
        } else if !trial.is_complete() {
            writeln!(out, "{id}: it lacks an example or a look-alike")?;
            incomplete += 1;
        }
    }

    let all = counted(trials.len(), "rule");
    let passed = trials.len() - failed - incomplete;
    writeln!(
        out,
        "{all}: {passed} passed, {failed} failed, {incomplete} incomplete"
    )
}

/// On one line, with only what the rule file gives.
fn example(example: &Example) -> String {
    let shown = |side: &Option<Value>| side.as_ref().map_or("not set".into(), Value::to_string);

    let mut parts = Vec::new();
    parts.extend(example.at.iter().map(|place| format!("at {place}")));
    parts.push(format!("config {}", shown(&example.config)));
    parts.extend(example.state.iter().map(|state| format!("state {state}")));
    parts.push(format!("live {}", shown(&example.live)));

    for (path, value) in &example.with {
        parts.push(format!("with {path} = {value}"));
    }
    if let Some(neighbour) = &example.neighbour {
        let attributes = Value::object(neighbour.attributes.clone());
        parts.push(format!("beside {} {attributes}", neighbour.type_name));
    }
    if let Some(version) = &example.version {
        parts.push(format!("in version {version}"));
    }

    parts.join(", ")
}

fn versions(rule: &Rule) -> String {
    let mut parts = Vec::new();
    if let Some(version) = &rule.since {
        parts.push(format!("from {version}"));
    }
    if let Some(version) = &rule.fixed_in {
        parts.push(format!("before {version}"));
    }
    if rule.overlooked {
        parts.push("none: the provider overlooks it".into());
    }

    parts.join(", ")
}

pub fn explanation(id: &str, rules: &Rules) -> Option<String> {
    if let Some(cause) = Cause::all().find(|cause| cause.id() == id) {
        return Some(format!("{id}\n\n{}", cause.manual()));
    }

    let rule = rules.all().find(|rule| rule.id == id)?;
    let conditions = rule
        .when
        .iter()
        .map(|(path, values)| format!("{path} is {}", values.join(" or ")));

    let facts = [
        ("types", rule.types.join(", ")),
        ("when", join(conditions, ", and ")),
        ("attributes", join(&rule.paths, ", ")),
        ("versions", versions(rule)),
        ("example", join(rule.example.iter().map(example), "")),
        ("look-alike", join(rule.lookalike.iter().map(example), "")),
        ("caution", rule.caution.clone().unwrap_or_default()),
        ("source", rule.source.clone()),
    ];

    let facts = facts
        .iter()
        .filter(|(_, fact)| !fact.is_empty())
        .map(|(name, fact)| format!("  {name:<11}{}", printable(fact)));

    Some(format!(
        "{}\n\n{}\n\n{}",
        printable(id),
        printable(&rule.summary),
        join(facts, "\n")
    ))
}
