//! What `fix` prints. All of it is behind `#`, so that with the patch that follows it is a patch.

use std::collections::HashSet;
use std::io::{self, Write};

use crate::audit::Report;
use crate::model::text::{printable, some_of};

pub fn print(out: &mut impl Write, report: &Report, with_diffs: bool) -> io::Result<()> {
    let mut printed = HashSet::new();
    for group in &report.groups {
        let members = || group.members.iter().map(|index| &report.findings[*index]);
        let first = &report.findings[group.members[0]];
        writeln!(
            out,
            "# {}  {}  {}",
            first.label(),
            some_of(members().map(|member| &member.address)),
            first.path
        )?;

        writeln!(out, "# {}", printable(&first.summary))?;
        for (number, fix) in first.fixes.iter().enumerate() {
            let standing = format!(
                "{}{}",
                fix.standing(),
                if fix.recommended { ", recommended" } else { "" }
            );

            writeln!(
                out,
                "#\n# Fix {} ({standing}): {}",
                number + 1,
                printable(&fix.title)
            )?;

            fix.details()
                .try_for_each(|line| writeln!(out, "#   {}", printable(&line)))?;

            // Each member has a command of its own.
            let mut seen: HashSet<_> = fix.command.iter().collect();
            let commands =
                members().filter_map(|member| member.fixes.get(number)?.command.as_ref());
            commands
                .filter(|command| seen.insert(command))
                .try_for_each(|command| writeln!(out, "#   $ {command}"))?;

            match (
                with_diffs && !fix.diff.is_empty(),
                fix.recommended && fix.is_edit(),
            ) {
                (false, _) => {}
                (true, true) if first.accepted.is_none() => {
                    writeln!(out, "#   It is in the patch below.")?
                }
                _ if !printed.insert(&fix.diff) => writeln!(out, "#   Its diff is above.")?,
                _ => fix
                    .diff
                    .lines()
                    .try_for_each(|line| writeln!(out, "#   {line}"))?,
            }
        }

        writeln!(out)?;
    }

    Ok(())
}
