//! The header and the footer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{blank, prose, rows, tail};
use crate::audit::Progress;
use crate::model::Severity;
use crate::model::text::{clip, counted, printable};
use crate::tui::keys::{Action, Context};
use crate::tui::state::{App, Dialog, Question};
use crate::tui::theme::Role;

fn status(app: &App) -> Vec<String> {
    let key = |action| app.preferences.keymap.name(action);
    let failures = |count: usize| (count > 0).then(|| format!("{count} failed"));
    let mut parts: Vec<String> = match (app.busy, &app.session) {
        (Some(Progress::Loading), _) => vec!["loading...".into()],
        (
            Some(Progress::Fetching {
                done,
                failed,
                total,
            }),
            _,
        ) => [format!(
            "reading {done}/{total}, {} stops",
            key(Action::Cancel)
        )]
        .into_iter()
        .chain(failures(failed))
        .collect(),
        (Some(Progress::Diagnosing), _) => vec!["comparing...".into()],
        (None, Some(_)) if !app.is_final => vec![format!(
            "incomplete, {} runs it again",
            key(Action::RefreshAll)
        )],
        (None, Some(session)) => {
            let source = if session.report.from_plan {
                "plan"
            } else {
                "live"
            };

            let source = session.report.taken.as_ref().map_or(source, |_| "snapshot");
            let (read, existing) = session.report.fetched;
            [format!("{source} {read}/{existing}")]
                .into_iter()
                .chain(failures(session.failed))
                .collect()
        }
        (None, None) => Vec::new(),
    };

    parts.extend(
        app.session
            .iter()
            .flat_map(|session| &session.tally)
            .map(|(verdict, count)| format!("{count} {verdict}")),
    );

    parts
}

pub fn header(frame: &mut Frame, area: Rect, app: &App) {
    let status = format!("{} ", status(app).join("  "));
    let room = usize::from(area.width).saturating_sub(status.width() + 2);
    let place = app.session.as_ref().map_or("tfsettle".into(), |session| {
        let report = &session.report;
        let workspace = &session.report.workspace;
        let state = report.serial.map_or(report.state_name.clone(), |serial| {
            format!("{}  serial {serial}", report.state_name)
        });

        let path = &report.directory;
        let name = report.directory.rsplit('/').next().unwrap_or_default();
        let forms = [
            format!("{path}  workspace {workspace}  {state}"),
            format!("{name}  {workspace}  {state}"),
            format!("{name}  {workspace}"),
        ];

        forms
            .into_iter()
            .find(|form| form.width() <= room)
            .unwrap_or(workspace.clone())
    });

    let place = clip(&printable(&place), room).into_owned();
    frame.render_widget(
        Line::styled(format!(" {place}"), app.preferences.theme.of(Role::Header)),
        area,
    );

    frame.render_widget(Line::raw(status).right_aligned(), area);
}

/// For the list's title.
pub fn problems(app: &App) -> Span<'static> {
    let all = app
        .session
        .as_ref()
        .map_or(&[][..], |session| &session.report.diagnostics);

    let (count, noun, role) = match all
        .iter()
        .filter(|found| found.severity == Severity::Error)
        .count()
    {
        0 if all.is_empty() => return Span::default(),
        0 => (all.len(), "warning", Role::Warning),
        errors => (errors, "error", Role::Error),
    };

    let text = format!(
        "{}: {}",
        app.preferences.keymap.name(Action::Warnings),
        counted(count, noun)
    );

    Span::styled(text, app.preferences.theme.of(role))
}

/// At the bottom of `area`. A notice stands above the hints, so that they stay.
pub fn footer(frame: &mut Frame, area: Rect, app: &App) {
    let theme = &app.preferences.theme;
    let notice = app.notice.as_ref().map(|(role, text)| {
        prose(vec![Line::styled(
            format!(" {}", printable(text)),
            theme.of(*role),
        )])
    });

    let height = notice
        .as_ref()
        .map_or(0, |notice| rows(notice.line_count(area.width)));

    let [_, above, line] = Layout::vertical([
        Constraint::Fill(1),
        Constraint::Length(height),
        Constraint::Length(1),
    ])
    .areas(area);

    blank(frame, above, theme);
    frame.render_widget(notice, above);
    let Some(Dialog::Prompt(question, input)) = &app.dialog else {
        return frame.render_widget(hints(app, line.width.into()), line);
    };

    let lead = match question {
        Question::Filter => " Filter: ".into(),
        Question::Reason(count) => format!(
            " Reason to accept {} (esc cancels): ",
            counted(*count, "finding")
        ),
        Question::FileName => " Save as .txt, .md, .json or .sarif: ".into(),
    };

    let [label, field] =
        Layout::horizontal([Constraint::Length(rows(lead.width())), Constraint::Fill(1)])
            .areas(line);

    let scroll = input.visual_scroll(field.width.saturating_sub(1).into());
    frame.render_widget(Span::styled(lead, theme.of(Role::Key)), label);
    frame.render_widget(
        ratatui::widgets::Paragraph::new(input.value()).scroll((0, rows(scroll))),
        field,
    );

    frame.set_cursor_position((
        field
            .x
            .saturating_add(rows(input.visual_cursor().saturating_sub(scroll))),
        field.y,
    ));
}

fn hints(app: &App, width: usize) -> Line<'static> {
    let theme = &app.preferences.theme;
    let context = app.context();
    let fix = app.fix();
    let question = fix
        .and_then(|fix| Some((fix.safety, fix.writable()?)))
        .filter(|_| context == Context::Confirm);

    let question = question.map(|(safety, patch)| match patch.files.as_slice() {
        [only] => format!(
            " Write this {safety} edit to {}? ",
            tail(&printable(&only.before.path.to_string_lossy()), width / 3)
        ),
        all => format!(
            " Write this {safety} edit to {}? ",
            counted(all.len(), "file")
        ),
    });

    let worded = |(action, keys, word): (Action, String, &'static str)| match action {
        Action::Apply => fix
            .filter(|fix| fix.rejected.is_none() && fix.is_edit() == fix.writable().is_some())
            .map(|fix| {
                (
                    action,
                    keys,
                    if fix.writable().is_some() {
                        word
                    } else {
                        "note"
                    },
                )
            }),
        Action::Undo if !app.log.0.iter().any(|entry| entry.is_written) => None,
        Action::Reveal if !matches!(&app.dialog, Some(Dialog::Value(value)) if value.is_hidden()) => {
            None
        }
        Action::Cancel if app.busy.is_none() => None,
        Action::Refresh | Action::Workspace if app.busy.is_some() => None,
        Action::Resources if app.arrangement.has_all_resources => Some((action, keys, "findings")),
        _ => Some((action, keys, word)),
    };

    let mut hints: Vec<_> = app
        .preferences
        .keymap
        .hints(context)
        .filter_map(worded)
        .collect();

    while hints
        .iter()
        .map(|(_, keys, word)| keys.width() + word.width() + 3)
        .sum::<usize>()
        > width + 1
        && let Some(last) = hints
            .iter()
            .rposition(|(action, ..)| *action < Action::Back)
    {
        hints.remove(last);
    }

    let spans = hints.into_iter().flat_map(|(_, keys, word)| {
        [
            Span::styled(format!(" {keys}"), theme.of(Role::Key)),
            Span::raw(format!(" {word} ")),
        ]
    });

    question
        .map(|question| Span::styled(question, theme.of(Role::Warning)))
        .into_iter()
        .chain(spans)
        .collect()
}
