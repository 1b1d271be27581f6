//! A finding as a bug report for the provider's maintainers. It leaves out the resource's name, module and file.

use crate::audit::FindingView;
use crate::model::text::{join, printable};

pub fn report(finding: &FindingView, provider: &str) -> String {
    let kind = finding.address.type_name();
    let attribute = join(finding.path.names(), ".");
    let cause = finding
        .cause
        .as_ref()
        .map(|cause| format!(" ({cause})"))
        .unwrap_or_default();

    let summary = finding.summary.replace(&finding.address.to_string(), kind);
    let mut lines = vec![
        format!("provider   {provider}"),
        format!("resource   {kind}"),
        format!("attribute  {attribute}"),
    ];

    if finding.path.root().is_some() {
        for (side, cell) in finding.sides() {
            lines.push(format!("{side:<11}{cell}"));
        }
    }
    lines.push(format!("diagnosis  {summary}"));

    // An indented block cannot be ended by anything that a value holds.
    let indented = lines.iter().map(|line| format!("    {}", printable(line)));
    let block = join(indented, "\n");

    format!(
        "### `{kind}`: {verdict}{cause}\n\n\
         {block}\n\n\
         Expected: after an apply, the object is as configured and the next plan is empty.\n\n\
         Found by tfsettle {version}, with {confidence} confidence. Secrets are hidden.\n",
        kind = printable(kind),
        verdict = finding.verdict,
        version = env!("CARGO_PKG_VERSION"),
        confidence = finding.confidence
    )
}
