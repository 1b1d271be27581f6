//! The audit as SARIF 2.1.0, for code scanning.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::json::Streamed;
use crate::audit::{FindingView, Report, UndecidedView};
use crate::diagnose::Cause;
use crate::diagnose::Verdict;
use crate::fix::{Fix, Splice};
use crate::model::text::{clip, join, printable};
use crate::model::{Location, Severity};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const VALUE_WIDTH: usize = 200;
const REAL_CHANGES: [(&str, &str); 2] = [
    (
        "drift",
        "It changed outside Terraform. One apply overwrites that.",
    ),
    (
        "pending",
        "The configuration differs from what was applied. One apply ends that.",
    ),
];

#[derive(Serialize)]
struct Log<Results> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<Results>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<Results> {
    tool: Value,
    column_kind: &'static str,
    invocations: [Value; 1],
    results: Results,
}

/// In a message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escaped = printable(text)
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]");

    json!({"text": escaped.replace('{', "{{").replace('}', "}}")})
}

fn artifact(report: &Report, file: &Path) -> Value {
    let path = path_clean::clean(report.in_repository.join(file));
    let uri = utf8_percent_encode(&path.to_string_lossy(), ESCAPED).to_string();
    if path.is_absolute() {
        json!({"uri": format!("file://{uri}")})
    } else {
        json!({"uri": uri, "uriBaseId": "SRCROOT"})
    }
}

/// GitHub refuses a result that has no file, so what has left the configuration stands at the directory.
fn place(report: &Report, location: Option<&Location>) -> Value {
    let (file, line) = location.map_or((Path::new("."), 1), |at| (&at.file, at.line.max(1)));
    json!({"artifactLocation": artifact(report, file), "region": {"startLine": line}})
}

fn fix(report: &Report, fix: &Fix) -> Value {
    let replacement = |Splice {
                           line,
                           end_line,
                           end_column,
                           text,
                           ..
                       }: &Splice| {
        json!({"deletedRegion": {"startLine": line, "startColumn": 1, "endLine": end_line, "endColumn": end_column},
               "insertedContent": {"text": text}})
    };

    let change = |splices: &[Splice]| {
        json!({"artifactLocation": artifact(report, splices[0].file.as_ref()),
               "replacements": splices.iter().map(replacement).collect::<Value>()})
    };

    let description = format!(
        "{} ({}). {}",
        fix.title,
        fix.standing(),
        fix.notes.join(" ")
    );

    json!({"description": message(description.trim_end()),
           "artifactChanges": fix.edits.chunk_by(|a, b| a.file == b.file).map(change).collect::<Value>()})
}

fn name_of(FindingView { address, path, .. }: &FindingView) -> String {
    path.root()
        .map_or(address.to_string(), |_| format!("{address} {path}"))
}

/// What GitHub knows each alert by. Left to itself it hashes the line, and so joins the instances of one block.
fn line_hashes(report: &Report, findings: &[&FindingView]) -> Vec<String> {
    let root = report.in_repository.display();
    let mut counts: HashMap<String, usize> = HashMap::new();

    let line_hash = |finding: &&FindingView| {
        let place = format!("{root}\0{}\0{}", report.workspace, name_of(finding));
        let hash = hex::encode(&digest(&SHA256, place.as_bytes()).as_ref()[..8]);
        let count = counts.entry(hash.clone()).or_default();
        *count += 1;
        format!("{hash}:{count}")
    };

    findings.iter().map(line_hash).collect()
}

/// The verdict as a person should read it, and what would decide one that is open.
fn judgement(verdict: Verdict, summary: &str, undecided: Option<&UndecidedView>) -> String {
    let Some(undecided) = undecided else {
        return format!("{verdict}. {summary}");
    };

    let suspicion = match &undecided.suspected {
        Some(cause) => format!("perpetual ({cause})"),
        None => "perpetual".to_owned(),
    };

    let next = undecided.next.trim_end_matches('.');
    format!("undecided between {verdict} and {suspicion}. {summary} Next: {next}.")
}

/// GitHub ignores `suppressions`, and would keep an alert open for a result that has one.
fn acceptance(report: &Report, finding: &FindingView) -> Option<Value> {
    let reason = &finding.accepted.as_ref()?.reason;
    let text = format!("{} is accepted: {reason}", name_of(finding));

    Some(json!({"level": "note", "message": message(&text),
                "locations": [{"physicalLocation": place(report, finding.location.as_ref())}]}))
}

fn result(report: &Report, finding: &FindingView, line_hash: &str) -> Value {
    let FindingView {
        address,
        path,
        verdict,
        ..
    } = finding;

    let name = name_of(finding);
    let judgement = judgement(*verdict, &finding.summary, finding.undecided.as_ref());
    let sides = ["Config", "state", "live"].iter().zip(&finding.cells);
    let sides =
        sides.map(|(side, cell)| format!("{side} {}", clip(&cell.to_string(), VALUE_WIDTH)));
    let sides = path
        .root()
        .map(|_| format!(" {}.", join(sides, ", ")))
        .unwrap_or_default();

    let best = finding
        .fixes
        .iter()
        .find(|fix| fix.recommended)
        .map(|fix| format!(" Fix: {}.", fix.title));

    let level = match verdict {
        Verdict::Silent | Verdict::ApplyFails | Verdict::Drift => "error",
        Verdict::Perpetual => "warning",
        Verdict::Pending => "note",
    };

    let edits = finding
        .fixes
        .iter()
        .filter(|fix| fix.is_edit() && !fix.edits.is_empty());

    json!({
        "ruleId": finding.cause.as_deref().map_or(verdict.to_string(), str::to_owned),
        "level": level,
        "message": message(&format!("{name}: {judgement}{sides}{}", best.unwrap_or_default())),
        "locations": [{"physicalLocation": place(report, finding.location.as_ref()),
                       "logicalLocations": [{"fullyQualifiedName": address, "kind": "resource"}]}],
        "partialFingerprints": {"place/v1": format!("{} {name}", report.workspace), "primaryLocationLineHash": line_hash},
        "suppressions": [],
        "fixes": edits.map(|edit| fix(report, edit)).collect::<Value>(),
        "properties": {"verdict": verdict, "confidence": finding.confidence, "forcesReplacement": finding.replaces,
                       "undecided": finding.undecided.is_some()},
    })
}

pub fn audit(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let rules = Cause::all().map(|cause| (cause.id(), cause.manual())).chain(REAL_CHANGES).map(|(id, manual)| {
        let short = manual.split_inclusive(". ").next().unwrap_or_default().trim_end();
        json!({"id": id, "shortDescription": {"text": short}, "fullDescription": {"text": manual}, "help": {"text": manual}})
    });

    let problems = report.diagnostics.iter().map(|found| {
        json!({"level": if found.severity == Severity::Error { "error" } else { "warning" },
               "message": message(&found.summary),
               "locations": [{"physicalLocation": place(report, found.location.as_ref())}]})
    });

    let unchecked = report.unchecked.iter().map(|entry| {
        json!({"level": "warning", "message": message(&format!("{} was not checked: {}", entry.address, entry.reason))})
    });

    let findings = report.findings.iter();
    let accepted = findings
        .clone()
        .filter_map(|finding| acceptance(report, finding));

    let notifications: Value = problems.chain(unchecked).chain(accepted).collect();

    let open: Vec<&FindingView> = findings
        .filter(|finding| finding.accepted.is_none())
        .collect();

    let line_hashes = line_hashes(report, &open);
    let results = open
        .iter()
        .zip(&line_hashes)
        .map(|(finding, line_hash)| result(report, finding, line_hash));

    let run = Run {
        tool: json!({"driver": {"name": "tfsettle", "semanticVersion": env!("CARGO_PKG_VERSION"),
                                "rules": rules.collect::<Value>()}}),
        column_kind: "unicodeCodePoints",
        invocations: [json!({"executionSuccessful": !report.faulty,
                             "toolExecutionNotifications": notifications})],
        results: Streamed(results),
    };

    super::json::print(
        out,
        &Log {
            schema: SCHEMA,
            version: "2.1.0",
            runs: [run],
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undecided_finding_says_so_with_the_suspicion_and_the_next_step() {
        let undecided = UndecidedView {
            suspected: Some("normalized".into()),
            next: "Apply it, and audit again.".into(),
        };

        assert_eq!(
            judgement(
                Verdict::Pending,
                "The two differ in case.",
                Some(&undecided)
            ),
            "undecided between pending and perpetual (normalized). The two differ in case. \
             Next: Apply it, and audit again."
        );
    }
}
