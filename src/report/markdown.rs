//! The audit as a comment on a pull request. Nothing of the user's is ever taken for markup, a link or a mention.

use super::text::totals;
use crate::audit::{Group, Report};
use crate::model::text::{clip, counted, printable, some_of};

/// GitHub takes 65,536 characters. The rest is for the frame here, and for what a workflow adds.
const ROOM: usize = 60_000;
/// Errors, and reasons for not checking, each get this much before the findings take the rest.
const ROOM_FOR_GAPS: usize = 8_000;
const VALUE_WIDTH: usize = 80;
const TEXT_WIDTH: usize = 400;
const HEADING: &str = "| Verdict | Resource | Attribute | Config | State | Live |\n| --- | --- | --- | --- | --- | --- |\n";

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|c| c != '`')
            .map(|run| run.len() + 1)
            .fold(least, usize::max),
    )
}

fn code(text: &str, width: usize) -> String {
    let text = printable(text);

    // Marks that combine take no width, and so would escape the cut.
    let text = clip(&text[..text.floor_char_boundary(4 * width)], width);
    let fence = fence(&text, 1);
    let gap = if text.starts_with('`') || text.ends_with('`') {
        " "
    } else {
        ""
    };

    if text.is_empty() {
        String::new()
    } else {
        format!("{fence}{gap}{text}{gap}{fence}")
    }
}

/// A word that is more than letters and the marks of a sentence becomes code.
fn prose(text: &str) -> String {
    let is_plain = |word: &str| {
        let word = word
            .trim_start_matches('(')
            .trim_end_matches([')', '.', ',', ':', ';']);

        word.starts_with(char::is_alphanumeric)
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "'-".contains(c))
    };

    let word = |word: &str| {
        if is_plain(word) {
            word.to_owned()
        } else {
            code(word.trim_matches('`'), TEXT_WIDTH)
        }
    };

    clip(&printable(text), TEXT_WIDTH)
        .split(' ')
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}

fn row(report: &Report, group: &Group) -> String {
    let first = &report.findings[group.members[0]];
    let mut cells = vec![
        prose(&first.label()) + if first.replaces { " **replaces**" } else { "" },
        code(&first.address.to_string(), TEXT_WIDTH) + &group.count_suffix(),
    ];

    match first.path.root() {
        Some(_) => {
            cells.push(code(&first.path.to_string(), TEXT_WIDTH));
            cells.extend(
                first
                    .cells
                    .iter()
                    .map(|cell| code(&cell.to_string(), VALUE_WIDTH)),
            );
        }
        None => cells.extend([
            prose(&first.summary),
            String::new(),
            String::new(),
            String::new(),
        ]),
    }

    format!(
        "| {} |\n",
        cells
            .iter()
            .map(|cell| cell.replace('|', "\\|"))
            .collect::<Vec<_>>()
            .join(" | ")
    )
}

fn explanation(report: &Report, group: &Group) -> String {
    let first = &report.findings[group.members[0]];
    let location = first
        .location
        .as_ref()
        .map(|at| format!(" in {}", code(&at.to_string(), TEXT_WIDTH)));

    let [address, path] =
        [first.address.to_string(), first.path.to_string()].map(|text| code(&text, TEXT_WIDTH));
    let mut text = format!(
        "{address} {path}{}: {}\n\n",
        location.unwrap_or_default(),
        prose(&first.summary)
    );

    if let Some(undecided) = &first.undecided {
        text += &format!("**Undecided:** {}\n\n", prose(&undecided.to_string()));
    }

    if let Some(fix) = first.fixes.iter().find(|fix| fix.rejected.is_none()) {
        let notes: String = fix
            .notes
            .iter()
            .map(|note| format!(" {}", prose(note)))
            .collect();

        text += &format!(
            "**Fix** ({}): {}.{notes}\n\n",
            fix.standing(),
            prose(&fix.title)
        );

        for (language, block) in [
            ("diff", fix.diff.trim_end()),
            ("sh", fix.command.as_deref().unwrap_or_default()),
        ] {
            let fence = fence(block, 3);
            text.extend(
                (!block.is_empty()).then(|| format!("{fence}{language}\n{block}\n{fence}\n\n")),
            );
        }
    }

    text
}

/// The first blocks that fit in `room`, and a sentence for the others.
fn fitted(blocks: impl ExactSizeIterator<Item = String>, mut room: usize, noun: &str) -> String {
    let count = blocks.len();
    let fits = |block: &String| {
        room.checked_sub(block.len())
            .inspect(|left| room = *left)
            .is_some()
    };

    let kept: Vec<String> = blocks.take_while(fits).collect();
    let more = counted(count - kept.len(), &format!("more {noun}"));
    let note =
        (kept.len() < count).then(|| format!("\n{more} did not fit here; run `tfsettle audit`.\n"));
    kept.concat() + &note.unwrap_or_default()
}

pub fn audit(report: &Report) -> String {
    let place = match report.in_repository.to_string_lossy() {
        path if path.is_empty() => report
            .directory
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .into(),
        path => path,
    };

    let [place, workspace] = [&*place, &report.workspace].map(|text| code(text, TEXT_WIDTH));
    let head = format!(
        "### tfsettle: {place} ({workspace})\n\n{}\n\n",
        prose(&totals(report))
    );

    let problems = report.diagnostics.iter().map(|found| {
        let place = found
            .location
            .as_ref()
            .map(|at| format!(" at {at}"))
            .unwrap_or_default();

        format!(
            "- {}\n",
            prose(&format!(
                "{}{place}",
                found.to_string().lines().next().unwrap_or_default()
            ))
        )
    });

    let unchecked = report
        .unchecked_by_reason()
        .into_iter()
        .map(|(reason, addresses)| {
            format!(
                "- Not checked: {}: {}\n",
                some_of(addresses.iter().map(|one| code(one, TEXT_WIDTH))),
                prose(reason)
            )
        });

    let gaps =
        fitted(problems, ROOM_FOR_GAPS, "message") + &fitted(unchecked, ROOM_FOR_GAPS, "reason");
    if report.groups.is_empty() {
        return head + &gaps;
    }

    let room = ROOM.saturating_sub(head.len() + gaps.len());
    let rows = fitted(
        report.groups.iter().map(|group| row(report, group)),
        room,
        "row",
    );

    let details = report.groups.iter().map(|group| explanation(report, group));
    let details = fitted(details, room.saturating_sub(rows.len()), "explanation");
    format!(
        "{head}{HEADING}{rows}\n<details><summary>Why, and the fixes</summary>\n\n{details}\n</details>\n\n{gaps}"
    )
}
