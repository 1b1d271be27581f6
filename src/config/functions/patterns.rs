//! Regular expressions, and `replace`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use regex::{Captures, Regex};

use super::re2;
use super::signature::Param::Text;
use super::signature::{Call, Function, append, function, string};
use crate::config::lang::{EvalError, Evaluated, Kind, MAX_ELEMENTS, MAX_TEXT, Type, Val, limit};

const MAX_CACHED: usize = 256;

pub const FUNCTIONS: &[Function] = &[
    function("regex", &[Text, Text], regex),
    function("regexall", &[Text, Text], regexall),
    function("replace", &[Text, Text, Text], replace),
];

thread_local! {
    /// Compiling takes far longer than matching, and a pattern is used again for every instance.
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

fn compile(pattern: &str) -> Evaluated<Rc<Regex>> {
    if let Some(found) = COMPILED.with_borrow(|compiled| compiled.get(pattern).cloned()) {
        return Ok(found);
    }

    let regex = Rc::new(Regex::new(&re2::translate(pattern)?).map_err(|error| {
        // Go takes a name twice, deeper nesting, and a repeat after flags.
        let ours = |text: &str| {
            text.contains("duplicate")
                || text.contains("exceed")
                || (text.contains("missing") && pattern.contains("(?"))
        };

        match error {
            regex::Error::Syntax(text) if !ours(&text) => re2::INVALID.into(),
            _ => EvalError::refusal(
                "tfsettle cannot compile this pattern, which Terraform may accept",
            ),
        }
    })?);

    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() == MAX_CACHED {
            compiled.clear();
        }

        compiled.insert(pattern.to_owned(), regex.clone());
    });

    Ok(regex)
}

/// What one match gives: the text, a tuple of the groups, or an object of the named groups.
fn match_type(regex: &Regex) -> Evaluated<Type> {
    let names: Vec<&str> = regex
        .capture_names()
        .flatten()
        .map(re2::group_name)
        .collect();

    match (regex.captures_len() - 1, names.len()) {
        (0, _) => Ok(Type::String),
        (groups, 0) => Ok(Type::Tuple(vec![Type::String; groups].into())),
        (groups, named) if groups == named => Ok(Type::Object(Arc::new(
            names
                .into_iter()
                .map(|name| (name.into(), Type::String))
                .collect(),
        ))),
        _ => Err("the pattern mixes named and unnamed groups".into()),
    }
}

fn match_value(regex: &Regex, ty: &Type, found: &Captures) -> Val {
    let groups = found.iter().skip(1);
    let groups = groups.map(|group| {
        group.map_or_else(
            || Kind::Null(Type::String).into(),
            |g| Val::string(g.as_str()),
        )
    });

    match ty {
        Type::Tuple(_) => Val::tuple(groups),
        Type::Object(_) => Val::object(
            regex
                .capture_names()
                .flatten()
                .map(|n| re2::group_name(n).into())
                .zip(groups),
        ),
        _ => Val::string(&found[0]),
    }
}

fn regex(call: &Call) -> Evaluated<Val> {
    let regex = compile(call.text(0))?;
    let found = regex
        .captures(call.text(1))
        .ok_or("the pattern does not match the string")?;

    Ok(match_value(&regex, &match_type(&regex)?, &found))
}

fn regexall(call: &Call) -> Evaluated<Val> {
    let regex = compile(call.text(0))?;
    let ty = match_type(&regex)?;
    let mut items = Vec::new();
    for found in regex.captures_iter(call.text(1)) {
        items.push(match_value(&regex, &ty, &found));
        limit(
            items.len() * (found.len() - 1).max(1),
            MAX_ELEMENTS,
            "elements",
        )?;
    }

    Ok(Val::list(ty, items))
}

fn replace(call: &Call) -> Evaluated<Val> {
    let text = call.text(0);
    let wanted = call.text(1);
    let replacement = call.text(2);
    let Some(pattern) = wanted
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    else {
        limit(
            text.matches(wanted)
                .count()
                .saturating_mul(replacement.len()),
            MAX_TEXT,
            "bytes",
        )?;

        return string(text.replace(wanted, replacement));
    };

    let mut out = String::new();
    let mut done = 0;
    for found in compile(pattern)?.captures_iter(text) {
        let whole = found.get_match();
        out.push_str(&text[done..whole.start()]);
        expand(replacement, &found, &mut out)?;
        done = whole.end();
    }

    string(out + &text[done..])
}

/// Go's rules for `$1`, `$name` and `${name}`: a group that is not there is empty, and any other `$` is itself.
fn expand(mut rest: &str, found: &Captures, out: &mut String) -> Evaluated<()> {
    while let Some((before, after)) = rest.split_once('$') {
        append(out, before)?;
        let inside = after.strip_prefix('{');
        let start = inside.unwrap_or(after);
        let (name, tail) = start.split_at(
            start
                .find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(start.len()),
        );

        match if inside.is_some() {
            tail.strip_prefix('}')
        } else {
            Some(tail)
        }
        .filter(|_| !name.is_empty())
        {
            Some(tail) => {
                let number = name
                    .parse()
                    .ok()
                    .filter(|_| name == "0" || !name.starts_with('0'));

                let group = number.map_or_else(
                    || found.name(&re2::group_alias(name)),
                    |number| found.get(number),
                );

                append(out, group.map_or("", |group| group.as_str()))?;
                rest = tail;
            }
            None => {
                out.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }

    append(out, rest)
}
