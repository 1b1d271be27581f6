//! Lists, tuples, maps and objects.

use std::collections::BTreeMap;

use unicode_segmentation::UnicodeSegmentation;

use super::signature::Param::{Any, Bools, List, Nullable, Num, Spare, Text, Texts, TextsByKey};
use super::signature::{Call, Function, function, string_list};
use crate::config::lang::{
    Evaluated, Kind, MAX_ELEMENTS, Type, Val, convert, convert_all, equality, limit, unify_values,
};
use crate::model::Str;

pub const FUNCTIONS: &[Function] = &[
    function("alltrue", &[Bools], |call| decide(call, false)).sees_unknowns(),
    function("anytrue", &[Bools], |call| decide(call, true)).sees_unknowns(),
    function("chunklist", &[List, Num], chunklist).shallow(),
    function("coalesce", &[Spare], coalesce)
        .variadic(Spare)
        .sees_unknowns(),
    function("coalescelist", &[Spare], coalescelist)
        .variadic(Spare)
        .sees_unknowns(),
    function("compact", &[Texts], compact),
    function("concat", &[Any], concat).variadic(Any).shallow(),
    function("contains", &[Any, Any], contains).sees_unknowns(),
    function("distinct", &[List], distinct),
    function("element", &[Any, Num], element).shallow(),
    function("flatten", &[Any], flatten).shallow(),
    function("index", &[Any, Any], index).sees_unknowns(),
    function("keys", &[Any], keys).shallow(),
    function("length", &[Any], length).shallow(),
    function("lookup", &[Any, Text], lookup)
        .optional(Spare, 1)
        .sees_marks(),
    function("matchkeys", &[List, List, List], matchkeys),
    function("merge", &[], merge).variadic(Nullable).shallow(),
    function("one", &[Any], one).sees_unknowns(),
    function("reverse", &[Any], reverse).shallow(),
    function("slice", &[Any, Num, Num], slice).shallow(),
    function("sort", &[Texts], sort),
    function("transpose", &[TextsByKey], transpose),
    function("values", &[Any], values).shallow(),
    function("zipmap", &[Texts, Any], zipmap).shallow(),
];

/// A list if `model` is a typed collection, and otherwise a tuple.
fn sequence_like(model: &Val, items: impl IntoIterator<Item = Val>) -> Val {
    match &model.kind {
        Kind::List(element, _) | Kind::Set(element, _) | Kind::Map(element, _) => {
            Val::list(element.clone(), items)
        }
        _ => Val {
            untyped: model.untyped,
            ..Val::tuple(items)
        },
    }
}

/// One element that is `decider` settles the result, whatever the unknown ones are. Null counts as false.
fn decide(call: &Call, decider: bool) -> Evaluated<Val> {
    let items = call.items(0)?;
    let decides =
        |item: &Val| !item.is_unknown() && matches!(item.kind, Kind::Bool(true)) == decider;
    if items.iter().any(decides) {
        return Ok(decider.into());
    }

    Ok(Val::unknown_among(items).unwrap_or_else(|| (!decider).into()))
}

fn chunklist(call: &Call) -> Evaluated<Val> {
    let list = &call.args[0];
    let items = call.items(0)?;
    let size = call.count(1)?;
    let chunks = items.chunks(if size == 0 { usize::MAX } else { size });
    let chunks = chunks.map(|chunk| sequence_like(list, chunk.iter().cloned()));
    Ok(Val::list(list.ty(), chunks))
}

fn coalesce(call: &Call) -> Evaluated<Val> {
    let common = unify_values(call.args).ok_or("all arguments must have the same type")?;
    for arg in call.args.iter().filter(|arg| !arg.is_null()) {
        let arg = convert(arg, &common)?;
        let is_empty = matches!(&arg.kind, Kind::String(text) if text.is_empty());
        if common != Type::String || !is_empty {
            return Ok(arg);
        }
    }

    Err("every argument is null or an empty string".into())
}

fn coalescelist(call: &Call) -> Evaluated<Val> {
    for (index, arg) in call.args.iter().enumerate() {
        let is_null_list = matches!(arg.kind, Kind::Null(Type::List(_) | Type::Tuple(_)));
        if !arg.is_unknown() && !is_null_list {
            call.sequence(index)?;
        }
    }

    let found = call
        .args
        .iter()
        .find(|arg| arg.is_unknown() || arg.children().next().is_some());

    Ok(found.ok_or("every argument is null or empty")?.clone())
}

fn compact(call: &Call) -> Evaluated<Val> {
    let filled = call
        .items(0)?
        .iter()
        .filter(|item| matches!(&item.kind, Kind::String(text) if !text.is_empty()));

    Ok(Val::list(Type::String, filled.cloned()))
}

fn concat(call: &Call) -> Evaluated<Val> {
    let mut length = 0;
    for index in 0..call.args.len() {
        length += call.sequence(index)?.len();
    }
    limit(length, MAX_ELEMENTS, "elements")?;

    let items = call.args.iter().flat_map(Val::children);
    let is_list = |arg: &Val| matches!(arg.kind, Kind::List(..));
    if call.args.iter().all(is_list)
        && let Some(Type::List(element)) = unify_values(call.args)
    {
        let converted = convert_all(items, &element)?;
        return Ok(Val::list((*element).clone(), converted));
    }

    Ok(Val {
        untyped: call.args.iter().all(|arg| arg.untyped || is_list(arg)),
        ..Val::tuple(items.cloned())
    })
}

fn contains(call: &Call) -> Evaluated<Val> {
    let mut open = Vec::new();
    for item in call.items(0)? {
        match equality(item, &call.args[1]) {
            Ok(true) => return Ok(true.into()),
            Ok(false) => {}
            Err(unknown) => open.push(unknown),
        }
    }

    Ok(Val::unknown_among(&open).unwrap_or_else(|| false.into()))
}

fn distinct(call: &Call) -> Evaluated<Val> {
    let items = call.items(0)?;
    let mut firsts: Vec<usize> = (0..items.len()).collect();
    firsts.sort_by(|a, b| items[*a].set_order(&items[*b]));
    firsts.dedup_by(|a, b| items[*a].set_order(&items[*b]).is_eq());
    firsts.sort_unstable();

    let kept = firsts.into_iter().map(|index| items[index].clone());
    Ok(sequence_like(&call.args[0], kept))
}

fn element(call: &Call) -> Evaluated<Val> {
    let items = call.sequence(0)?;
    let index = call
        .int(1)?
        .checked_rem_euclid(items.len() as i64)
        .ok_or("the list is empty")?;

    Ok(items[index as usize].clone())
}

fn flatten(call: &Call) -> Evaluated<Val> {
    call.items(0)?;
    let list = &call.args[0];
    let mut flattened = Flattened::default();
    flattened.add(list)?;

    // An unknown element could be a list of any length, unless the types rule that out.
    let mut innermost = &list.ty();
    while let Type::List(element) = innermost {
        innermost = element;
    }
    if let Some(unknown) = Val::unknown_among(&flattened.items)
        && !innermost.is_primitive()
    {
        return Ok(unknown.marked(list.holds_sensitive()));
    }

    Ok(Val::tuple(flattened.items).marked(flattened.sensitive))
}

#[derive(Default)]
struct Flattened {
    items: Vec<Val>,
    /// One of the lists that were taken apart was sensitive.
    sensitive: bool,
}

impl Flattened {
    fn add(&mut self, val: &Val) -> Evaluated<()> {
        let Some(items) = val.items() else {
            self.items.push(val.clone());
            return limit(self.items.len(), MAX_ELEMENTS, "elements");
        };

        self.sensitive |= val.sensitive;
        self.items.extend(val.unsettled_set());
        items.iter().try_for_each(|item| self.add(item))
    }
}

fn index(call: &Call) -> Evaluated<Val> {
    for (position, item) in call.sequence(0)?.iter().enumerate() {
        match equality(item, &call.args[1]) {
            Ok(true) => return Ok(position.into()),
            Ok(false) => {}
            Err(unknown) => return Ok(unknown),
        }
    }

    Err("the list has no such element".into())
}

fn keys(call: &Call) -> Evaluated<Val> {
    let names = call.entries(0)?.keys().cloned();
    Ok(match call.args[0].kind {
        Kind::Map(..) => string_list(names),
        _ => sequence_like(&call.args[0], names.map(Val::string)),
    })
}

fn length(call: &Call) -> Evaluated<Val> {
    let val = &call.args[0];
    match (&val.kind, val.items(), val.entries()) {
        (Kind::String(text), ..) => Ok(text.graphemes(true).count().into()),
        (_, Some(items), _) => Ok(val.unsettled_set().unwrap_or_else(|| items.len().into())),
        (_, _, Some(entries)) => Ok(entries.len().into()),
        _ => Err(call.mismatch(0, "a string or a collection").into()),
    }
}

fn lookup(call: &Call) -> Evaluated<Val> {
    let default = match (call.args.get(2), &call.args[0].kind) {
        (Some(default), Kind::Map(element, _)) => Some(convert(default, element)?),
        (default, _) => default.cloned(),
    };

    let found = call.entries(0)?.get(call.text(1)).cloned().or(default);
    let found = found.ok_or("the map has no element with this key")?;
    Ok(found.marked(call.args[0].sensitive || call.args[1].sensitive))
}

fn matchkeys(call: &Call) -> Evaluated<Val> {
    let common = unify_values(&call.args[1..])
        .ok_or("the keys and the search set must have the same type")?;
    let keys = convert(&call.args[1], &common)?;
    let wanted = convert(&call.args[2], &common)?;
    if call.items(0)?.len() != call.items(1)?.len() {
        return Err("there must be as many keys as values".into());
    }

    let mut wanted: Vec<&Val> = wanted.children().collect();
    wanted.sort_by(|a, b| a.set_order(b));

    let mut matching = Vec::new();
    for (value, key) in call.items(0)?.iter().zip(keys.children()) {
        if wanted
            .binary_search_by(|other| other.set_order(key))
            .is_ok()
        {
            matching.push(value.clone());
        }
    }

    Ok(sequence_like(&call.args[0], matching))
}

fn merge(call: &Call) -> Evaluated<Val> {
    let mut merged = BTreeMap::new();
    let mut unchecked = false;
    for (index, arg) in call.args.iter().enumerate() {
        // Terraform stops checking types at an untyped null, and then passes over whatever has nothing to merge.
        unchecked |= matches!(arg.kind, Kind::Null(Type::Any));
        let is_empty = arg.is_null() || arg.items().is_some_and(<[Val]>::is_empty);
        let is_null_map = matches!(arg.kind, Kind::Null(Type::Map(_) | Type::Object(_)));
        if is_null_map || (unchecked && is_empty) {
            continue;
        }

        for (key, value) in call.entries(index)? {
            merged.insert(key.clone(), value.clone());
        }
    }
    limit(merged.len(), MAX_ELEMENTS, "elements")?;

    if let Some(element) = call.args.first().and_then(map_element_type)
        && call
            .args
            .iter()
            .all(|arg| map_element_type(arg) == Some(element))
    {
        return Ok(Val::map(element.clone(), merged));
    }

    Ok(Val {
        untyped: call.args.iter().any(|arg| arg.untyped),
        ..Val::object(merged)
    })
}

fn map_element_type(val: &Val) -> Option<&Type> {
    match &val.kind {
        Kind::Map(element, _) => Some(element),
        Kind::Null(Type::Map(element)) => Some(element),
        _ => None,
    }
}

fn one(call: &Call) -> Evaluated<Val> {
    match (call.items(0)?, &call.args[0].kind) {
        ([], Kind::List(element, _) | Kind::Set(element, _)) => {
            Ok(Kind::Null(element.clone()).into())
        }
        ([], _) => Ok(Val::null()),
        ([only], _) => Ok(only.clone()),
        _ => call.args[0]
            .unsettled_set()
            .ok_or_else(|| "the collection has more than one element".into()),
    }
}

fn reverse(call: &Call) -> Evaluated<Val> {
    let reversed = call.items(0)?.iter().rev().cloned();
    Ok(call.args[0]
        .unsettled_set()
        .unwrap_or_else(|| sequence_like(&call.args[0], reversed)))
}

fn slice(call: &Call) -> Evaluated<Val> {
    let items = call.sequence(0)?;
    let start = call.count(1)?;
    let end = call.count(2)?;

    let part = items
        .get(start..end)
        .ok_or("the indexes are out of order or beyond the list")?;
    Ok(sequence_like(&call.args[0], part.iter().cloned()))
}

fn sort(call: &Call) -> Evaluated<Val> {
    let mut items = call.items(0)?.to_vec();
    if items.iter().any(Val::is_null) {
        return Err("a null cannot be sorted".into());
    }

    items.sort_by(Val::set_order);
    Ok(Val::list(Type::String, items))
}

fn transpose(call: &Call) -> Evaluated<Val> {
    let mut groups = BTreeMap::<Str, Vec<Str>>::new();
    for (key, list) in call.entries(0)? {
        for item in list.items().ok_or("a list must not be null")? {
            groups.entry(item.to_text()?).or_default().push(key.clone());
        }
    }

    let lists = groups
        .into_iter()
        .map(|(name, keys)| (name, string_list(keys)));
    Ok(Val::map(Type::list(Type::String), lists))
}

fn values(call: &Call) -> Evaluated<Val> {
    let values = call.entries(0)?.values().cloned();
    Ok(sequence_like(&call.args[0], values))
}

fn zipmap(call: &Call) -> Evaluated<Val> {
    let keys = call.items(0)?;
    let values = call.sequence(1)?;
    if keys.len() != values.len() {
        return Err("there must be as many keys as values".into());
    }

    if let Some(unknown) = Val::unknown_among(keys) {
        return Ok(unknown.marked(call.args.iter().any(Val::holds_sensitive)));
    }

    let names = keys
        .iter()
        .map(Val::to_text)
        .collect::<Evaluated<Vec<_>>>()?;

    let entries = names.into_iter().zip(values.iter().cloned());
    let zipped = match &call.args[1].kind {
        Kind::List(element, _) => Val::map(element.clone(), entries),
        _ => Val {
            untyped: call.args[1].untyped,
            ..Val::object(entries)
        },
    };

    Ok(zipped.marked(call.args[0].holds_sensitive()))
}
