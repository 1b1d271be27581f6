//! The diff of one fix, at a cost that does not grow with its file.
//!
//! A large file is cut down to an excerpt that still parses: the lines near the edits, and what encloses them. The
//! excerpt is edited and redacted as a file would be, and then the line numbers are put right.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::patch::{self, Edit, Patch};
use super::rejection::Rejection;
use super::{Redactor, Splice, layout};
use crate::config::syntax::{self, Block, Body, Expr, ExprKind, Source};

/// A file, a block or a collection is kept whole up to this size, in bytes.
const SMALL: usize = 2048;
/// A diff's context, and a line for an edit that takes a blank one with it.
const NEARBY_LINES: usize = 5;
/// Entries that say whether those beside them are secret.
const LABELS: [&str; 5] = ["sensitive", "name", "key", "Name", "Key"];

static HUNK_HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^@@ -(\d+)(,\d+)? \+(\d+)").expect("a valid pattern"));

#[derive(Default)]
pub struct Preview {
    pub diff: Arc<str>,
    /// There are none if a changed line holds a secret.
    pub splices: Arc<[Splice]>,
}

pub struct Previewer<'a> {
    redactor: &'a Redactor<'a>,
    /// `None` for a file that is to be taken whole.
    outlines: HashMap<PathBuf, Option<Outline>>,
}

struct Outline {
    root: Entry,
    line_starts: Vec<usize>,
    is_aligned: bool,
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

struct Excerpt {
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

impl<'a> Previewer<'a> {
    pub fn new(redactor: &'a Redactor<'a>) -> Self {
        Self {
            redactor,
            outlines: HashMap::new(),
        }
    }

    pub fn preview(&mut self, edits: &[Edit]) -> Result<Preview, Rejection> {
        let mut by_file: BTreeMap<_, Vec<Edit>> = BTreeMap::new();
        for edit in edits {
            by_file
                .entry(&edit.span.source.path)
                .or_default()
                .push(edit.clone());
        }

        let mut diff = String::new();
        let mut splices = Some(Vec::new());
        for edits in by_file.into_values() {
            let (own_diff, own_splices) = self.of_file(edits)?;
            diff += &own_diff;
            splices = splices
                .zip(own_splices)
                .map(|(all, own)| [all, own].concat());
        }

        Ok(Preview {
            diff: diff.into(),
            splices: splices.unwrap_or_default().into(),
        })
    }

    fn of_file(&mut self, edits: Vec<Edit>) -> Result<(String, Option<Vec<Splice>>), Rejection> {
        let redactor = self.redactor;
        let source = &edits[0].span.source;
        let outline = self.outlines.entry(source.path.clone()).or_insert_with(|| {
            // A file that is a secret as a whole is known by its whole text.
            let is_cut = source.text.len() > SMALL && !redactor.secrets.is_copy(&source.text);
            is_cut.then(|| Outline::new(source))?
        });

        let in_excerpt = outline.as_ref().and_then(|outline| {
            let excerpt = outline.excerpt(source, &edits);
            let moved = edits.iter().map(|edit| excerpt.moved(edit)).collect();
            let patch = Patch::aligning(moved, outline.is_aligned).ok()?;
            Some((patch, excerpt))
        });

        let Some((patch, excerpt)) = in_excerpt else {
            let patch = Patch::new(edits)?;
            return Ok((redactor.diff(&patch), redactor.splices(&patch)));
        };

        let mut splices = redactor.splices(&patch);
        for splice in splices.iter_mut().flatten() {
            let skipped = excerpt.lines_cut_before(splice.line);
            splice.line += skipped;
            splice.end_line += skipped;
        }

        Ok((excerpt.renumbered(&redactor.diff(&patch)), splices))
    }
}

impl Outline {
    fn new(source: &Arc<Source>) -> Option<Self> {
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

    fn excerpt(&self, source: &Source, edits: &[Edit]) -> Excerpt {
        let nearby = |edit: &Edit| {
            let first = self
                .line_of(edit.span.range.start)
                .saturating_sub(NEARBY_LINES);

            let after = self.line_of(edit.span.range.end) + NEARBY_LINES + 1;
            self.line_starts[first]
                ..self
                    .line_starts
                    .get(after)
                    .copied()
                    .unwrap_or(source.text.len())
        };

        let mut windows: Vec<Range<usize>> = edits.iter().map(nearby).collect();
        windows.sort_by_key(|window| window.start);
        windows.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }

            overlaps
        });

        let mut dropped = Vec::new();
        self.root.prune(&windows, &mut dropped);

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
            return self
                .parts
                .iter()
                .for_each(|part| part.prune(windows, dropped));
        };

        let first = windows.partition_point(|window| window.end < self.range.start);
        let touching = windows[first..]
            .iter()
            .take_while(|window| window.start <= self.range.end);

        // A run is cut up to the next part that stays, so the part before a window stays too.
        let near = touching.flat_map(|window| {
            let from = self
                .parts
                .partition_point(|part| part.range.start < window.start);

            from.saturating_sub(1)
                ..self
                    .parts
                    .partition_point(|part| part.range.start < window.end)
        });

        let mut kept: Vec<usize> = near.chain(required.iter().copied()).collect();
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
    fn moved(&self, edit: &Edit) -> Edit {
        let range = &edit.span.range;
        let earlier = self.cuts.partition_point(|cut| cut.end <= range.start);
        let skipped = self.cuts[..earlier].last().map_or(0, |cut| cut.bytes);

        Edit::replace(
            &self.source.span(range.start - skipped..range.end - skipped),
            &edit.text,
        )
    }

    fn lines_cut_before(&self, line: usize) -> usize {
        let earlier = self.cuts.partition_point(|cut| cut.line <= line);
        self.cuts[..earlier].last().map_or(0, |cut| cut.lines)
    }

    fn renumbered(&self, diff: &str) -> String {
        let header = |found: &Captures| {
            let [old, new] = [1, 3].map(|group| found[group].parse().unwrap_or(0));
            let length = found.get(2).map_or("", |length| length.as_str());
            let skipped = self.lines_cut_before(old);

            format!("@@ -{}{length} +{}", old + skipped, new + skipped)
        };

        HUNK_HEADER.replace_all(diff, header).into_owned()
    }
}
