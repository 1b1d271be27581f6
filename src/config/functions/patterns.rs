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
use crate::model::Str;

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

    let translated = re2::translate(pattern)?;
    let regex = Regex::new(&translated).map_err(|error| compile_error(error, pattern))?;
    let regex = Rc::new(regex);

    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() == MAX_CACHED {
            compiled.clear();
        }

        compiled.insert(pattern.to_owned(), regex.clone());
    });

    Ok(regex)
}

fn compile_error(error: regex::Error, pattern: &str) -> EvalError {
    // Go takes a name twice, deeper nesting, and a repeat after flags.
    let go_may_accept = |text: &str| {
        text.contains("duplicate")
            || text.contains("exceed")
            || (text.contains("missing") && pattern.contains("(?"))
    };

    match error {
        regex::Error::Syntax(text) if !go_may_accept(&text) => re2::INVALID.into(),
        _ => EvalError::refusal("tfsettle cannot compile this pattern, which Terraform may accept"),
    }
}

fn group_names(regex: &Regex) -> impl Iterator<Item = Str> {
    let aliases = regex.capture_names().flatten();
    aliases.map(|alias| re2::group_name(alias).into())
}

/// What one match gives: the text, a tuple of the groups, or an object of the named groups.
fn match_type(regex: &Regex) -> Evaluated<Type> {
    let groups = regex.captures_len() - 1;
    let named = group_names(regex).count();

    if groups == 0 {
        Ok(Type::String)
    } else if named == 0 {
        Ok(Type::Tuple(vec![Type::String; groups].into()))
    } else if named == groups {
        let attributes = group_names(regex).map(|name| (name, Type::String));
        Ok(Type::Object(Arc::new(attributes.collect())))
    } else {
        Err("the pattern mixes named and unnamed groups".into())
    }
}

fn match_value(regex: &Regex, ty: &Type, found: &Captures) -> Val {
    let groups = found.iter().skip(1).map(|group| match group {
        Some(group) => Val::string(group.as_str()),
        None => Kind::Null(Type::String).into(),
    });

    match ty {
        Type::Tuple(_) => Val::tuple(groups),
        Type::Object(_) => Val::object(group_names(regex).zip(groups)),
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
        let per_match = (found.len() - 1).max(1);
        limit(items.len() * per_match, MAX_ELEMENTS, "elements")?;
    }

    Ok(Val::list(ty, items))
}

fn replace(call: &Call) -> Evaluated<Val> {
    let text = call.text(0);
    let wanted = call.text(1);
    let replacement = call.text(2);

    if let Some(rest) = wanted.strip_prefix('/')
        && let Some(pattern) = rest.strip_suffix('/')
    {
        return replace_matches(text, pattern, replacement);
    }

    let count = text.matches(wanted).count();
    limit(count.saturating_mul(replacement.len()), MAX_TEXT, "bytes")?;
    string(text.replace(wanted, replacement))
}

fn replace_matches(text: &str, pattern: &str, replacement: &str) -> Evaluated<Val> {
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
        if let Some((name, tail)) = split_group_name(after) {
            append(out, group_text(found, name))?;
            rest = tail;
        } else {
            out.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }

    append(out, rest)
}

/// The `name` or `{name}` that `text` starts with, and what follows it.
fn split_group_name(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let length = text
        .find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(text.len());
    if length == 0 {
        return None;
    }

    let (name, tail) = text.split_at(length);
    match braced {
        Some(_) => Some((name, tail.strip_prefix('}')?)),
        None => Some((name, tail)),
    }
}

fn group_text<'a>(found: &Captures<'a>, name: &str) -> &'a str {
    let has_leading_zero = name != "0" && name.starts_with('0');
    let group = match name.parse() {
        Ok(number) if !has_leading_zero => found.get(number),
        _ => found.name(&re2::group_alias(name)),
    };

    group.map_or("", |group| group.as_str())
}
