//! Leaves one owner: this object declares the value, and the other resource leaves the state.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::{Candidates, Job, declare};
use crate::config::Instance;
use crate::diagnose::{Remedy, texts};
use crate::fix::{Case, Draft, Edit, Fix, Safety, hcl};
use crate::model::{Address, ModulePath, ResourceName, Value, text};

/// The other owners of a live value, by the block that would absorb it.
pub type Owners = OnceCell<HashMap<(ModulePath, ResourceName, Option<Value>), BTreeSet<Address>>>;

fn instance<'a>(job: &Job<'a>, address: &Address) -> Option<&'a Instance> {
    job.cases[Case::position(job.cases, address)?]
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
            .collect::<BTreeSet<_>>(),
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
fn rivals(job: &Job) -> BTreeSet<Address> {
    let key = |address: &Address, live: &Option<Value>| {
        (
            address.module.clone(),
            address.resource.clone(),
            live.clone(),
        )
    };

    let all = job.shared.owners.get_or_init(|| {
        let mut all: HashMap<_, BTreeSet<Address>> = HashMap::new();
        for case in job.cases {
            for finding in &case.findings {
                if let Remedy::Absorb(owners) = &finding.remedy {
                    let block = all.entry(key(&case.subject.address, &finding.difference.live));
                    block.or_default().extend(owners.iter().cloned());
                }
            }
        }

        all
    });

    let own = all.get(&key(&job.subject().address, &job.difference().live));
    own.cloned().unwrap_or_default()
}
