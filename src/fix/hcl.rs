//! Edits that add to or take from a block or list, in the file's own indentation and line ends.

use super::Edit;
use crate::config::syntax::scan::{Class, scan_code};
use crate::config::syntax::{Block, Expr, Span};

fn newline(span: &Span) -> &'static str {
    if span
        .source
        .text
        .split_inclusive('\n')
        .next()
        .is_some_and(|line| line.ends_with("\r\n"))
    {
        "\r\n"
    } else {
        "\n"
    }
}

/// The text between the start of the line and `at`.
fn before(span: &Span, at: usize) -> &str {
    span.source.text[..at]
        .rsplit('\n')
        .next()
        .unwrap_or_default()
}

fn indent_at(span: &Span, at: usize) -> &str {
    let line = before(span, at);
    &line[..line.len() - line.trim_start().len()]
}

/// Lines given with two spaces a level, indented to stand at `indent`, which is `unit` deeper than its block.
fn indented(lines: &[String], indent: &str, unit: &str, newline: &str) -> String {
    let line = |line: &String| {
        let depth = (line.len() - line.trim_start().len()) / 2;
        if line.is_empty() {
            newline.into()
        } else {
            format!(
                "{indent}{}{}{newline}",
                unit.repeat(depth),
                line.trim_start()
            )
        }
    };

    lines.iter().map(line).collect()
}

/// Adds `lines` at the end of whatever `braces` spans. `first` is where its content starts, if it has any.
fn append(braces: &Span, first: Option<usize>, lines: &[String], spaced: bool) -> Vec<Edit> {
    let source = &braces.source;
    let newline = newline(braces);
    let close = braces.range.end - 1;
    let outer = indent_at(braces, braces.range.start);
    let own_line = first.filter(|at| before(braces, *at).trim().is_empty());
    let unit = own_line
        .and_then(|at| indent_at(braces, at).strip_prefix(outer))
        .filter(|unit| !unit.is_empty())
        .unwrap_or("  ");

    let gap = if spaced && first.is_some() {
        newline
    } else {
        ""
    };

    let added = format!(
        "{gap}{}",
        indented(lines, &format!("{outer}{unit}"), unit, newline)
    );

    if before(braces, close).trim().is_empty() {
        return vec![Edit::insert(
            source,
            close - before(braces, close).len(),
            added,
        )];
    }

    // The braces are on one line, which has room for one item only.
    let blank_before = |at: usize| source.span(source.text[..at].trim_end().len()..at);
    let opening = first
        .filter(|_| own_line.is_none())
        .map(|at| Edit::replace(&blank_before(at), format!("{newline}{outer}{unit}")));

    opening
        .into_iter()
        .chain([Edit::replace(
            &blank_before(close),
            format!("{newline}{added}{outer}"),
        )])
        .collect()
}

/// Adds lines at the end of a block, after an empty line.
pub fn append_to_block(block: &Block, lines: &[String]) -> Vec<Edit> {
    let spans = block
        .body
        .attributes
        .iter()
        .map(|a| &a.span)
        .chain(block.body.blocks.iter().map(|b| &b.span));

    // What an override file adds is not within these braces.
    let own = spans.filter(|span| {
        span.source.path == block.span.source.path && block.span.range.contains(&span.range.start)
    });

    append(
        &block.span,
        own.map(|span| span.range.start).min(),
        lines,
        true,
    )
}

pub fn append_to_object(object: &Span, members: &[(Expr, Expr)], member: String) -> Vec<Edit> {
    match members.last() {
        _ if object.source.is_json() => prepend_to_json(object, &member),
        Some((_, last)) if !object.text().contains('\n') => {
            vec![Edit::insert(
                &object.source,
                last.span.range.end,
                format!(", {member}"),
            )]
        }
        _ => append(
            object,
            members.first().map(|(key, _)| key.span.range.start),
            &[member],
            false,
        ),
    }
}

/// Adds a member at the start of a JSON object.
pub fn prepend_to_json(object: &Span, member: &str) -> Vec<Edit> {
    let inside = &object.text()[1..];
    let (space, rest) = inside.split_at(inside.len() - inside.trim_start().len());
    vec![Edit::insert(
        &object.source,
        object.range.start + 1,
        format!("{space}{member}{}", if rest == "}" { "" } else { "," }),
    )]
}

pub fn append_to_list(list: &Span, items: &[Expr], added: &[String]) -> Vec<Edit> {
    let source = &list.source;
    let close = list.range.end - 1;
    let Some(last) = items.last().map(|last| &last.span.range) else {
        return vec![Edit::insert(source, list.range.start + 1, added.join(", "))];
    };

    if source.is_json() || !before(list, close).trim().is_empty() {
        return vec![Edit::insert(
            source,
            last.end,
            format!(", {}", added.join(", ")),
        )];
    }

    let tail = &source.text[last.end..close];
    let classes = scan_code(tail).classes;
    let has_comma = tail
        .match_indices(',')
        .any(|(at, _)| classes[at] != Class::Comment);

    let lines: Vec<String> = added.iter().map(|item| format!("{item},")).collect();
    let lines = indented(&lines, indent_at(list, last.start), "", newline(list));
    let comma = (!has_comma).then(|| Edit::insert(source, last.end, ","));
    comma
        .into_iter()
        .chain([Edit::insert(
            source,
            close - before(list, close).len(),
            lines,
        )])
        .collect()
}

pub fn has_comment(span: &Span) -> bool {
    scan_code(span.text()).classes.contains(&Class::Comment)
}

/// `None` unless `span` starts its line.
pub fn comment_above(span: &Span, comment: &str) -> Option<Edit> {
    let lead = Some(before(span, span.range.start)).filter(|lead| lead.trim().is_empty())?;
    Some(Edit::insert(
        &span.source,
        span.range.start - lead.len(),
        format!("{lead}{comment}{}", newline(span)),
    ))
}

/// Replaces `span` with lines, of which the first stays where it starts.
pub fn replace(span: &Span, lines: &[String]) -> Edit {
    let text = indented(
        lines,
        indent_at(span, span.range.start),
        "  ",
        newline(span),
    );

    Edit::replace(span, text.trim())
}

/// Removes an argument or entry with its line, and keeps a comment that follows it.
pub fn remove(span: &Span) -> Edit {
    let range = &span.range;
    let rest = span.source.text[range.end..]
        .split_inclusive('\n')
        .next()
        .unwrap_or_default();

    let lead = before(span, range.start);
    let range = match lead.trim().is_empty() && rest.trim().is_empty() {
        true => {
            let above = &span.source.text[..range.start - lead.len()];
            let below = &span.source.text[range.end + rest.len()..];

            // An empty line that only set it apart goes too.
            let gap = above.strip_suffix(&newline(span).repeat(2)).filter(|_| {
                below
                    .trim_start_matches([' ', '\t'])
                    .starts_with(['}', '\r', '\n'])
            });

            above.len() - gap.map_or(0, |_| newline(span).len())..range.end + rest.len()
        }
        false => range.start..range.end + (rest.len() - rest.trim_start_matches([' ', '\t']).len()),
    };

    Edit::replace(&span.source.span(range), "")
}

/// Removes an entry of a list or object, with its comma. `earlier` is where the entry before it ends.
pub fn remove_entry(entry: &Span, earlier: Option<usize>) -> Edit {
    let Span { source, range } = entry;
    let after = source.text[range.end..].trim_start_matches([' ', '\t']);

    match (after.strip_prefix(','), earlier) {
        (Some(rest), _) => remove(&source.span(range.start..source.text.len() - rest.len())),
        (None, Some(end)) if source.text[end..range.start].trim() == "," => {
            Edit::replace(&source.span(end..range.end), "")
        }
        (None, _) => remove(entry),
    }
}
