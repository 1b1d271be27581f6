use super::{Definition, NONE};
use crate::diagnose::{Comparison, Difference, Finding, Remedy, Verdict};

pub static DEFINITION: Definition = Definition {
    manual: "The value comes from a data source that is read only during the apply. \
        Terraform puts the read off while something that the data source, or its module, depends on is to change. If \
        that is so in every plan, the value is unknown in every plan. If that other change is real, this one is pending. \
        The fix is to remove what postpones it.",
    explain,
    ..NONE
};

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let postponed = &comparison.subject.context.deferred_reads;
    let awaited = difference.awaited()?;
    let reasons: Vec<_> = awaited
        .iter()
        .map(|address| postponed.iter().find(|deferred| deferred.data == **address))
        .collect::<Option<_>>()?;

    let deferred = *reasons.first()?;
    let data = &deferred.data;
    let why = match &deferred.always_changing {
        Some(always_changing) => {
            format!("It waits for {always_changing}, which changes in every plan.")
        }
        None => "It has depends_on, and is put off although nothing that it names changes.".into(),
    };

    let finding = Finding::new(
        difference,
        Verdict::Perpetual,
        format!("The value comes from {data}, which no plan reads."),
    )
    .because(why)
    .because("The rest of this value cannot be compared, so an edit to it would not show here.");

    Some(finding.remedied_by(Remedy::ReadSooner(deferred.clone())))
}
