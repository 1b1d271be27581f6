//! Why something is a finding, or was not checked.

use ratatui::style::Style;
use ratatui::text::Line;

use super::{Lines, MOST_LISTED, advice, fixes, led, line, plain, values};
use crate::audit::FindingView;
use crate::tui::state::{App, Item};
use crate::tui::theme::{Role, Theme};

pub fn gist(theme: &Theme, finding: &FindingView) -> Lines {
    let cause = led(
        &format!("{}: ", finding.label()),
        theme.verdict(finding.verdict),
        &finding.summary,
    );

    let replaces = finding.replaces.then(|| {
        line(
            "This forces the object to be replaced.",
            theme.of(Role::Error),
        )
    });

    [cause].into_iter().chain(replaces).collect()
}

/// The pane under the tree, or with `is_whole` the page that also has the values and the repeats.
pub fn explanation(app: &App, is_whole: bool) -> Lines {
    let (Some(session), theme) = (&app.session, &app.preferences.theme) else {
        return Lines::new();
    };

    let report = &session.report;
    let entries: Vec<_> = match (app.list.selected().first(), app.resource()) {
        (Some(Item::Unchecked(index)), _) if app.walk.is_none() => vec![&report.unchecked[*index]],
        (_, Some(resource)) => report.unchecked_of(resource).take(MOST_LISTED).collect(),
        (_, None) => Vec::new(),
    };

    let unchecked: Lines = entries
        .into_iter()
        .flat_map(|entry| advice::unchecked(app, entry))
        .collect();

    let Some(finding) = app.finding() else {
        return if unchecked.is_empty() {
            vec![line("No findings.", theme.of(Role::Success))]
        } else {
            unchecked
        };
    };

    let mut lines = gist(theme, finding);
    let all = app.fixes().unwrap_or_default();
    if let Some(undecided) = &finding.undecided {
        lines.push(led("Next: ", theme.of(Role::Key), &undecided.to_string()));
    }

    for (index, fix) in all
        .iter()
        .enumerate()
        .take(if is_whole { usize::MAX } else { 1 })
    {
        let lead = format!("Fix {} of {}, {}: ", index + 1, all.len(), fix.standing());
        lines.push(led(&lead, fixes::style_of(theme, fix), &fix.title));
    }

    lines.extend(unchecked);
    let style = if is_whole {
        Style::new()
    } else {
        theme.of(Role::Muted)
    };

    lines.extend(
        finding
            .evidence
            .iter()
            .map(|evidence| line(&format!("- {evidence}"), style)),
    );

    if is_whole {
        let rule = finding
            .rule
            .as_ref()
            .map(|rule| format!(" Rule: {rule}."))
            .unwrap_or_default();

        lines.extend([
            line(
                &format!("Confidence: {}.{rule}", finding.confidence),
                theme.of(Role::Muted),
            ),
            Line::default(),
        ]);

        if finding.path.root().is_some() {
            lines.push(line(&finding.path.to_string(), theme.of(Role::Title)));
            lines.extend(values::sides(theme, &finding.cells, true));
        }

        let others = app.findings().count() - 1;
        lines.extend((others > 0).then(|| {
            line(
                &format!("The same in {others} more:"),
                theme.of(Role::Title),
            )
        }));

        lines.extend(
            app.findings()
                .skip(1)
                .take(MOST_LISTED)
                .map(|other| plain(&format!("  {}  {}", other.address, other.path))),
        );
    }

    lines
}
