//! The walk's choices, one fix with its proof and diff, and the summary.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::words::marked;
use super::{Lines, MOST_LISTED, led, line, plain, values};
use crate::fix::{Fix, Proof, Safety};
use crate::model::text::{counted, join, printable};
use crate::tui::state::App;
use crate::tui::theme::{Role, Theme};

/// With fewer rows, lines of context would push the change itself off the screen.
const ROOM_FOR_CONTEXT: u16 = 28;

pub fn style_of(theme: &Theme, fix: &Fix) -> Style {
    theme.of(match fix.safety {
        _ if fix.rejected.is_some() => Role::Error,
        Safety::Safe => Role::Success,
        Safety::Unsafe => Role::Warning,
        Safety::Manual => Role::Key,
    })
}

/// The finding's values, and a line for each fix.
pub fn choices(app: &App) -> (Lines, Lines) {
    let theme = &app.preferences.theme;
    let choice = app.walk.as_ref().map(|walk| walk.choice);
    let cells = app
        .finding()
        .filter(|finding| finding.path.root().is_some())
        .map(|finding| &finding.cells);

    let entry = |(index, fix): (usize, &Fix)| {
        let safety = if fix.rejected.is_some() {
            "rejected".into()
        } else {
            fix.safety.to_string()
        };

        let text = format!(
            "{}{}",
            printable(&fix.title),
            if fix.recommended {
                "  (recommended)"
            } else {
                ""
            }
        );

        match Some(index) == choice {
            true => Line::styled(format!("> {safety:<9}{text}"), theme.of(Role::Selected)),
            false => led(&format!("  {safety:<9}"), style_of(theme, fix), &text),
        }
    };

    let values = cells
        .map(|cells| values::sides(theme, cells, false))
        .unwrap_or_default();

    (
        values,
        app.fixes()
            .unwrap_or_default()
            .iter()
            .map(|fix| &**fix)
            .enumerate()
            .map(entry)
            .collect(),
    )
}

pub fn fix(app: &App) -> Lines {
    let theme = &app.preferences.theme;
    let Some(fix) = app.fix() else {
        let text = match app.fixes() {
            Some(_) => {
                "tfsettle has no fix for this. You can edit the source, accept it, or skip it."
            }
            None if app.is_final || app.busy.is_some() => "Trying the fixes...",
            None => "The audit is not complete. Go back, and run it again.",
        };

        return vec![line(text, theme.of(Role::Muted))];
    };

    let proof = match fix.proof {
        _ if fix.rejected.is_some() => None,
        Proof::Replanned => Some("the provider accepts the edit, and plans no change here."),
        Proof::Recompared => {
            Some("tfsettle compared again, and finds no change here. No provider was asked.")
        }
        Proof::None if fix.diff.is_empty() => None,
        Proof::None => Some("none. It takes an apply to see that this settles it."),
    };

    let mut lines: Lines = proof
        .map(|proof| led("Proof: ", style_of(theme, fix), proof))
        .into_iter()
        .collect();

    lines.extend(
        (fix.safety == Safety::Manual)
            .then(|| led("Yours to do: ", theme.of(Role::Key), &fix.title)),
    );

    lines.extend(
        fix.details()
            .filter(|detail| !detail.starts_with("$ "))
            .map(|detail| plain(&detail)),
    );

    lines.extend(
        app.commands(MOST_LISTED)
            .iter()
            .map(|command| line(&format!("$ {command}"), theme.of(Role::Key))),
    );

    lines.extend(diff(
        theme,
        &fix.diff,
        app.areas.body.height < ROOM_FOR_CONTEXT,
    ));

    lines
}

fn diff(theme: &Theme, diff: &str, is_tight: bool) -> Lines {
    let diff = diff.replace('\t', "    ");
    let all = diff
        .lines()
        .filter(|text| !text.starts_with("--- a/"))
        .collect::<Vec<_>>();

    let mut lines = Lines::new();
    let is_change = |text: &str| text.starts_with(['+', '-']) && !text.starts_with("+++ b/");
    for run in all.chunk_by(|a, b| is_change(a) && is_change(b)) {
        match run[0].strip_prefix("+++ b/") {
            Some(file) => lines.push(line(file, theme.of(Role::Title))),
            None if is_tight && run[0].starts_with(' ') => {}
            None if !is_change(run[0]) => lines.push(line(run[0], theme.of(Role::Muted))),
            None => {
                let side = |sign| {
                    Some(
                        run.iter()
                            .filter_map(|text| text.strip_prefix(sign))
                            .collect::<Vec<_>>(),
                    )
                };

                let [old, new] = ['-', '+'].map(|sign| {
                    side(sign)
                        .filter(|all| !all.is_empty())
                        .map(|all| all.join("\n"))
                });

                for (sign, role, own, other) in [
                    ("-", Role::Removed, &old, &new),
                    ("+", Role::Added, &new, &old),
                ] {
                    let styles = (theme.of(role), theme.of(Role::Changed));
                    for mut changed in own
                        .iter()
                        .flat_map(|own| marked(own, other.as_deref(), styles))
                    {
                        changed.spans.insert(0, Span::styled(sign, styles.0));
                        lines.push(changed);
                    }
                }
            }
        }
    }

    lines
}

pub fn summary(app: &App) -> Lines {
    let (Some(session), theme) = (&app.session, &app.preferences.theme) else {
        return Lines::new();
    };

    let mut lines = Lines::new();
    let mut section = |title: &str, entries: Vec<String>, style: Style| {
        if !entries.is_empty() {
            lines.push(line(title, theme.of(Role::Title)));
            lines.extend(
                entries
                    .iter()
                    .map(|entry| line(&format!("  {entry}"), style))
                    .chain([Line::default()]),
            );
        }
    };

    let titles = |is_written| {
        app.log
            .0
            .iter()
            .filter(|entry| entry.is_written == is_written)
            .map(|entry| entry.title.clone())
            .collect()
    };

    section("Written", titles(true), Style::new());
    section("Yours to do", titles(false), Style::new());
    section(
        "Commands still to run",
        app.log.commands(&session.audit.tool()),
        theme.of(Role::Key),
    );

    lines.extend(app.log.0.is_empty().then(|| plain("Nothing was changed.")));
    let left = join(
        session
            .tally
            .iter()
            .map(|(verdict, count)| format!("{count} {verdict}")),
        ", ",
    );

    lines.extend(app.is_final.then(
        || match session.tally.iter().map(|(_, count)| count).sum() {
            0 => line("No finding is open.", theme.of(Role::Success)),
            count => plain(&format!("{} left: {left}.", counted(count, "finding"))),
        },
    ));

    lines
}
