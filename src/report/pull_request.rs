//! The description of a pull request that makes the edits of `fix`.

use super::markup::{ROOM, TEXT_WIDTH, code, code_block, fitted, prose};
use crate::audit::{FindingView, Report};
use crate::fix::{Fix, Made, Proof};
use crate::model::text::counted;

/// So much is kept for the findings that remain.
const ROOM_FOR_REST: usize = 8_000;

/// `before` and `after` are the audits on either side of the edits.
pub fn description(before: &Report, made: &[Made], after: &Report) -> String {
    let mut text = match made.len() {
        0 => "There is no edit to make.\n\n".to_owned(),
        count => format!("## {} from tfsettle\n\n", counted(count, "edit")),
    };

    let sections = made
        .iter()
        .map(|made| section(made, finding_of(before, made)));
    text += &fitted(sections, ROOM - ROOM_FOR_REST, "edit");

    let open = after
        .findings
        .iter()
        .filter(|finding| finding.accepted.is_none());
    let open: Vec<String> = open.map(remaining).collect();
    if !open.is_empty() {
        text += "## Still open\n\n";
        text += &fitted(open.into_iter(), ROOM_FOR_REST, "finding");
    }

    text
}

/// The path of a view ends where a secret begins. An edit may also be for what an earlier edit has brought to light.
fn finding_of<'a>(report: &'a Report, made: &Made) -> Option<&'a FindingView> {
    let is_own = |finding: &&FindingView| {
        finding.address == made.address && made.path.starts_with(&finding.path)
    };

    report.findings.iter().find(is_own)
}

fn place(finding: &FindingView) -> String {
    let address = code(&finding.address.to_string(), TEXT_WIDTH);
    let path = code(&finding.path.to_string(), TEXT_WIDTH);

    format!("{address} {path}").trim_end().to_owned()
}

fn section(made: &Made, finding: Option<&FindingView>) -> String {
    let fix = &made.fix;
    let mut text = format!("### {}\n\n", prose(&fix.title));

    if let Some(finding) = finding {
        let label = prose(&finding.label());
        text += &format!(
            "**Cause:** {} is {label}. {}",
            place(finding),
            prose(&finding.summary)
        );
        for line in finding.evidence.iter().chain(&finding.history) {
            text += &format!(" {}", prose(line));
        }
        text += "\n\n";
    }

    text += &format!("**Proof:** {}\n\n", proof(fix));
    text += &format!("**Effect:** The edit is {}.", fix.safety);
    for remark in fix.remarks() {
        text += &format!(" {}", prose(&remark));
    }
    text += "\n\n";

    text += &code_block("diff", fix.diff.trim_end());
    text + &code_block("sh", fix.command.as_deref().unwrap_or_default())
}

fn proof(fix: &Fix) -> &'static str {
    match fix.proof {
        Proof::Replanned => {
            "The provider validated the edited configuration, and planned no change for it."
        }
        Proof::Recompared => {
            "tfsettle compared the edited configuration, and found no difference. No provider was asked."
        }
        Proof::None => "There is none yet. It takes an apply to show.",
    }
}

fn remaining(finding: &FindingView) -> String {
    format!("- {}: {}\n", place(finding), prose(&finding.label()))
}
