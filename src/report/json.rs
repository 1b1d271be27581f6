//! The JSON of `audit` and `show`. Members may be added; none is ever removed or given a new meaning.

use std::io::{self, Write};

use serde::Serialize;

use crate::audit::{
    Acceptance, Cell, EventView, FindingView, Node, NotTriedView, PlannedView, Report,
    ResourceView, Review, SourceHop, UndecidedView, UpgradeView,
};
use crate::diagnose::{Confidence, Redacted, Verdict};
use crate::fix::Fix;
use crate::model::{Action, Address, Diagnostic, Location, Path, Str, Unknown, Value, text};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct AuditDocument<'a, Findings, Changes> {
    format_version: u32,
    findings: Findings,
    planned: Changes,
    unchecked: Vec<Unchecked<'a>>,
    diagnostics: &'a [Diagnostic],
    #[serde(skip_serializing_if = "Option::is_none")]
    upgrade: Option<Upgrade<'a>>,
}

#[derive(Serialize)]
struct Upgrade<'a> {
    provider: &'a str,
    locked_version: &'a str,
    tried_version: Option<&'a str>,
    executable: &'a str,
    ends: Vec<Mention<'a>>,
    stays: Vec<Mention<'a>>,
    new: Vec<Finding<'a>>,
    planned: Vec<Planned<'a>>,
    not_tried: Vec<NotTried<'a>>,
    diagnostics: &'a [Diagnostic],
}

/// One of the document's findings.
#[derive(Serialize)]
struct Mention<'a> {
    address: &'a Address,
    path: Option<&'a Path>,
    verdict: Verdict,
    cause: Option<&'a str>,
}

#[derive(Serialize)]
struct NotTried<'a> {
    address: &'a Address,
    path: Option<&'a Path>,
    reason: &'a str,
}

#[derive(Serialize)]
struct Planned<'a> {
    address: &'a Address,
    action: Action,
    because: &'a [Str],
}

#[derive(Serialize)]
struct Consequence<'a> {
    address: &'a Address,
    action: Action,
}

#[derive(Serialize)]
struct Unchecked<'a> {
    address: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Sides<T> {
    config: T,
    state: T,
    live: T,
}

#[derive(Serialize)]
struct Finding<'a> {
    address: &'a Address,
    attribute: Option<&'a Str>,
    path: Option<&'a Path>,
    verdict: Verdict,
    cause: Option<&'a str>,
    rule: Option<&'a str>,
    confidence: Confidence,
    #[serde(skip_serializing_if = "Option::is_none")]
    undecided: Option<&'a UndecidedView>,
    summary: &'a str,
    #[serde(flatten)]
    values: Sides<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    planned: Option<&'a Value>,
    presence: Sides<&'static str>,
    evidence: &'a [Str],
    history: Option<&'a str>,
    timeline: &'a [EventView],
    because: &'a [Str],
    consequences: Vec<Consequence<'a>>,
    forces_replacement: bool,
    accepted: &'a Option<Acceptance>,
    location: &'a Option<Location>,
    fixes: &'a [std::sync::Arc<Fix>],
}

#[derive(Serialize)]
struct ShowDocument<Resources> {
    format_version: u32,
    resources: Resources,
}

#[derive(Serialize)]
struct Resource {
    address: Address,
    #[serde(flatten)]
    values: Sides<Value>,
    presence: Sides<&'static str>,
    because: Box<[Str]>,
    unchecked: Vec<String>,
    reply: Redacted,
    location: Option<Location>,
    provenance: Vec<Provenance>,
}

#[derive(Serialize)]
struct Provenance {
    path: Path,
    chain: Vec<SourceHop>,
}

/// An array whose elements are made one at a time, as they are written.
pub(super) struct Streamed<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

fn sides<T>(cells: &[Cell; 3], convert: impl Fn(&Cell) -> T) -> Sides<T> {
    let [config, state, live] = cells.each_ref().map(convert);
    Sides {
        config,
        state,
        live,
    }
}

fn finding<'a>(report: &'a Report, view: &'a FindingView) -> Finding<'a> {
    let consequence = |index: &usize| Consequence {
        address: &report.planned[*index].address,
        action: report.planned[*index].action,
    };

    let value = |cell: &Cell| match cell {
        Cell::Value(value) => Value::clone(value),
        Cell::Absent | Cell::Gone => Value::Null,
        Cell::NotFetched | Cell::Failed => Unknown::Other(cell.presence().replace('-', " ")).into(),
    };

    Finding {
        address: &view.address,
        attribute: view.path.root(),
        path: view.path.root().map(|_| &view.path),
        verdict: view.verdict,
        cause: view.cause.as_deref(),
        rule: view.rule.as_deref(),
        confidence: view.confidence,
        undecided: view.undecided.as_ref(),
        summary: &view.summary,
        values: sides(&view.cells, value),
        presence: sides(&view.cells, Cell::presence),
        planned: view.planned.as_ref().and_then(Cell::value),
        evidence: &view.evidence,
        history: view.history.as_deref(),
        timeline: &view.timeline,
        because: &view.because,
        consequences: view.consequences.iter().map(consequence).collect(),
        forces_replacement: view.replaces,
        accepted: &view.accepted,
        location: &view.location,
        fixes: &view.fixes,
    }
}

fn planned(view: &PlannedView) -> Planned<'_> {
    Planned {
        address: &view.address,
        action: view.action,
        because: &view.because,
    }
}

fn mention(view: &FindingView) -> Mention<'_> {
    Mention {
        address: &view.address,
        path: view.path.root().map(|_| &view.path),
        verdict: view.verdict,
        cause: view.cause.as_deref(),
    }
}

fn not_tried(view: &NotTriedView) -> NotTried<'_> {
    NotTried {
        address: &view.address,
        path: view.path.root().map(|_| &view.path),
        reason: &view.reason,
    }
}

fn upgrade<'a>(report: &'a Report, view: &'a UpgradeView) -> Upgrade<'a> {
    Upgrade {
        provider: &view.provider,
        locked_version: &view.locked_version,
        tried_version: view.tried_version.as_deref(),
        executable: &view.executable,
        ends: view.ends.iter().map(mention).collect(),
        stays: view.stays.iter().map(mention).collect(),
        new: view.new.iter().map(|new| finding(report, new)).collect(),
        planned: view.planned.iter().map(planned).collect(),
        not_tried: view.not_tried.iter().map(not_tried).collect(),
        diagnostics: &view.diagnostics,
    }
}

/// Passes on what the encoder writes, which is always whole characters, with the controls in it escaped.
struct Printable<W>(W);

impl<W: Write> Write for Printable<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|byte| *byte <= b'~') {
            self.0.write_all(bytes)?;
        } else {
            let json = String::from_utf8_lossy(bytes);
            self.0.write_all(text::printable_json(&json).as_bytes())?;
        }

        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) fn print(out: &mut impl Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(Printable(&mut *out), document)?;
    writeln!(out)
}

pub fn audit(out: &mut impl Write, report: &Report) -> io::Result<()> {
    audit_with(out, report, None)
}

pub fn audit_with(
    out: &mut impl Write,
    report: &Report,
    tried: Option<&UpgradeView>,
) -> io::Result<()> {
    let unchecked = report.unchecked.iter().map(|entry| Unchecked {
        address: &entry.address,
        reason: &entry.reason,
    });

    let document = AuditDocument {
        format_version: FORMAT_VERSION,
        findings: Streamed(report.findings.iter().map(|view| finding(report, view))),
        planned: Streamed(report.planned.iter().map(planned)),
        unchecked: unchecked.collect(),
        diagnostics: &report.diagnostics,
        upgrade: tried.map(|view| upgrade(report, view)),
    };

    print(out, &document)
}

fn gather(nodes: Vec<Node>, into: &mut Vec<Provenance>) {
    for node in nodes {
        if !node.provenance.is_empty() {
            into.push(Provenance {
                path: node.path,
                chain: node.provenance,
            });
        }

        gather(node.children, into);
    }
}

fn resource(view: ResourceView, tree: Vec<Node>) -> Resource {
    let object = |cell: &Cell| match cell.value() {
        Some(value) if value.as_object().is_some() => value.clone(),
        _ => Value::default(),
    };
    let presence = |cell: &Cell| match cell.value() {
        Some(Value::Unknown(_)) => "unknown",
        _ => cell.presence(),
    };

    let mut provenance = Vec::new();
    gather(tree, &mut provenance);

    Resource {
        values: sides(&view.cells, object),
        presence: sides(&view.cells, presence),
        address: view.address,
        because: view.because,
        unchecked: view.remarks,
        reply: view.reply,
        location: view.location,
        provenance,
    }
}

pub fn show(out: &mut impl Write, audit: &dyn Review) -> io::Result<()> {
    let trees = audit.trees(false);
    let indexes = 0..audit.resource_count();
    let resources = indexes.map(|index| resource(audit.resource(index), trees(index)));
    let document = ShowDocument {
        format_version: FORMAT_VERSION,
        resources: Streamed(resources),
    };

    print(out, &document)
}
