//! Gives an `optional()` attribute the empty value that the service returns for its null. That copies no secret.

use super::job::Job;
use crate::config::syntax::{Expr, ExprKind};
use crate::diagnose::Difference;
use crate::fix::{Basis, Draft, Edit, Fix, Safety};
use crate::model::Str;

/// For the finding, or for each key of its document. The trial tells whether the value comes from that attribute.
pub fn draft(job: &Job) -> Option<Draft> {
    let differences: Vec<&Difference> = match &job.finding.parts[..] {
        [] => vec![job.difference()],
        parts => parts.iter().map(|part| &part.difference).collect(),
    };

    let mut edits: Vec<Edit> = Vec::new();
    for difference in differences {
        let edit = defaulted(job, difference)?;
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }

    let at = edits.first()?.span.location();
    let fix = Fix::new(
        format!("Give optional() an empty default in {at}"),
        Safety::Unsafe,
    )
    .note("Every caller that leaves the attribute out then gets that in place of null.");

    Some(Draft::new(fix, edits).based_on(Basis::Search))
}

fn defaulted(job: &Job, difference: &Difference) -> Option<Edit> {
    let empty = difference
        .live
        .as_ref()
        .filter(|live| live.is_blank() && !live.is_null())?;
    if difference
        .config
        .as_ref()
        .is_some_and(|value| !value.is_null())
    {
        return None;
    }

    let name = difference.path.names().next_back()?;
    let mut types = (job.traced)()?
        .config
        .variable_types(&job.subject().address.module);
    let declared = &types.find_map(|ty| without_default(ty, name))?.span;

    let edit = Edit::insert(&declared.source, declared.range.end, format!(", {empty}"));
    (!declared.source.is_json()).then(|| edit.changing(declared))
}

/// `TYPE` of `name = optional(TYPE)`, anywhere within `ty`.
fn without_default<'e>(ty: &'e Expr, name: &Str) -> Option<&'e Expr> {
    if let ExprKind::Object(members) = &ty.kind
        && let Some((_, member)) = members.iter().find(|(key, _)| key.as_text() == Some(name))
        && let ExprKind::Call { name, args, .. } = &member.kind
        && let ("optional", [only]) = (&**name, &args[..])
    {
        return Some(only);
    }

    ty.children()
        .into_iter()
        .find_map(|child| without_default(child, name))
}
