//! The audit as SARIF 2.1.0, for code scanning.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::json::Streamed;
use super::rules::first_sentence;
use crate::audit::{FindingView, Report, UncheckedView, UndecidedView};
use crate::diagnose::{Cause, Verdict};
use crate::fix::{Fix, Splice};
use crate::model::text::{clip, join, printable};
use crate::model::{Diagnostic, Location, Severity};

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

fn replacement(splice: &Splice) -> Value {
    json!({
        "deletedRegion": {
            "startLine": splice.line,
            "startColumn": 1,
            "endLine": splice.end_line,
            "endColumn": splice.end_column,
        },
        "insertedContent": {"text": splice.text},
    })
}

/// `splices` are those of one file.
fn artifact_change(report: &Report, splices: &[Splice]) -> Value {
    let replacements: Value = splices.iter().map(replacement).collect();

    json!({
        "artifactLocation": artifact(report, splices[0].file.as_ref()),
        "replacements": replacements,
    })
}

fn fix(report: &Report, fix: &Fix) -> Value {
    let notes = fix.notes.join(" ");
    let description = format!("{} ({}). {notes}", fix.title, fix.standing());
    let changes: Value = fix
        .edits
        .chunk_by(|a, b| a.file == b.file)
        .map(|splices| artifact_change(report, splices))
        .collect();

    json!({
        "description": message(description.trim_end()),
        "artifactChanges": changes,
    })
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

    let location = finding.location.as_ref();
    Some(located_notification(report, "note", &text, location))
}

fn diagnostic_notification(report: &Report, diagnostic: &Diagnostic) -> Value {
    let level = if diagnostic.severity == Severity::Error {
        "error"
    } else {
        "warning"
    };

    let location = diagnostic.location.as_ref();
    located_notification(report, level, &diagnostic.summary, location)
}

fn unchecked_notification(entry: &UncheckedView) -> Value {
    let text = format!("{} was not checked: {}", entry.address, entry.reason);
    json!({"level": "warning", "message": message(&text)})
}

fn located_notification(
    report: &Report,
    level: &str,
    text: &str,
    location: Option<&Location>,
) -> Value {
    json!({
        "level": level,
        "message": message(text),
        "locations": [{"physicalLocation": place(report, location)}],
    })
}

fn description(finding: &FindingView) -> String {
    let undecided = finding.undecided.as_ref();
    let judgement = judgement(finding.verdict, &finding.summary, undecided);
    let mut text = format!("{}: {judgement}", name_of(finding));

    if finding.path.root().is_some() {
        let sides = finding
            .sides()
            .map(|(side, cell)| format!("{side} {}", clip(&cell.to_string(), VALUE_WIDTH)));

        let sides = join(sides, ", ");
        let (initial, rest) = sides.split_at(1);
        text += &format!(" {}{rest}.", initial.to_uppercase());
    }
    for sentence in &finding.because {
        text += &format!(" {sentence}");
    }
    if let Some(best) = finding.fixes.iter().find(|fix| fix.recommended) {
        text += &format!(" Fix: {}.", best.title);
    }

    text
}

fn result(report: &Report, finding: &FindingView, line_hash: &str) -> Value {
    let rule_id = match finding.cause.as_deref() {
        Some(cause) => cause.to_owned(),
        None => finding.verdict.to_string(),
    };
    let level = match finding.verdict {
        Verdict::Silent | Verdict::ApplyFails | Verdict::Drift => "error",
        Verdict::Perpetual => "warning",
        Verdict::Pending => "note",
    };
    let fixes: Value = finding
        .fixes
        .iter()
        .filter(|fix| fix.is_edit() && !fix.edits.is_empty())
        .map(|edit| fix(report, edit))
        .collect();

    json!({
        "ruleId": rule_id,
        "level": level,
        "message": message(&description(finding)),
        "locations": [{
            "physicalLocation": place(report, finding.location.as_ref()),
            "logicalLocations": [{"fullyQualifiedName": finding.address, "kind": "resource"}],
        }],
        "partialFingerprints": {
            "place/v1": format!("{} {}", report.workspace, name_of(finding)),
            "primaryLocationLineHash": line_hash,
        },
        "suppressions": [],
        "fixes": fixes,
        "properties": {
            "verdict": finding.verdict,
            "confidence": finding.confidence,
            "forcesReplacement": finding.replaces,
            "undecided": finding.undecided.is_some(),
        },
    })
}

fn rule(id: &str, manual: &str) -> Value {
    json!({
        "id": id,
        "shortDescription": {"text": first_sentence(manual)},
        "fullDescription": {"text": manual},
        "help": {"text": manual},
    })
}

fn tool() -> Value {
    let causes = Cause::all().map(|cause| rule(cause.id(), cause.manual()));
    let real_changes = REAL_CHANGES.map(|(id, manual)| rule(id, manual));
    let rules: Value = causes.chain(real_changes).collect();

    json!({
        "driver": {
            "name": "tfsettle",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules,
        },
    })
}

fn invocation(report: &Report) -> Value {
    let problems = report
        .diagnostics
        .iter()
        .map(|found| diagnostic_notification(report, found));
    let unchecked = report.unchecked.iter().map(unchecked_notification);
    let accepted = report
        .findings
        .iter()
        .filter_map(|finding| acceptance(report, finding));
    let notifications: Value = problems.chain(unchecked).chain(accepted).collect();

    json!({
        "executionSuccessful": !report.faulty,
        "toolExecutionNotifications": notifications,
    })
}

pub fn audit(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let open: Vec<&FindingView> = report
        .findings
        .iter()
        .filter(|finding| finding.accepted.is_none())
        .collect();
    let line_hashes = line_hashes(report, &open);
    let results = open
        .iter()
        .zip(&line_hashes)
        .map(|(finding, line_hash)| result(report, finding, line_hash));

    let run = Run {
        tool: tool(),
        column_kind: "unicodeCodePoints",
        invocations: [invocation(report)],
        results: Streamed(results),
    };
    let log = Log {
        schema: SCHEMA,
        version: "2.1.0",
        runs: [run],
    };

    super::json::print(out, &log)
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
