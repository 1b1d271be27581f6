//! Cuts a large file down to the lines near some edits, and what must stay for it to parse.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::layout;
use super::patch::{self, Edit};
use crate::config::syntax::{self, Block, Body, Expr, ExprKind, Source};

/// A file, a block or a collection is kept whole up to this size, in bytes.
pub const SMALL: usize = 2048;
/// A diff's context, and a line for an edit that takes a blank one with it.
const NEARBY_LINES: usize = 5;
/// Entries that say whether those beside them are secret.
const LABELS: [&str; 5] = ["sensitive", "name", "key", "Name", "Key"];

static HUNK_HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^@@ -(\d+)(,\d+)? \+(\d+)").expect("a valid pattern"));

pub struct Outline {
    root: Entry,
    line_starts: Vec<usize>,
    pub is_aligned: bool,
}

/// An attribute, a block, a member or an element.
#[derive(Default)]
struct Entry {
    range: Range<usize>,
    is_label: bool,
    /// In the order of the text. A small entry lists none.
    parts: Vec<Entry>,
    /// The positions of the parts that must stay. If there is no such list, all must.
    required: Option<Vec<usize>>,
}

pub struct Excerpt {
    source: Arc<Source>,
    /// What was left out, in order.
    cuts: Vec<Cut>,
}

/// The counts include those of all earlier cuts.
#[derive(Clone, Copy, Default)]
struct Cut {
    /// Where the text goes on, in the file.
    end: usize,
    /// Where it goes on in the excerpt.
    line: usize,
    bytes: usize,
    lines: usize,
}

impl Outline {
    pub fn new(source: &Arc<Source>) -> Option<Self> {
        let text = &source.text;
        let line_ends = text.match_indices('\n').map(|(at, _)| at + 1);

        let root = match syntax::parse_json(&source.whole()) {
            Some(document) => Entry::of_expr(&document),
            None => Entry::of_body(&patch::parse(source)?, 0..text.len()),
        };

        Some(Self {
            root,
            line_starts: [0].into_iter().chain(line_ends).collect(),
            is_aligned: layout::is_aligned(source),
        })
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset) - 1
    }

    /// The bytes of the lines near `edit`.
    fn window(&self, source: &Source, edit: &Edit) -> Range<usize> {
        let range = &edit.span.range;
        let first_line = self.line_of(range.start).saturating_sub(NEARBY_LINES);
        let line_after = self.line_of(range.end) + NEARBY_LINES + 1;
        let end = self.line_starts.get(line_after).copied();

        self.line_starts[first_line]..end.unwrap_or(source.text.len())
    }

    /// In order, and merged where they overlap.
    fn windows(&self, source: &Source, edits: &[Edit]) -> Vec<Range<usize>> {
        let mut windows: Vec<_> = edits.iter().map(|edit| self.window(source, edit)).collect();

        windows.sort_by_key(|window| window.start);
        windows.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }

            overlaps
        });

        windows
    }

    pub fn excerpt(&self, source: &Source, edits: &[Edit]) -> Excerpt {
        let mut dropped = Vec::new();
        self.root.prune(&self.windows(source, edits), &mut dropped);

        let mut text = String::new();
        let mut cuts: Vec<Cut> = Vec::new();
        for range in dropped {
            let earlier = cuts.last().copied().unwrap_or_default();
            text.push_str(&source.text[earlier.end..range.start]);

            let lines = earlier.lines + self.line_of(range.end) - self.line_of(range.start);
            cuts.push(Cut {
                end: range.end,
                line: self.line_of(range.end) + 1 - lines,
                bytes: earlier.bytes + range.len(),
                lines,
            });
        }

        text.push_str(&source.text[cuts.last().map_or(0, |cut| cut.end)..]);

        Excerpt {
            source: Source::new(&source.path, &source.content_with(&text), source.editable),
            cuts,
        }
    }
}

impl Entry {
    /// The last part stays because of JSON's commas.
    fn of_list(range: Range<usize>, mut parts: Vec<Self>) -> Self {
        parts.sort_by_key(|part| part.range.start);
        let is_required =
            |position: &usize| parts[*position].is_label || position + 1 == parts.len();

        Self {
            required: Some((0..parts.len()).filter(is_required).collect()),
            range,
            is_label: false,
            parts,
        }
    }

    fn of_body(body: &Body, range: Range<usize>) -> Self {
        let attributes = body.attributes.iter().map(|attribute| Self {
            range: attribute.span.range.clone(),
            is_label: LABELS.contains(&&*attribute.name),
            ..Self::of_expr(&attribute.value)
        });

        let blocks = body.blocks.iter().map(Self::of_block);

        Self::of_list(range, attributes.chain(blocks).collect())
    }

    fn of_block(block: &Block) -> Self {
        let range = block.span.range.clone();
        if range.len() <= SMALL {
            return Self {
                range,
                ..Self::default()
            };
        }

        Self::of_body(&block.body, range)
    }

    fn of_expr(expr: &Expr) -> Self {
        let range = expr.span.range.clone();
        let member = |(key, value): &(Expr, Expr)| Self {
            range: key.span.range.start..value.span.range.end,
            is_label: key.as_text().is_some_and(|name| LABELS.contains(&&**name)),
            ..Self::of_expr(value)
        };

        let parts = match &expr.kind {
            _ if range.len() <= SMALL => Vec::new(),
            ExprKind::Tuple(items) => {
                return Self::of_list(range, items.iter().map(Self::of_expr).collect());
            }
            ExprKind::Object(members) => {
                return Self::of_list(range, members.iter().map(member).collect());
            }
            ExprKind::Call { args, .. } => args.iter().map(Self::of_expr).collect(),
            _ => Vec::new(),
        };

        Self {
            range,
            parts,
            ..Self::default()
        }
    }

    /// Collects the runs of parts that touch none of the `windows`, which are in order.
    fn prune(&self, windows: &[Range<usize>], dropped: &mut Vec<Range<usize>>) {
        let Some(required) = &self.required else {
            for part in &self.parts {
                part.prune(windows, dropped);
            }
            return;
        };

        let first = windows.partition_point(|window| window.end < self.range.start);
        let touching = windows[first..]
            .iter()
            .take_while(|window| window.start <= self.range.end);

        let parts_before =
            |offset: usize| self.parts.partition_point(|part| part.range.start < offset);

        let mut kept = required.clone();
        for window in touching {
            // A run is cut up to the next part that stays, so the part before a window stays too.
            let first = parts_before(window.start).saturating_sub(1);
            kept.extend(first..parts_before(window.end));
        }

        kept.sort_unstable();
        kept.dedup();

        let mut next = 0;
        for position in kept {
            if next < position {
                dropped.push(self.parts[next].range.start..self.parts[position].range.start);
            }

            self.parts[position].prune(windows, dropped);
            next = position + 1;
        }
    }
}

impl Excerpt {
    pub fn moved(&self, edit: &Edit) -> Edit {
        let range = &edit.span.range;
        let earlier = self.cuts.partition_point(|cut| cut.end <= range.start);
        let skipped = self.cuts[..earlier].last().map_or(0, |cut| cut.bytes);

        Edit::replace(
            &self.source.span(range.start - skipped..range.end - skipped),
            &edit.text,
        )
    }

    pub fn lines_cut_before(&self, line: usize) -> usize {
        let earlier = self.cuts.partition_point(|cut| cut.line <= line);
        self.cuts[..earlier].last().map_or(0, |cut| cut.lines)
    }

    pub fn renumbered(&self, diff: &str) -> String {
        let header = |found: &Captures| {
            let [old, new] = [1, 3].map(|group| found[group].parse().unwrap_or(0));
            let length = found.get(2).map_or("", |length| length.as_str());
            let skipped = self.lines_cut_before(old);

            format!("@@ -{}{length} +{}", old + skipped, new + skipped)
        };

        HUNK_HEADER.replace_all(diff, header).into_owned()
    }
}
