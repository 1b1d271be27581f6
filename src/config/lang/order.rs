//! The order of a set's elements.
//!
//! Terraform sorts strings, numbers and bools by value. Anything else it sorts by a text that it makes for hashing, in
//! which `10` comes before `9` and `"a b"` before `"a"`. That order shows in every loop over a set of objects.

use std::sync::LazyLock;

use regex::Regex;

use super::{Kind, Val, arithmetic};

/// What Go's `%q` leaves as it is.
static PRINTABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\pL\pM\pN\pP\pS]").expect("a valid pattern"));

/// Known elements come first, then those that hold an unknown, then null. No known element is left twice.
pub(super) fn arranged(items: impl IntoIterator<Item = Val>) -> Vec<Val> {
    let keyed = |item: Val| {
        let mut text = String::new();
        if item.items().is_some() || item.entries().is_some() {
            hash_text(&item, &mut text);
        }

        ((item.is_null(), item.first_unknown().is_some(), text), item)
    };

    let mut items: Vec<_> = items.into_iter().map(keyed).collect();
    items.sort_by(|(a_key, a), (b_key, b)| a_key.cmp(b_key).then_with(|| a.set_order(b)));
    items.dedup_by(|((_, unknown, _), a), (_, b)| !*unknown && a.set_order(b).is_eq());
    items.into_iter().map(|(_, item)| item).collect()
}

fn hash_text(val: &Val, out: &mut String) {
    let (open, close) = match &val.kind {
        Kind::Unknown(_) => return out.push('?'),
        Kind::Null(_) => return out.push('~'),
        Kind::Bool(flag) => return out.push(if *flag { 'T' } else { 'F' }),
        Kind::String(text) => return quote(text, out),
        Kind::Number(number) => {
            out.extend(number.is_sign_negative().then_some('-'));
            return out.push_str(&arithmetic::general(number, Some(10)));
        }
        Kind::List(..) | Kind::Set(..) => ('[', ']'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
        Kind::Map(..) => ('{', '}'),
    };

    let mut keys = val
        .entries()
        .filter(|_| open == '{')
        .into_iter()
        .flat_map(|entries| entries.keys());

    out.push(open);
    for child in val.children() {
        if let Some(key) = keys.next() {
            quote(key, out);
            out.push(':');
        }

        hash_text(child, out);
        out.push(';');
    }

    out.push(close);
}

fn quote(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
            _ if c.is_ascii() => out.push_str(&format!("\\x{:02x}", u32::from(c))),
            _ if PRINTABLE.is_match(c.encode_utf8(&mut [0; 4])) => out.push(c),
            '\0'..='\u{ffff}' => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push_str(&format!("\\U{:08x}", u32::from(c))),
        }
    }

    out.push('"');
}
