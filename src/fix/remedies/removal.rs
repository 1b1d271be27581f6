//! Takes a value out of the configuration, or says that a setting is to be empty.

use super::job::{Candidates, Job};
use super::{declare, embedded, emptying};
use crate::config::syntax::{Block, Expr, ExprKind, Traverse};
use crate::fix::proof::Effect;
use crate::fix::{Draft, Edit, Fix, Safety, hcl, render};
use crate::model::{Schema, Shape, Step, Value};

/// Removes a key or an element at its source.
pub fn drop(job: &Job) -> Option<Draft> {
    let place = job.place();
    let (block, rest) = job.instance.resource.block_at(&place);

    let (edit, location) = if rest.is_empty() && !block.span.source.is_json() {
        (hcl::remove(&block.span), block.span.location())
    } else {
        let in_text = embedded::removed(job).map(|edit| (edit.span.location(), edit));
        let (location, edit) = in_text.or_else(|| {
            let span = job.source(&place)?;
            let edit = job.shared.sites.at(&span, |site| site.removal())?;
            Some((span.location(), edit))
        })?;

        (edit, location)
    };

    let step = place.steps().last()?;
    let name = job
        .secrets
        .scrub(step.name().map_or("the element", |name| name));
    let fix = Fix::new(format!("Remove {name} in {location}"), Safety::Unsafe)
        .note("It is no longer sent, for any instance that had it.");

    Some(Draft::new(fix, vec![edit]).with(Effect::Spreads))
}

/// To state the removal, or else to put the setting back.
pub fn fixes(job: &Job) -> Vec<Candidates> {
    // Where it takes a command, an empty value means something else.
    let has_command = job
        .rule()
        .is_some_and(|rule| rule.command.is_some() || rule.edit.is_some());

    let mut all = Vec::new();
    if !has_command {
        match stated(job) {
            Some(draft) => all.push(vec![draft]),
            None => {
                let advice = Fix::stopgap("Configure the empty or default value explicitly");
                all.push(emptying::drafts(job));
                all.push(vec![advice.into()]);
            }
        }
    }

    let mut restorations = declare::drafts(job);
    for draft in &mut restorations {
        let title = format!("Put the setting back. {}", draft.fix.title);
        draft.fix = Fix::new(title, Safety::Unsafe)
            .note("It then stays in force.")
            .choice();
    }

    all.push(restorations);
    all
}

fn stated(job: &Job) -> Option<Draft> {
    let difference = job.difference();
    let live = difference.live.as_ref()?;
    let (block, [Step::Attr(name)]) = job.instance.resource.block_at(&difference.config_path)
    else {
        return None;
    };

    let schema = job.subject().schema_at(&difference.config_path);

    // Without a schema, a list of objects may be a block, which cannot be written empty.
    let is_argument = schema.map_or(!render::takes_blocks(live, None), |schema| !schema.block);
    let empty = match (live, schema.map(|schema| &schema.shape)) {
        (Value::Array(_), _) => "[]",
        (Value::Object(_), None | Some(Shape::Map(_))) => "{}",
        _ => return None,
    };

    if !is_argument || block.span.source.is_json() {
        return None;
    }
    let dynamic: Vec<&Block> = block
        .body
        .blocks
        .iter()
        .filter(|nested| nested.effective_kind() == name)
        .collect();

    let (title, edits) = match (dynamic.as_slice(), block.body.value(name)) {
        ([only], _) => (
            format!("Assign {name} as a list, so that an empty one counts"),
            vec![as_list(only, schema?.element()?)?],
        ),
        ([], None) => (
            format!("Write {name} = {empty}"),
            hcl::append_to_block(block, &[format!("{name} = {empty}")]),
        ),
        ([], Some(null)) if null.is_constant() => (
            format!("Write {name} = {empty}"),
            vec![Edit::replace(&null.span, empty)],
        ),
        _ => return None,
    };

    let fix = Fix::new(title, Safety::Unsafe)
        .note("The next apply removes what is live here.")
        .cautioned_by(job.rule());

    Some(Draft::new(fix, edits).with(Effect::TakesApply))
}

/// A `dynamic` block as a `for` expression, which must name every member.
fn as_list(dynamic: &Block, element: &Schema) -> Option<Edit> {
    let name = dynamic.effective_kind();
    let content = dynamic.body.blocks_of("content").next()?;
    if !content.body.blocks.is_empty() || hcl::has_comment(&dynamic.span) {
        return None;
    }

    let iterator = match dynamic.body.value("iterator") {
        Some(iterator) => iterator.span.text(),
        None => &**name,
    };
    let key = format!("{iterator}_key");

    let mut members = Vec::new();
    for member in element.member_names() {
        let text = match content.body.value(member) {
            Some(value) => rebound(value, iterator, &key)?,
            None => "null".into(),
        };
        if text.contains('\n') {
            return None;
        }

        members.push(format!("{member} = {text}"));
    }

    let variables = if members.iter().any(|line| line.contains(&key)) {
        format!("{key}, {iterator}")
    } else {
        iterator.into()
    };

    let collection = dynamic.body.value("for_each")?.span.text();
    if collection.contains('\n') {
        return None;
    }

    let opening = format!("{name} = [for {variables} in {collection} : {{");
    let lines = render::nested(opening, members, "}]".into());
    Some(hcl::replace(&dynamic.span, &lines))
}

/// The text of `expr` with `iterator.value` as `iterator`, and `iterator.key` as `key`.
fn rebound(expr: &Expr, iterator: &str, key: &str) -> Option<String> {
    let source = &expr.span.source.text;
    let mut text = String::new();
    let mut done = expr.span.range.start;

    if let ExprKind::Reference(root, steps) = &expr.kind
        && **root == *iterator
    {
        let Traverse::Attr(member) = steps.first()? else {
            return None;
        };

        let reference = format!("{iterator}.{member}");
        if !expr.span.text().starts_with(&reference) {
            return None;
        }

        text += if &**member == "key" { key } else { iterator };
        done += reference.len();
    }

    let mut children = expr.children();
    children.sort_by_key(|child| child.span.range.start);
    for child in children {
        text += source.get(done..child.span.range.start)?;
        text += &rebound(child, iterator, key)?;
        done = child.span.range.end;
    }

    Some(text + source.get(done..expr.span.range.end)?)
}
