//! Adds a live block to the list of objects from which a `dynamic` block makes its blocks.

use super::job::Job;
use crate::config::syntax::{ExprKind, Span};
use crate::fix::Edit;
use crate::model::text::{join, object_key};
use crate::model::{Path, Step, Str, Value};

/// The first configured block shows which key of an object becomes which argument. The trial tells if that holds for
/// the new one.
pub fn added(job: &Job, live: &Value) -> Option<Vec<Edit>> {
    let place = job.place();
    let (Step::Index(_), outer) = place.steps().split_last()? else {
        return None;
    };

    let first = place.prefix(outer.len()).child(Step::Index(0));
    let sources = sources(job, &first);
    let (object, ..) = sources.first()?;
    if object.source.is_json() {
        return None;
    }

    job.shared.sites.at(object, |site| {
        let ExprKind::Object(members) = &site.expr.kind else {
            return None;
        };

        let member = |key: &Str| {
            let mut fed = sources.iter().filter(|(_, own, _)| own == key);
            let (_, _, argument) = fed.next()?;
            Some(format!("{} = {}", object_key(key), live.get(argument)?))
        };

        let members = members.iter().map(|(key, _)| member(key.as_text()?));
        let members: Vec<String> = members.collect::<Option<_>>()?;
        site.followed_by(format!("{{ {} }}", join(members, ", ")))
    })
}

/// For each argument of the block at `path` that is a member of a written object: that object, the key, and the argument.
fn sources(job: &Job, path: &Path) -> Vec<(Span, Str, Str)> {
    let source = |argument: &Str| {
        let span = job.source(&path.child(Step::Attr(argument.clone())))?;
        let (object, key) = job.shared.sites.at(&span, |site| site.membership())?;
        Some((object, key, argument.clone()))
    };

    let block = job.instance.value.at(path);
    let arguments = block.into_iter().flat_map(Value::entries);
    arguments
        .filter_map(|(argument, _)| source(argument))
        .collect()
}
