//! One object as a tree with three redacted columns.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Audit, Cell, saved};
use crate::config::{Evaluator, Traced};
use crate::diagnose::{Comparison, Row, Side, Verdict, document};
use crate::model::{Location, Path, Step, Value, text};

/// A value made from very many others lists only the nearest.
const MAX_HOPS: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub label: String,
    #[serde(with = "saved::path")]
    pub path: Path,
    /// Config, state and live.
    pub cells: [Cell; 3],
    /// The sides are not all the same, whether or not that is a finding.
    pub differs: bool,
    pub verdict: Option<Verdict>,
    /// The configuration sets it, or it lies within a document.
    pub is_written: bool,
    /// For a configured leaf: the way from the attribute back to what it is made of.
    pub provenance: Vec<SourceHop>,
    pub children: Vec<Node>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceHop {
    /// How many values were combined between the attribute and this hop.
    pub depth: u8,
    pub hop: String,
    pub location: Option<Location>,
}

impl Node {
    /// That of the node at `path`, or else of the nearest above it that has one.
    pub fn provenance_at<'a>(nodes: &'a [Self], path: &Path) -> &'a [SourceHop] {
        let Some(node) = nodes.iter().find(|node| path.starts_with(&node.path)) else {
            return &[];
        };
        Some(Self::provenance_at(&node.children, path))
            .filter(|inner| !inner.is_empty())
            .unwrap_or(&node.provenance)
    }

    pub fn holds_finding(&self) -> bool {
        self.verdict.is_some() || self.children.iter().any(Self::holds_finding)
    }

    /// `!` for a finding, and `~` for a difference that is none.
    pub fn mark(&self) -> char {
        match (self.verdict, self.differs && self.children.is_empty()) {
            (Some(_), _) => '!',
            (None, true) => '~',
            (None, false) => ' ',
        }
    }

    /// Not configured, and null or zero in state and live.
    pub fn is_unset(&self) -> bool {
        let is_stored = self.cells[1..]
            .iter()
            .filter_map(Cell::value)
            .any(|value| !value.is_blank());
        let is_configured = self.is_written || !self.children.is_empty();
        !is_stored && !is_configured && self.verdict.is_none()
    }

    /// A cell in one line. Children show the content, so their parent shows only its size.
    pub fn cell_text(&self, column: usize) -> String {
        match &self.cells[column] {
            Cell::Value(Value::Array(items)) if !items.is_empty() => {
                format!("[{}]", text::counted(items.len(), "item"))
            }
            Cell::Value(Value::Object(members)) if !members.is_empty() => "{...}".into(),
            Cell::Value(Value::Unknown(_)) => "(unknown)".into(),
            cell => cell.to_string(),
        }
    }
}

impl std::fmt::Display for SourceHop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", text::printable(&self.hop))?;
        self.location
            .iter()
            .try_for_each(|location| write!(f, " at {location}"))
    }
}

struct Builder<'a> {
    audit: &'a Audit,
    comparison: &'a Comparison<'a>,
    verdicts: HashMap<&'a Path, Verdict>,
    traced: Option<Traced<'a>>,
    /// Every document is opened whole, and not just the differences in those with a finding.
    opens_documents: bool,
}

impl Audit {
    /// Gives the tree of an object by its index. The function remembers what it has traced, so keep it for many.
    pub fn trees(&self, opens_documents: bool) -> impl Fn(usize) -> Vec<Node> {
        let tracer = Evaluator::tracer(&self.config, &*self.evidence);
        move |index| {
            self.build(
                index,
                tracer.trace(&self.cases[index].subject.address),
                opens_documents,
            )
        }
    }

    /// An object's tree without provenance, and so in a time that does not depend on the other objects.
    pub fn tree(&self, index: usize) -> Vec<Node> {
        self.build(index, None, true)
    }

    fn build(&self, index: usize, traced: Option<Traced>, opens_documents: bool) -> Vec<Node> {
        let case = &self.cases[index];
        let comparison = Comparison::new(&case.subject);
        let verdicts = case
            .findings
            .iter()
            .map(|finding| (finding.path(), finding.verdict))
            .collect();
        Builder {
            audit: self,
            comparison: &comparison,
            verdicts,
            traced,
            opens_documents,
        }
        .children(&comparison.root())
    }

    /// The cells of one node with nothing hidden. Only a deliberate key may lead here.
    pub fn reveal(&self, index: usize, node: &Node) -> Option<[Cell; 3]> {
        let comparison = Comparison::new(&self.cases[index].subject);
        let mut row = comparison.root();
        for depth in 1..=node.path.steps().len() {
            row = row
                .children()
                .into_iter()
                .find(|child| self.scrubbed(&child.path) == node.path.prefix(depth))?;
        }
        let sides = [Side::Config, Side::State, Side::Live];
        Some(std::array::from_fn(|column| {
            match (&node.cells[column], row.get(sides[column])) {
                (Cell::Value(Value::Sensitive), Some(value)) => Cell::Value(value.clone()),
                (cell, _) => cell.clone(),
            }
        }))
    }
}

impl Builder<'_> {
    fn children(&self, row: &Row) -> Vec<Node> {
        let is_shown = |row: &Row| {
            [Side::Config, Side::State, Side::Live]
                .iter()
                .any(|side| row.get(*side).is_some())
                || self.verdicts.contains_key(&row.path)
        };
        row.children()
            .into_iter()
            .filter(is_shown)
            .map(|row| self.node(&row))
            .collect()
    }

    fn node(&self, row: &Row) -> Node {
        let values = [Side::Config, Side::State, Side::Live].map(|side| row.get(side));
        let cells = self
            .audit
            .cells(self.comparison, (&row.path, &row.config_path), values);
        let is_hidden = cells.contains(&Cell::Value(Value::Sensitive));
        let mut children = if is_hidden {
            Vec::new()
        } else {
            self.children(row)
        };
        if !is_hidden
            && children.is_empty()
            && (self.opens_documents || self.verdicts.contains_key(&row.path))
        {
            children.extend(self.within_documents(row));
        }
        // Within a collection that is unknown as a whole, each part is unknown too.
        if matches!(values[0], Some(Value::Unknown(_))) {
            children
                .iter_mut()
                .for_each(|child| inherit(child, &cells[0]));
        }
        let within = || {
            self.verdicts
                .iter()
                .filter(|(path, _)| path.starts_with(&row.path))
                .map(|(_, verdict)| *verdict)
                .min()
        };
        let verdict = if is_hidden {
            within()
        } else {
            self.verdicts.get(&row.path).copied()
        };
        let is_configured =
            values[0].is_some_and(|value| !matches!(value, Value::Null | Value::Unknown(_)));
        let own_difference =
            || is_configured && (is_hidden || !row.nests(Side::Config, Side::Live));
        let is_in_document = (1..row.path.steps().len())
            .any(|depth| self.verdicts.contains_key(&row.path.prefix(depth)));
        let differs = verdict.is_some()
            || children.iter().any(|child| child.differs)
            || row.differs(Side::State, Side::Live)
            || (is_in_document && row.differs(Side::Config, Side::Live))
            || (own_difference() && row.differs(Side::Config, Side::Live));
        let provenance = if values[0].is_some()
            && (children.is_empty()
                || !is_configured
                || values[0].is_some_and(|value| value.as_str().is_some()))
        {
            self.provenance(row)
        } else {
            Vec::new()
        };
        let label = self.label(row, &cells);
        let written = self
            .comparison
            .subject
            .instance()
            .and_then(|instance| instance.value.at(&row.config_path));
        let is_written = written.is_some() || values[0].is_some_and(|value| !value.is_blank());
        Node {
            label,
            path: self.audit.scrubbed(&row.path),
            cells,
            differs,
            verdict,
            is_written,
            provenance,
            children,
        }
    }

    /// What the documents in a row's strings hold.
    fn within_documents(&self, row: &Row) -> Vec<Node> {
        fn adopt(nodes: &mut Vec<Node>, keeps_all: bool) {
            nodes.retain(|node| keeps_all || node.differs);
            for node in nodes {
                (node.provenance, node.is_written) = (Vec::new(), true);
                adopt(&mut node.children, keeps_all);
            }
        }
        let texts = [Side::Live, Side::State, Side::Planned, Side::Config].map(|side| {
            row.get(side)
                .filter(|value| value.as_str().is_some_and(|text| !text.is_empty()))
        });
        let sides = texts.map(|text| document(text?));
        // Only JSON is searched for secrets as a whole.
        let is_public = |all: &Value| {
            self.audit
                .secrets
                .redact(self.comparison.subject, &row.path, all)
                == *all
        };
        let is_open = texts
            .iter()
            .zip(&sides)
            .all(|(text, all)| text.is_none() || all.as_ref().is_some_and(is_public));
        let mut nodes = if is_open {
            self.children(&row.opened(sides.each_ref().map(Option::as_ref)))
        } else {
            Vec::new()
        };
        adopt(&mut nodes, self.opens_documents);
        nodes
    }

    fn provenance(&self, row: &Row) -> Vec<SourceHop> {
        let Some(origin) = self
            .traced
            .as_ref()
            .and_then(|traced| traced.origin(&row.config_path))
        else {
            return Vec::new();
        };
        let hop = |(depth, origin): (usize, &crate::config::Origin)| SourceHop {
            depth: depth.try_into().unwrap_or(u8::MAX),
            hop: self.audit.secrets.scrub(&origin.hop.to_string()),
            location: origin.span.as_ref().map(|span| span.location()),
        };
        origin.walk().take(MAX_HOPS).map(hop).collect()
    }

    /// An element that is an object goes by the member that most likely names it.
    fn label(&self, row: &Row, cells: &[Cell; 3]) -> String {
        let index = match row.path.steps().last() {
            Some(Step::Index(index)) => index,
            step => {
                return text::printable(
                    &self
                        .audit
                        .secrets
                        .scrub_name(step.and_then(Step::name).map_or("", |name| name)),
                )
                .into_owned();
            }
        };
        let members = || {
            cells
                .iter()
                .rev()
                .filter_map(Cell::value)
                .flat_map(Value::entries)
        };
        let named = |ending: &str| {
            members()
                .filter(|(name, _)| name.ends_with(ending))
                .find_map(|(_, v)| v.as_str().filter(|text| !text.is_empty()))
        };
        match ["name", "email", "key", "group", "id"]
            .into_iter()
            .find_map(named)
        {
            Some(name) => format!("[{}]", text::printable(name)),
            None => format!("[{index}]"),
        }
    }
}

fn inherit(node: &mut Node, unknown: &Cell) {
    node.cells[0] = unknown.clone();
    node.children
        .iter_mut()
        .for_each(|child| inherit(child, unknown));
}
