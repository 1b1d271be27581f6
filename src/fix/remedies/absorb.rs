//! Leaves one owner: this object declares the value, and the other resource leaves the state.

use super::{Candidates, Job, declare};
use crate::config::Instance;
use crate::diagnose::{Remedy, texts};
use crate::fix::{Draft, Edit, Fix, Safety, hcl};
use crate::model::{Address, text};

fn instance<'a>(job: &Job<'a>, address: &Address) -> Option<&'a Instance> {
    job.cases[job
        .cases
        .binary_search_by(|case| case.subject.address.cmp(address))
        .ok()?]
    .subject
    .instance()
}

/// A value that the other resource takes from a variable or a reference must not become a literal.
fn is_literal_in(job: &Job, owner: &Instance) -> bool {
    let wanted = job
        .difference()
        .live
        .as_ref()
        .map(texts)
        .unwrap_or_default();
    let mut arguments = owner.resource.block.body.attributes.iter();
    arguments.all(|argument| {
        argument.value.is_constant()
            || owner
                .value
                .get(&argument.name)
                .is_none_or(|value| texts(value).is_disjoint(&wanted))
    })
}

fn forgetting(owner: &Instance) -> Edit {
    let from = format!("  from = {}", owner.address.resource);
    let lines = [
        "removed {",
        &from,
        "",
        "  lifecycle {",
        "    destroy = false",
        "  }",
        "}",
    ];
    hcl::replace(&owner.resource.block.span, &lines.map(str::to_owned))
}

pub fn drafts(job: &Job, owners: &[Address]) -> Candidates {
    let instances: Option<Vec<&Instance>> =
        owners.iter().map(|owner| instance(job, owner)).collect();
    let Some(instances) = instances.filter(|all| {
        !job.difference().is_configured() && all.iter().all(|owner| is_literal_in(job, owner))
    }) else {
        return Vec::new();
    };
    let mut removals: Vec<Edit> = instances.iter().map(|owner| forgetting(owner)).collect();
    removals.dedup();
    let names = text::join(
        instances
            .iter()
            .map(|owner| &owner.address.resource)
            .collect::<std::collections::BTreeSet<_>>(),
        ", ",
    );
    // Two of one type would each absorb the other.
    let can_forget = instances.iter().all(|owner| {
        !owner.resource.block.span.source.is_json()
            && owner.address.type_name() != job.subject().address.type_name()
    });
    let moved = declare::drafts(job).into_iter().filter(|_| can_forget).map(|draft| {
        let fix = Fix::new(format!("{} here, and forget {names}", draft.fix.title), Safety::Unsafe)
            .note("Nothing live changes. The removed block takes one apply, and Terraform 1.7 or OpenTofu 1.10.");
        let mut draft = Draft::new(fix, [draft.edits, removals.clone()].concat());
        draft.intent.forgets = rivals(job);
        draft
    });
    let shared = declare::drafts(job).into_iter().map(|mut draft| {
        draft.fix = Fix::new(format!("{} here too", draft.fix.title), Safety::Unsafe)
            .note(format!("It must then be kept in step with {names}."));
        draft
    });
    moved.chain(shared).collect()
}

/// The other owners of every instance of this block, since one edit is for them all.
fn rivals(job: &Job) -> std::collections::BTreeSet<Address> {
    let own = &job.subject().address;
    let first = job.cases.partition_point(|case| {
        (&case.subject.address.module, &case.subject.address.resource)
            < (&own.module, &own.resource)
    });
    let alike = job.cases[first..].iter().take_while(|case| {
        case.subject.address.module == own.module && case.subject.address.resource == own.resource
    });
    let findings = alike
        .flat_map(|case| &case.findings)
        .filter(|finding| finding.difference.live == job.difference().live);
    findings
        .flat_map(|finding| {
            if let Remedy::Absorb(owners) = &finding.remedy {
                owners.clone()
            } else {
                Vec::new()
            }
        })
        .collect()
}
