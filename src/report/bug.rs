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

    let sides = ["config", "state", "live"]
        .iter()
        .zip(&finding.cells)
        .filter(|_| finding.path.root().is_some());

    lines.extend(sides.map(|(side, cell)| format!("{side:<11}{cell}")));
    lines.push(format!("diagnosis  {summary}"));

    // An indented block cannot be ended by anything that a value holds.
    format!(
        "### `{}`: {}{cause}\n\n{}\n\nExpected: after an apply, the object is as configured and the next plan is empty.\n\n\
         Found by tfsettle {}, with {} confidence. Secrets are hidden.\n",
        printable(kind),
        finding.verdict,
        join(
            lines.iter().map(|line| format!("    {}", printable(line))),
            "\n"
        ),
        env!("CARGO_PKG_VERSION"),
        finding.confidence
    )
}
