//! Lists and explains the causes and the rules.

use std::io::{self, Write};

use crate::diagnose::Cause;
use crate::diagnose::Rules;
use crate::model::text::{join, printable};

pub fn list(out: &mut impl Write, rules: &Rules) -> io::Result<()> {
    writeln!(out, "Causes")?;
    for cause in Cause::all() {
        writeln!(
            out,
            "  {:<20} {}",
            cause.id(),
            cause
                .manual()
                .split_inclusive(". ")
                .next()
                .unwrap_or_default()
                .trim_end()
        )?;
    }

    writeln!(out, "\nRules")?;
    rules.all().try_for_each(|rule| {
        writeln!(
            out,
            "  {:<44} {}",
            printable(&rule.id),
            printable(&rule.summary)
        )
    })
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

    let versions = [
        rule.since.as_ref().map(|version| format!("from {version}")),
        rule.fixed_in
            .as_ref()
            .map(|version| format!("before {version}")),
        rule.overlooked
            .then(|| "none: the provider overlooks it".into()),
    ];

    let facts = [
        ("types", rule.types.join(", ")),
        ("when", join(conditions, ", and ")),
        ("attributes", join(&rule.paths, ", ")),
        ("versions", join(versions.iter().flatten(), ", ")),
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
