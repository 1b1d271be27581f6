//! The audit as text.

use std::io::{self, Write};

use crate::audit::{FindingView, Group, Report};
use crate::model::text::{clip, counted, join, printable, some_of};

/// Longer values are cut short; `show --format json` has them whole.
const VALUE_WIDTH: usize = 200;

pub fn audit(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for group in &report.groups {
        finding(out, report, group)?;
        let fixes = &report.findings[group.members[0]].fixes;
        for (number, fix) in fixes.iter().enumerate() {
            writeln!(
                out,
                "  Fix {} ({}): {}",
                number + 1,
                fix.standing(),
                printable(&fix.title)
            )?;

            fix.details()
                .try_for_each(|line| writeln!(out, "    {}", printable(&line)))?;
        }

        writeln!(out)?;
    }

    footer(out, report, "")?;
    if report
        .findings
        .iter()
        .any(|finding| finding.fixes.iter().any(|fix| fix.is_edit()))
    {
        writeln!(out, "`tfsettle fix` prints the edits.")?;
    }

    Ok(())
}

fn finding(out: &mut impl Write, report: &Report, group: &Group) -> io::Result<()> {
    let first = &report.findings[group.members[0]];
    let location = first
        .location
        .as_ref()
        .map(|location| format!("  {location}"))
        .unwrap_or_default();

    writeln!(
        out,
        "{}  {}{}{location}",
        first.label(),
        first.address,
        group.count_suffix()
    )?;

    if first.path.root().is_some() {
        writeln!(
            out,
            "  {}{}",
            first.path,
            if first.replaces {
                "  (forces replacement)"
            } else {
                ""
            }
        )?;

        for (side, cell) in ["config", "state", "live"].iter().zip(&first.cells) {
            writeln!(
                out,
                "    {side:<6}  {}",
                clip(&cell.to_string(), VALUE_WIDTH)
            )?;
        }
    }

    writeln!(out, "  {}", printable(&first.summary))?;
    first
        .evidence
        .iter()
        .try_for_each(|line| writeln!(out, "  - {}", printable(line)))?;

    if let Some(undecided) = &first.undecided {
        writeln!(out, "  Undecided: {}", printable(&undecided.to_string()))?;
    }

    if group.members.len() > 1 {
        let others = group.members[1..]
            .iter()
            .map(|index| &report.findings[*index]);

        let name = |other: &FindingView| {
            if other.address == first.address {
                other.path.to_string()
            } else {
                other.address.to_string()
            }
        };

        writeln!(out, "  Also: {}", some_of(others.map(name)))?;
    }

    Ok(())
}

/// What was not checked, and the totals. Each line starts with `prefix`.
pub fn footer(out: &mut impl Write, report: &Report, prefix: &str) -> io::Result<()> {
    for (reason, addresses) in report.unchecked_by_reason() {
        writeln!(
            out,
            "{prefix}unchecked  {}\n{prefix}  {}\n",
            some_of(addresses.iter()),
            printable(reason)
        )?;
    }

    writeln!(out, "{prefix}{}", totals(report))
}

pub fn totals(report: &Report) -> String {
    let accepted = report
        .findings
        .iter()
        .filter(|finding| finding.accepted.is_some())
        .count();

    let open = report
        .tally()
        .into_iter()
        .map(|(verdict, count)| format!("{count} {verdict}"));

    let tally = join(
        open.chain((accepted > 0).then(|| format!("{accepted} accepted"))),
        ", ",
    );

    let found = match report.findings.len() {
        0 if report.unchecked.is_empty() && !report.faulty => "No findings".into(),
        0 => "No findings in what could be checked".into(),
        count => format!("{} ({tally})", counted(count, "finding")),
    };

    let is_undecided = |finding: &&FindingView| finding.undecided.is_some();
    let undecided = match report.findings.iter().filter(is_undecided).count() {
        0 => String::new(),
        count => format!(", {count} undecided"),
    };

    let (read, existing) = report.fetched;
    let when = if report.from_plan {
        " when the plan was made"
    } else {
        ""
    };

    let taken = report
        .taken
        .as_ref()
        .map(|time| format!(" From a snapshot of {time}."))
        .unwrap_or_default();

    format!(
        "{found}{undecided}. {}, {read} of {existing} read live{when}.{taken}",
        counted(report.resources.len(), "resource")
    )
}
