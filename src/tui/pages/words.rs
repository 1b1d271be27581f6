//! Marks the words by which one text differs from another.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use regex::Regex;
use similar::{Algorithm, DiffTag};

use crate::model::text::printable;

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\w+|.\p{M}*").expect("a valid pattern"));

/// The lines of `text`, safe to print, in the first style and where `other` differs in the second too.
pub fn marked(
    text: &str,
    other: Option<&str>,
    (plain, changed): (Style, Style),
) -> Vec<Line<'static>> {
    let runs: Vec<(String, Style)> = match other.filter(|other| *other != text) {
        None => vec![(text.into(), plain)],
        Some(other) => {
            let [old, new] = [other, text].map(|all| {
                WORD.find_iter(all)
                    .map(|word| word.as_str())
                    .collect::<Vec<_>>()
            });

            let deadline =
                (old.len() + new.len() > 1000).then(|| Instant::now() + Duration::from_millis(20));
            let run = |op: similar::DiffOp| {
                (
                    new[op.new_range()].concat(),
                    if op.tag() == DiffTag::Equal {
                        plain
                    } else {
                        plain.patch(changed)
                    },
                )
            };

            similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
                .into_iter()
                .map(run)
                .collect()
        }
    };

    let mut lines = vec![Line::default()];
    for (run, style) in runs {
        for (index, part) in run.split('\n').enumerate() {
            lines.extend((index > 0).then(Line::default));
            let last = lines.len() - 1;
            lines[last].push_span(Span::styled(printable(part).into_owned(), style));
        }
    }

    lines
}

/// Which column each of config, state and live is held against: the first that differs, the nearest to live first.
pub fn counterpart(texts: &[Option<String>; 3], column: usize) -> Option<&str> {
    let others = [[2, 1], [2, 0], [0, 1]][column]
        .into_iter()
        .filter_map(|other| texts[other].as_deref());

    texts[column]
        .as_deref()
        .and_then(|own| others.into_iter().find(|other| *other != own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_word_is_marked() {
        let changed = Style::new().bold();
        let lines = marked(
            "a\nroles/Admin \x1b",
            Some("a\nroles/admin \x1b"),
            (Style::new(), changed),
        );

        let spans: Vec<_> = lines[1]
            .iter()
            .map(|span| (&*span.content, span.style == changed))
            .collect();

        assert_eq!(
            spans,
            [("roles/", false), ("Admin", true), (" \\u001b", false)]
        );
    }
}
