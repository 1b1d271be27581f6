//! Lists and explains the causes and the rules.

use std::io::{self, Write};

use crate::diagnose::{Cause, Rule, Rules};
use crate::model::text::{join, printable};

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
