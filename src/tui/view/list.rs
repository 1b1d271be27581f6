//! The list of findings or resources.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{bars, fold_mark, tail, titled};
use crate::audit::FindingView;
use crate::diagnose::Verdict;
use crate::model::Address;
use crate::model::text::{clip, printable};
use crate::tui::state::{App, Grouping, Item, Row, Section, Session};
use crate::tui::theme::{Role, Theme};

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (Some(session), theme, arrangement) =
        (&app.session, &app.preferences.theme, &app.list.arrangement)
    else {
        return;
    };

    let mut title = match (arrangement.has_all_resources, arrangement.grouping) {
        (true, Grouping::Cause | Grouping::Verdict) => "All resources".into(),
        (true, grouping) => format!("All resources by {}", grouping.name()),
        (false, grouping) => format!("Findings by {}", grouping.name()),
    };

    title.extend((!arrangement.filter.is_empty()).then(|| format!("  /{}", arrangement.filter)));
    title.extend((!app.marks.is_empty()).then(|| format!("  {} marked", app.marks.len())));
    let window = app
        .list
        .cursor
        .window(app.list.rows.len(), area.height.saturating_sub(1).into());

    title.extend(
        Some(app.list.rows.len() - window.end)
            .filter(|more| *more > 0)
            .map(|more| format!("  ({more} more below)")),
    );

    app.areas.list = titled(frame, area, theme, &title, bars::problems(app));
    for (position, area) in window.zip(app.areas.list.rows()) {
        let line = row(app, session, position, area.width.into());
        let line = match (position == app.list.cursor.row, app.is_in_tree) {
            (true, false) => Line::styled(line.to_string(), theme.of(Role::Selected)),
            (true, true) => line.style(theme.of(Role::SelectedUnfocused)),
            (false, _) => line,
        };

        frame.render_widget(line, area);
    }
}

/// Whether it is noise or real, in plain words.
fn meaning(section: &Section) -> &'static str {
    let Some(verdict) = section.verdict else {
        return "";
    };

    match verdict {
        _ if section.has_undecided => "treat as real",
        Verdict::Silent => "no plan shows it",
        Verdict::ApplyFails => "breaks the apply",
        Verdict::Perpetual => "keeps coming back",
        Verdict::Drift => "real: changed outside",
        Verdict::Pending => "real: not applied yet",
    }
}

/// `note` stands at the right edge, if there is room.
fn spread(mut spans: Vec<Span<'static>>, note: Span<'static>, width: usize) -> Line<'static> {
    if let Some(gap) =
        width.checked_sub(spans.iter().map(Span::width).sum::<usize>() + note.width() + 1)
    {
        spans.extend([Span::raw(" ".repeat(gap)), note]);
    }

    spans.into()
}

fn heading(theme: &Theme, section: &Section, fold: char, width: usize) -> Line<'static> {
    let style = match (section.verdict, section.bundles[0][0]) {
        (Some(verdict), _) => theme.verdict(verdict),
        (None, Item::Unchecked(_)) => theme.of(Role::Warning),
        (None, _) => Style::new(),
    };

    let text = format!(
        "{fold} {}: {}",
        tail(&printable(&section.title), width.saturating_sub(10)),
        section.count
    );

    let note = Span::styled(meaning(section), theme.of(Role::Muted));
    spread(
        vec![Span::styled(text, style.patch(theme.of(Role::Title)))],
        note,
        width,
    )
}

/// The module path gives way first, as the tree's title has it too. Repeats are named without their key.
fn fitted(finding: &FindingView, is_repeated: bool, width: usize) -> (String, String) {
    let address = Address {
        key: finding.address.key.clone().filter(|_| !is_repeated),
        ..finding.address.clone()
    };

    let bare = Address {
        module: Default::default(),
        ..address.clone()
    }
    .to_string();

    let path = format!("  {}", finding.path);
    let root = format!("  {}", finding.path.prefix(1));
    let forms = [
        (address.to_string(), path),
        (address.to_string(), root.clone()),
        (bare.clone(), root.clone()),
    ];

    forms
        .into_iter()
        .find(|(name, path)| name.width() + path.width() <= width)
        .unwrap_or_else(|| {
            let name = tail(&bare, width.saturating_sub(root.width().min(width / 4)));
            let path = clip(&root, width.saturating_sub(name.width())).into_owned();
            (name, path)
        })
}

fn row(app: &App, session: &Session, position: usize, width: usize) -> Line<'static> {
    let theme = &app.preferences.theme;
    let report = &session.report;
    let row = app.list.rows[position];
    let items = app.list.items(row);
    let fold = fold_mark(app.list.is_open(position));
    let (section, indent) = match row {
        Row::Heading(section) => return heading(theme, &app.list.sections[section], fold, width),
        Row::Bundle(section, _) => (&app.list.sections[section], ""),
        Row::Member(section, ..) => (&app.list.sections[section], "  "),
    };

    let mark = if app.marks.contains(&session.id(items[0])) {
        '*'
    } else {
        ' '
    };

    let count = if items.len() > 1 {
        format!(" (x{})", items.len())
    } else {
        String::new()
    };

    let verdict = |finding: &FindingView| {
        Span::styled(
            format!(" {}", finding.verdict),
            theme.verdict(finding.verdict),
        )
    };

    let note = match items[0] {
        Item::Finding(index) if report.findings[index].replaces => {
            Span::styled(" replaces", theme.of(Role::Error))
        }
        Item::Finding(index) if section.verdict.is_none() => verdict(&report.findings[index]),
        Item::Resource(index) => match session.findings_of(index).next() {
            Some(finding) => verdict(finding),
            None if report.resources[index].unchecked.is_empty() => Span::default(),
            None => Span::styled(" unchecked", theme.of(Role::Warning)),
        },
        _ => Span::default(),
    };

    let room = width.saturating_sub(indent.len() + count.width() + note.width() + 5);
    let (sign, (name, rest)) = match (items[0], row) {
        (Item::Finding(index), _) => (fold, fitted(&report.findings[index], items.len() > 1, room)),
        (Item::Resource(index), _) => {
            let listed = &report.resources[index];
            let sign = if session.findings_of(index).next().is_some() {
                '!'
            } else if listed.unchecked.is_empty() {
                ' '
            } else {
                '?'
            };

            let name = tail(&listed.address.to_string(), room);
            let reason = listed
                .unchecked
                .first()
                .map(|reason| format!("  {}", printable(reason)))
                .unwrap_or_default();

            (
                sign,
                (
                    name.clone(),
                    clip(&reason, room.saturating_sub(name.width())).into_owned(),
                ),
            )
        }
        (Item::Unchecked(index), Row::Member(..)) => (
            '?',
            (
                tail(&printable(&report.unchecked[index].address), room),
                String::new(),
            ),
        ),
        (Item::Unchecked(index), _) => (
            fold,
            (
                clip(&printable(&report.unchecked[index].reason), room).into_owned(),
                String::new(),
            ),
        ),
    };

    let spans = vec![
        Span::styled(format!("{mark} "), theme.of(Role::Key)),
        Span::raw(format!("{indent}{sign} {name}")),
        Span::styled(rest, theme.of(Role::Muted)),
        Span::raw(count),
    ];

    spread(spans, note, width)
}
