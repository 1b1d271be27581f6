//! Takes a value out of the configuration, or says that a setting is to be empty.

use super::{Candidates, Job, declare};
use crate::config::syntax::{Block, Expr, ExprKind, Traverse};
use crate::fix::proof::Effect;
use crate::fix::{Draft, Edit, Fix, Safety, hcl, render};
use crate::model::{Schema, Shape, Step, Value};

/// Removes a key or an element at its source.
pub fn drop(job: &Job) -> Option<Draft> {
    let place = job.place();
    let (edit, location) = match job.instance.resource.block_at(&place) {
        (block, []) if !block.span.source.is_json() => {
            (hcl::remove(&block.span), block.span.location())
        }
        _ => job.source(&place).and_then(|span| {
            Some((
                job.shared.sites.at(&span, |site| site.removal())?,
                span.location(),
            ))
        })?,
    };

    let name = place
        .steps()
        .last()?
        .name()
        .map_or("the element", |name| name);

    let fix = Fix::new(
        format!("Remove {} in {location}", job.secrets.scrub(name)),
        Safety::Unsafe,
    );

    Some(
        Draft::new(
            fix.note("It is no longer sent, for any instance that had it."),
            vec![edit],
        )
        .with(Effect::Spreads),
    )
}

/// To state the removal, or else to put the setting back.
pub fn fixes(job: &Job) -> Vec<Candidates> {
    // Where it takes a command, an empty value means something else.
    let has_command = job
        .finding
        .rule
        .as_deref()
        .is_some_and(|rule| rule.command.is_some() || rule.edit.is_some());

    let stated = stated(job).filter(|_| !has_command);
    let restore = |mut draft: Draft| {
        draft.fix = Fix::new(
            format!("Put the setting back. {}", draft.fix.title),
            Safety::Unsafe,
        )
        .note("It then stays in force.");

        draft.fix.is_choice = true;
        draft
    };

    let advice = Fix::new(
        "Configure the empty or default value explicitly",
        Safety::Manual,
    )
    .choice();

    let advice = (stated.is_none() && !has_command).then(|| advice.into());
    vec![
        stated.into_iter().chain(advice).collect(),
        declare::drafts(job).into_iter().map(restore).collect(),
    ]
}

fn stated(job: &Job) -> Option<Draft> {
    let difference = job.difference();
    let live = job.difference().live.as_ref()?;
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

    (is_argument && !block.span.source.is_json()).then_some(())?;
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

    let fix = Fix::new(title, Safety::Unsafe).note("The next apply removes what is live here.");
    let fix = job
        .finding
        .rule
        .as_deref()
        .and_then(|rule| rule.caution.as_ref())
        .into_iter()
        .fold(fix, Fix::note);

    Some(Draft::new(fix, edits).with(Effect::TakesApply))
}

/// A `dynamic` block as a `for` expression, which must name every member.
fn as_list(dynamic: &Block, element: &Schema) -> Option<Edit> {
    let name = dynamic.effective_kind();
    let content = dynamic.body.blocks_of("content").next()?;
    (content.body.blocks.is_empty() && !hcl::has_comment(&dynamic.span)).then_some(())?;
    let iterator = dynamic
        .body
        .value("iterator")
        .map_or(&**name, |iterator| iterator.span.text());

    let key = format!("{iterator}_key");
    let member = |member: &crate::model::Str| {
        let text = content
            .body
            .value(member)
            .map_or(Some("null".into()), |value| rebound(value, iterator, &key))?;

        (!text.contains('\n')).then(|| format!("{member} = {text}"))
    };

    let members: Vec<String> = element.member_names().map(member).collect::<Option<_>>()?;
    let names = if members.iter().any(|line| line.contains(&key)) {
        format!("{key}, {iterator}")
    } else {
        iterator.into()
    };

    let each =
        Some(dynamic.body.value("for_each")?.span.text()).filter(|text| !text.contains('\n'))?;
    Some(hcl::replace(
        &dynamic.span,
        &render::nested(
            format!("{name} = [for {names} in {each} : {{"),
            members,
            "}]".into(),
        ),
    ))
}

/// The text of `expr` with `iterator.value` as `iterator`, and `iterator.key` as `key`.
fn rebound(expr: &Expr, iterator: &str, key: &str) -> Option<String> {
    let mut text = String::new();
    let mut done = expr.span.range.start;
    if let ExprKind::Reference(root, steps) = &expr.kind
        && **root == *iterator
    {
        let Traverse::Attr(member) = steps.first()? else {
            return None;
        };

        let prefix = Some(format!("{iterator}.{member}"))
            .filter(|prefix| expr.span.text().starts_with(prefix))?;
        text = if &**member == "key" { key } else { iterator }.into();
        done = done + prefix.len();
    }

    let mut children = expr.children();
    children.sort_by_key(|child| child.span.range.start);
    for child in children {
        text.extend([
            expr.span.source.text.get(done..child.span.range.start)?,
            &rebound(child, iterator, key)?,
        ]);

        done = child.span.range.end;
    }

    Some(text + expr.span.source.text.get(done..expr.span.range.end)?)
}
