//! Templates in files and in strings.

use super::encodings::utf8;
use super::files;
use super::signature::Param::{Any, Text};
use super::signature::{Call, Function, function};
use crate::config::lang::{EvalError, Evaluated, Names, Val};
use crate::config::syntax::{Source, Span, Traverse, is_name, parse_template};
use crate::model::Entries;

pub const FUNCTIONS: &[Function] = &[
    function("templatefile", &[Text, Any], templatefile).sees_unknowns(),
    function("templatestring", &[Text, Any], templatestring).sees_unknowns(),
];

const NOT_GIVEN: &str = "the template uses a variable that it was not given";

struct Variables<'a>(&'a Entries<Val>);

impl Names for Variables<'_> {
    fn resolve(&self, root: &str, _: &[Traverse], _: &Span) -> Evaluated<(Val, usize)> {
        let val = self.0.get(root).ok_or(NOT_GIVEN)?;
        Ok((val.clone(), 0))
    }
}

/// A template that is one interpolation can give any value. Only OpenTofu lets a null out.
fn templatefile(call: &Call) -> Evaluated<Val> {
    let result = render(call, &utf8(files::read(call)?)?)?;
    if result.is_null() && !call.eval.host.tofu {
        Err("the template gives null".into())
    } else {
        Ok(result)
    }
}

/// Terraform insists on a string here, and OpenTofu does not.
fn templatestring(call: &Call) -> Evaluated<Val> {
    let result = render(call, call.text(0))?;
    if call.eval.host.tofu || result.is_unknown() {
        Ok(result)
    } else {
        result.to_text().map(Val::string)
    }
}

/// A template's text is a value, and may be a secret. So no span leads into it, and no message holds a name from it.
fn render(call: &Call, text: &str) -> Evaluated<Val> {
    let variables = call.entries(1)?;
    if !variables.keys().all(|name| is_name(name)) {
        return Err("the name of a variable is not an identifier".into());
    }

    let template = parse_template(&Source::new("template", text, false)).map_err(|error| {
        let line = error.span.location().line;
        EvalError::refusal(format!("the template does not parse, at line {line}"))
    })?;

    let hidden = call.args[0].sensitive;
    let result = match template.free_name(&|name| !variables.contains_key(name)) {
        Some(span) => Err(EvalError::from(NOT_GIVEN).at(span)),
        None => call.eval.in_template(&template, &Variables(variables)),
    };

    match result {
        Ok(val) if hidden && val.first_unknown().is_some() => {
            Ok(Val::unknown("a sensitive template has no known result"))
        }
        Ok(val) => Ok(val),
        Err(error) => {
            let line = error.span.map_or(1, |span| span.location().line);
            let detail = if hidden {
                "the template fails"
            } else {
                &error.message
            };

            Err(EvalError {
                message: format!("line {line}: {detail}"),
                span: None,
                catchable: error.catchable,
            })
        }
    }
}
