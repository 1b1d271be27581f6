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
    let text = |cell: &Cell| match cell.value() {
        _ if theme.cell(cell).is_some() => None,
        Some(Value::String(text)) if is_whole && text.contains('\n') => Some(text.to_string()),
        Some(value) if is_whole && value.scalar_text().is_none() => Some(pretty(value)),
        _ if is_whole => Some(cell.to_string()),
        // One line has no room for what is not set.
        Some(value @ Value::Object(_)) => {
            let set = value.entries().filter(|(_, member)| !member.is_blank());
            Some(
                clip(
                    &Value::object(set.map(|(name, member)| (name.clone(), member.clone())))
                        .to_string(),
                    400,
                )
                .into_owned(),
            )
        }
        _ => Some(clip(&cell.to_string(), 400).into_owned()),
    };

    let texts = cells.each_ref().map(text);
    let side = |(column, name): (usize, &str)| {
        let own = texts[column]
            .clone()
            .unwrap_or_else(|| cells[column].to_string());

        let styles = (
            theme.cell(&cells[column]).unwrap_or_default(),
            theme.of(Role::Changed),
        );

        let mut lines = marked(&own, counterpart(&texts, column), styles);
        for (index, line) in lines.iter_mut().enumerate() {
            line.spans.insert(
                0,
                Span::styled(
                    format!("{:<8}", if index == 0 { name } else { "" }),
                    theme.of(Role::Key),
                ),
            );
        }

        lines.into_iter().chain(is_whole.then(Line::default))
    };

    ["config", "state", "live"]
        .into_iter()
        .enumerate()
        .flat_map(side)
        .collect()
}

pub fn value(
    theme: &Theme,
    Inspection {
        node,
        provenance,
        revealed,
        ..
    }: &Inspection,
) -> Lines {
    let warning = revealed.as_ref().map(|_| {
        line(
            "This secret is revealed until you leave the page.",
            theme.of(Role::Error),
        )
    });

    let mut lines: Lines = warning
        .into_iter()
        .chain(sides(theme, revealed.as_ref().unwrap_or(&node.cells), true))
        .collect();

    match provenance.as_deref() {
        None => lines.push(line(
            "Tracing the configured value...",
            theme.of(Role::Muted),
        )),
        Some([]) => {}
        Some(hops) => {
            lines.push(line(
                "The configured value comes from:",
                theme.of(Role::Title),
            ));

            lines
                .extend(hops.iter().map(|hop| {
                    plain(&format!("{}{hop}", "  ".repeat(usize::from(hop.depth) + 1)))
                }));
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
        _ => marked(&pretty(reply), None, (Style::new(), Style::new())),
    }
}
