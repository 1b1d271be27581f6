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

/// The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    is_null: bool,
    holds_unknown: bool,
    /// Empty for what is sorted by value.
    hash_text: String,
}

impl SortKey {
    fn of(item: &Val) -> Self {
        let mut text = String::new();
        if item.items().is_some() || item.entries().is_some() {
            hash_text(item, &mut text);
        }

        Self {
            is_null: item.is_null(),
            holds_unknown: item.first_unknown().is_some(),
            hash_text: text,
        }
    }
}

/// Known elements come first, then those that hold an unknown, then null. No known element is left twice.
pub(super) fn arranged(items: impl IntoIterator<Item = Val>) -> Vec<Val> {
    let mut keyed: Vec<_> = items
        .into_iter()
        .map(|item| (SortKey::of(&item), item))
        .collect();

    keyed.sort_by(|(a_key, a), (b_key, b)| a_key.cmp(b_key).then_with(|| a.set_order(b)));
    keyed.dedup_by(|(a_key, a), (_, b)| !a_key.holds_unknown && a.set_order(b).is_eq());
    keyed.into_iter().map(|(_, item)| item).collect()
}

fn hash_text(val: &Val, out: &mut String) {
    let (open, close) = match &val.kind {
        Kind::Unknown(_) => return out.push('?'),
        Kind::Null(_) => return out.push('~'),
        Kind::Bool(flag) => return out.push(if *flag { 'T' } else { 'F' }),
        Kind::String(text) => return quote(text, out),
        Kind::Number(number) => {
            if number.is_sign_negative() {
                out.push('-');
            }
            return out.push_str(&arithmetic::general(number, Some(10)));
        }
        Kind::List(..) | Kind::Set(..) => ('[', ']'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
        Kind::Map(..) => ('{', '}'),
    };

    let mut map_keys = match &val.kind {
        Kind::Map(_, entries) => Some(entries.keys()),
        _ => None,
    };

    out.push(open);
    for child in val.children() {
        if let Some(key) = map_keys.as_mut().and_then(Iterator::next) {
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
