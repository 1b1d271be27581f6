//! Terraform updates an object of which nothing changes but what is sensitive.

use crate::live::PlanRequest;
use crate::model::{Action, Path, Schema, Str};
use crate::state::{Change, remarked};

/// `change`, with the marks that the apply gives the object.
pub fn with_marks(change: Change, request: &PlanRequest, schema: &Schema) -> Change {
    let instance = request.instance;
    let stored = request.stored_marks();

    let blind_spots = change.uncompared.as_deref().unwrap_or_default();
    let keeps_marks = |path: &&Path| {
        instance.resource.ignored.covers(path)
            || blind_spots.iter().any(|(blind, _)| path.starts_with(blind))
    };

    let configured = instance.sensitive.iter().filter(|path| !keeps_marks(path));
    let kept = stored.iter().filter(keeps_marks);
    let sensitive: Vec<Path> = configured.chain(kept).cloned().collect();

    // The schema's own marks are on both sides, though an older state does not record them.
    let is_marked_by_schema = |name: &Str| {
        let member = schema.member(name);
        member.is_none_or(|member| member.holds(&Schema::is_secret))
    };

    let mut remarked = remarked(stored, &sensitive);
    remarked.retain(|name| !is_marked_by_schema(name));

    if request.is_overmarked {
        remarked.retain(|name| stored.iter().any(|path| path.root() == Some(name)));
    }

    let action = match change.action {
        Action::NoOp if !remarked.is_empty() => Action::Update,
        action => action,
    };

    Change {
        action,
        sensitive,
        remarked,
        is_overmarked: request.is_overmarked,
        ..change
    }
}
