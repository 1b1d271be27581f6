//! Values in full.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::words::{counterpart, marked};
use super::{Lines, line, plain};
use crate::audit::Cell;
use crate::diagnose::Redacted;
use crate::model::Value;
use crate::model::text::clip;
use crate::tui::state::Inspection;
use crate::tui::theme::{Role, Theme};

fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

/// Config, state and live below each other: over many lines if `is_whole`, and else in one each.
pub fn sides(theme: &Theme, cells: &[Cell; 3], is_whole: bool) -> Lines {
    // What has a style of its own, such as a secret or an unknown, is not compared word by word.
    let texts = cells.each_ref().map(|cell| match theme.cell(cell) {
        Some(_) => None,
        None if is_whole => Some(in_full(cell)),
        None => Some(in_one_line(cell)),
    });

    let mut lines = Lines::new();
    for (column, name) in ["config", "state", "live"].into_iter().enumerate() {
        let cell = &cells[column];
        let own = texts[column].clone().unwrap_or_else(|| cell.to_string());
        let other = counterpart(&texts, column);
        let style = theme.cell(cell).unwrap_or_default();

        let mut lead = name;
        for mut line in marked(&own, other, style, theme.of(Role::Changed)) {
            let margin = Span::styled(format!("{lead:<8}"), theme.of(Role::Key));
            line.spans.insert(0, margin);
            lines.push(line);
            lead = "";
        }

        if is_whole {
            lines.push(Line::default());
        }
    }

    lines
}

fn in_full(cell: &Cell) -> String {
    match cell.value() {
        Some(Value::String(text)) if text.contains('\n') => text.to_string(),
        Some(value) if value.scalar_text().is_none() => pretty(value),
        _ => cell.to_string(),
    }
}

/// One line has no room for what is not set.
fn in_one_line(cell: &Cell) -> String {
    let text = match cell.value() {
        Some(value @ Value::Object(_)) => {
            let set = value.entries().filter(|(_, member)| !member.is_blank());
            Value::object(set.map(|(name, member)| (name.clone(), member.clone()))).to_string()
        }
        _ => cell.to_string(),
    };

    clip(&text, 400).into_owned()
}

pub fn value(theme: &Theme, inspection: &Inspection) -> Lines {
    let mut lines = Lines::new();
    if let Some(revealed) = &inspection.revealed {
        let warning = "This secret is revealed until you leave the page.";
        lines.push(line(warning, theme.of(Role::Error)));
        lines.extend(sides(theme, revealed, true));
    } else {
        lines.extend(sides(theme, &inspection.node.cells, true));
    }

    match inspection.provenance.as_deref() {
        None => lines.push(line(
            "Tracing the configured value...",
            theme.of(Role::Muted),
        )),
        Some([]) => {}
        Some(hops) => {
            let title = "The configured value comes from:";
            lines.push(line(title, theme.of(Role::Title)));
            for hop in hops {
                let indent = "  ".repeat(usize::from(hop.depth) + 1);
                lines.push(plain(&format!("{indent}{hop}")));
            }
        }
    }

    lines
}

pub fn reply(reply: &Redacted) -> Lines {
    match **reply {
        Value::Null => vec![
            plain("There is none. Providers and plans do not pass the service's reply on."),
            plain("Start with --live api to ask a service that has a direct fetcher."),
        ],
        _ => marked(&pretty(reply), None, Style::new(), Style::new()),
    }
}
