//! One resource as a tree with three columns.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::{fold_mark, titled};
use crate::model::text::clip;
use crate::tui::pages::words::{counterpart, marked};
use crate::tui::state::{App, Entry, Shown};
use crate::tui::theme::{Role, Theme};

#[derive(Clone, Copy)]
struct Widths {
    label: usize,
    cell: usize,
}

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let Some(resource) = &app.tree.resource else {
        return;
    };
    let theme = &app.preferences.theme;

    let location = app
        .finding()
        .and_then(|finding| finding.location.as_ref())
        .or(resource.location.as_ref());

    let location = Span::styled(
        location.map(ToString::to_string).unwrap_or_default(),
        theme.of(Role::Muted),
    );

    let inner = titled(frame, area, theme, &resource.address.to_string(), location);
    let width = usize::from(inner.width);
    let label_width = (app.tree.label_width + 4).max(18).min(width / 3);
    let widths = Widths {
        label: label_width,
        cell: width.saturating_sub(label_width + 3) / 3,
    };

    let shown = match app.tree.shown {
        Shown::Set => "",
        Shown::Differences => "only differences",
        Shown::Everything => "everything",
    };

    let title = |text: &str| Line::styled(text.to_owned(), theme.of(Role::Title));
    let heading = columns(
        Line::styled(shown, theme.of(Role::Key)),
        ["config", "state", "live"].map(title),
        widths,
    );

    let mut areas = inner.rows();
    if let Some(area) = areas.next() {
        frame.render_widget(&heading, area);
    }

    app.areas.tree = Rect {
        y: inner.y + 1,
        height: inner.height.saturating_sub(1),
        ..inner
    };

    let height = usize::from(app.areas.tree.height);
    let window = app.tree.cursor.window(app.tree.count(), height);
    for (position, area) in window.zip(areas) {
        let mut line = row(theme, app.tree.row(position), widths);
        if position == app.tree.cursor.row && app.is_in_tree {
            // Colours would show as blocks under the selection. The marks on words stay.
            for span in &mut line.spans {
                span.style.fg = None;
                span.style = span.style.not_dim();
            }
            line = line.style(theme.of(Role::Selected));
        }

        frame.render_widget(line, area);
    }
}

fn columns(label: Line<'static>, cells: [Line<'static>; 3], widths: Widths) -> Line<'static> {
    let mut row = Line::default();
    push_padded(&mut row, label, widths.label);
    for cell in cells {
        push_padded(&mut row, cell, widths.cell);
    }

    row
}

fn push_padded(row: &mut Line<'static>, column: Line<'static>, width: usize) {
    let gap = " ".repeat((width + 1).saturating_sub(column.width()));
    for span in column.spans {
        row.push_span(span.patch_style(column.style));
    }
    row.push_span(gap);
}

fn row(theme: &Theme, entry: &Entry, widths: Widths) -> Line<'static> {
    let node = &entry.node;
    let found = node
        .verdict
        .map(|verdict| theme.verdict(verdict))
        .unwrap_or_default();

    let mark = if entry.is_open == Some(false) && entry.holds_finding {
        '!'
    } else {
        entry.mark
    };

    let label = format!(
        "{mark} {}{} {}",
        "  ".repeat(entry.depth),
        fold_mark(entry.is_open),
        node.label
    );

    let whole = [0, 1, 2].map(|column| node.cell_text(column));
    let is_text = whole.each_ref().map(|text| text.starts_with('"'));
    let shown = around_difference(whole, widths.cell);
    let compared =
        [0, 1, 2].map(|column| (node.differs && is_text[column]).then(|| shown[column].clone()));
    let cell = |column: usize| {
        let style = theme.cell(&node.cells[column]).unwrap_or(found);
        let other = counterpart(&compared, column);
        let line = marked(&shown[column], other, style, theme.of(Role::Changed)).remove(0);
        clipped(line, widths.cell)
    };

    columns(
        Line::styled(clip(&label, widths.label).into_owned(), found),
        [0, 1, 2].map(cell),
        widths,
    )
}

pub fn clipped(line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }

    let mut room = width.saturating_sub(2);
    let mut spans = Vec::new();
    for span in line.spans {
        let (part, used) = span.content.unicode_truncate(room);
        spans.push(Span::styled(part.to_owned(), span.style));
        room = if used < span.width() { 0 } else { room - used };
    }

    spans
        .into_iter()
        .chain([Span::raw(&".."[..width.min(2)])])
        .collect()
}

/// A little more of each text than fits. If they first differ beyond `width`, their shared start goes.
fn around_difference(texts: [String; 3], width: usize) -> [String; 3] {
    let strings: Vec<&String> = texts.iter().filter(|text| text.starts_with('"')).collect();
    let shared = strings
        .iter()
        .filter_map(|other| before_difference(strings[0], other))
        .min_by_key(|start| start.len());

    let is_cut = strings.iter().any(|text| text.width() > width);
    let skipped = shared
        .filter(|start| is_cut && start.width() + 8 > width)
        .map_or(0, |start| {
            start.len() - start.unicode_truncate_start(width / 3).0.len()
        });

    texts.each_ref().map(|text| {
        let (lead, rest) = if text.starts_with('"') && skipped > 2 {
            ("..", &text[skipped..])
        } else {
            ("", &text[..])
        };

        lead.chars()
            .chain(rest.chars().take(2 * width + 40))
            .collect()
    })
}

/// `None` if one is the start of the other.
fn before_difference<'a>(text: &'a str, other: &str) -> Option<&'a str> {
    let mut pairs = text.char_indices().zip(other.chars());
    let ((at, _), _) = pairs.find(|((_, own), theirs)| own != theirs)?;
    Some(&text[..at])
}
