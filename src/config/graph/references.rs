//! What the expressions of one declaration refer to.

use crate::config::file_names::{FilePattern, reads_file};
use crate::config::module::{Module, mode_of};
use crate::config::resource::constant_step;
use crate::config::symbol::Symbol;
use crate::config::syntax::{Body, Expr, ExprKind, Traverse};
use crate::model::{Mode, ResourceName, Step, Str};

/// Arguments whose names are those of providers, attributes or types.
const NOT_REFERRING: [&str; 3] = ["provider", "providers", "ignore_changes"];

pub enum Reference {
    Own(Symbol),
    /// One output of a called module.
    Output {
        call: Str,
        output: Str,
    },
    File(FilePattern),
}

pub fn in_expr(module: &Module, expr: &Expr) -> Vec<Reference> {
    let mut found = Vec::new();
    let mut open = vec![expr];

    while let Some(expr) = open.pop() {
        match &expr.kind {
            ExprKind::Reference(root, steps) => found.extend(named(module, root, steps)),
            // A template can read further files.
            ExprKind::Call { name, .. } if name.starts_with("template") => {
                found.push(Reference::File(FilePattern::any()));
            }
            ExprKind::Call { name, args, .. } if reads_file(name) => {
                found.extend(args.first().map(FilePattern::of).map(Reference::File));
            }
            _ => {}
        }

        open.extend(expr.children());
    }

    found
}

/// In the body of a resource, provider, output or module call, whose meta-arguments count where they read a value.
pub fn in_block(module: &Module, body: &Body) -> Vec<Reference> {
    let mut found = Vec::new();

    for attribute in &body.attributes {
        if !NOT_REFERRING.contains(&&*attribute.name) {
            found.extend(in_expr(module, &attribute.value));
        }
    }

    for block in &body.blocks {
        found.extend(match &*block.kind {
            "lifecycle" => in_block(module, &block.body),
            _ => in_nested(module, &block.body),
        });
    }

    found
}

/// The same, without `depends_on` and the conditions.
pub fn for_values(module: &Module, body: &Body) -> Vec<Reference> {
    let mut body = body.clone();
    body.attributes
        .retain(|attribute| &*attribute.name != "depends_on");
    body.blocks
        .retain(|block| !matches!(&*block.kind, "lifecycle" | "precondition"));

    in_block(module, &body)
}

fn in_nested(module: &Module, body: &Body) -> Vec<Reference> {
    let own = body
        .attributes
        .iter()
        .flat_map(|attribute| in_expr(module, &attribute.value));

    let nested = body
        .blocks
        .iter()
        .flat_map(|block| in_nested(module, &block.body));

    own.chain(nested).collect()
}

/// The name need not be declared. A loop's variable, for one, looks like a resource's type.
fn named(module: &Module, root: &Str, steps: &[Traverse]) -> Option<Reference> {
    let name_at = |position: usize| constant_step(steps.get(position)?)?.name().cloned();
    let first = name_at(0)?;

    let symbol = match &**root {
        "var" => Symbol::Variable(first),
        "local" => Symbol::Local(first),
        "module" => match output_named(module, &first, &steps[1..]) {
            Some(output) => {
                return Some(Reference::Output {
                    call: first,
                    output,
                });
            }
            None => Symbol::Call(first),
        },
        "data" | "ephemeral" | "resource" => Symbol::Resource(ResourceName {
            mode: mode_of(root),
            type_name: first,
            name: name_at(1)?,
        }),
        _ => Symbol::Resource(ResourceName {
            mode: Mode::Managed,
            type_name: root.clone(),
            name: first,
        }),
    };

    Some(Reference::Own(symbol))
}

/// A reference that names an output depends on no other, so two modules can feed each other.
fn output_named(module: &Module, call: &Str, steps: &[Traverse]) -> Option<Str> {
    let call = module.calls.get(call)?;
    let has = |argument: &str| call.block.body.attribute(argument).is_some();
    let constant: Vec<Step> = steps.iter().take(2).map_while(constant_step).collect();

    let output = match constant.as_slice() {
        [Step::Index(_), Step::Attr(output)] if has("count") => output,
        [Step::Key(_), Step::Attr(output)] if has("for_each") => output,
        [Step::Attr(output), ..] if !has("count") && !has("for_each") => output,
        _ => return None,
    };

    let is_declared = call.module.as_ref().ok()?.outputs.contains_key(output);
    is_declared.then(|| output.clone())
}
