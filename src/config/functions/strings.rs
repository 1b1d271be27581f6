//! Strings.

use unicode_segmentation::UnicodeSegmentation;

use super::signature::Param::{Num, Text, Texts};
use super::signature::{Call, Function, append, function, string, string_list};
use crate::config::lang::{Evaluated, MAX_ELEMENTS, MAX_TEXT, Val, limit};

pub const FUNCTIONS: &[Function] = &[
    function("chomp", &[Text], |call| {
        string(call.text(0).trim_end_matches(['\r', '\n']))
    }),
    function("endswith", &[Text, Text], |call| {
        Ok(call.text(0).ends_with(call.text(1)).into())
    }),
    function("indent", &[Num, Text], indent),
    function("join", &[Text, Texts], join).variadic(Texts),
    function("lower", &[Text], |call| {
        string(call.text(0).chars().map(lower).collect::<String>())
    }),
    function("split", &[Text, Text], split),
    function("startswith", &[Text, Text], |call| {
        Ok(call.text(0).starts_with(call.text(1)).into())
    }),
    function("strcontains", &[Text, Text], |call| {
        Ok(call.text(0).contains(call.text(1)).into())
    }),
    function("strrev", &[Text], |call| {
        string(call.text(0).graphemes(true).rev().collect::<String>())
    }),
    function("substr", &[Text, Num, Num], substr),
    function("title", &[Text], title),
    function("trim", &[Text, Text], |call| {
        string(call.text(0).trim_matches(|c| call.text(1).contains(c)))
    }),
    function("trimprefix", &[Text, Text], |call| {
        trim_with(call, |text, part| text.strip_prefix(part))
    }),
    function("trimspace", &[Text], |call| string(call.text(0).trim())),
    function("trimsuffix", &[Text, Text], |call| {
        trim_with(call, |text, part| text.strip_suffix(part))
    }),
    function("upper", &[Text], |call| {
        string(call.text(0).chars().map(upper).collect::<String>())
    }),
];

/// Go changes case one character for one, so `ß` stays where Rust would write `SS`.
fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if c.to_uppercase().len() > 1 => c,
        _ => c.to_uppercase().next().unwrap_or(c),
    }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn title(call: &Call) -> Evaluated<Val> {
    let mut titled = String::new();
    let mut starts_word = true;
    for c in call.text(0).chars() {
        titled.push(if starts_word { title_case(c) } else { c });
        starts_word = c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_');
    }

    string(titled)
}

/// Digraphs have a title form of their own, and Georgian has none.
fn title_case(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => c,
        _ => upper(c),
    }
}

fn indent(call: &Call) -> Evaluated<Val> {
    let width = call.count(0)?;
    let text = call.text(1);
    let line_breaks = text.matches('\n').count().max(1);
    limit(width.saturating_mul(line_breaks), MAX_TEXT, "bytes")?;

    string(text.replace('\n', &format!("\n{}", " ".repeat(width))))
}

fn join(call: &Call) -> Evaluated<Val> {
    let mut out = String::new();
    for (index, item) in call.args[1..].iter().flat_map(Val::children).enumerate() {
        append(&mut out, if index == 0 { "" } else { call.text(0) })?;
        append(&mut out, &item.to_text()?)?;
    }

    string(out)
}

fn split(call: &Call) -> Evaluated<Val> {
    let separator = call.text(0);
    let text = call.text(1);
    let parts = text
        .split(separator)
        .filter(|part| !(separator.is_empty() && part.is_empty()));

    let count = parts.clone().take(MAX_ELEMENTS + 1).count();
    limit(count, MAX_ELEMENTS, "elements")?;

    Ok(string_list(parts))
}

fn substr(call: &Call) -> Evaluated<Val> {
    let text = call.text(0);
    let offset = call.int(1)?;
    let length = call.int(2)?;
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    let start = if offset < 0 {
        text.graphemes(true).count().saturating_sub(distance)
    } else {
        distance
    };

    // Counting from the end, Terraform reads a length of zero as all the rest.
    let length = usize::try_from(length)
        .ok()
        .filter(|length| *length > 0 || offset >= 0)
        .unwrap_or(usize::MAX);

    let part: String = text.graphemes(true).skip(start).take(length).collect();
    string(part)
}

fn trim_with(call: &Call, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>) -> Evaluated<Val> {
    string(strip(call.text(0), call.text(1)).unwrap_or(call.text(0)))
}
