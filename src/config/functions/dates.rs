//! Dates and times.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, FixedOffset, SecondsFormat, TimeDelta};
use regex::{Captures, Regex};

use super::signature::Param::Text;
use super::signature::{Call, Function, function, string};
use crate::config::lang::{EvalError, Evaluated, Val};
use crate::model::{Number, Unknown};

pub const FUNCTIONS: &[Function] = &[
    function("formatdate", &[Text, Text], formatdate),
    function("plantimestamp", &[], |_| {
        Ok(Unknown::Unstable("plantimestamp", String::new()).into())
    }),
    function("timeadd", &[Text, Text], timeadd),
    function("timecmp", &[Text, Text], timecmp),
    function("timestamp", &[], |_| {
        Ok(Unknown::Unstable("timestamp", String::new()).into())
    }),
];

/// The crate also takes lower case, a space for the `T`, and leap seconds.
static STRICT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^[-\d]{10}T\d\d:\d\d:[0-5][-+:.\dZ]+$").expect("a valid pattern")
});
static DURATION_PART: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([0-9]*)(?:\.([0-9]*))?([^0-9.]+)").expect("a valid pattern"));
/// A quoted literal, or a run of other characters than letters.
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:''|'((?:[^']|'')*)'|[^'a-zA-Z]+)").expect("a valid pattern"));

pub fn parse(text: &str) -> Evaluated<DateTime<FixedOffset>> {
    let time = DateTime::parse_from_rfc3339(text)
        .ok()
        .filter(|_| STRICT.is_match(text));

    time.ok_or_else(|| "the string is not an RFC 3339 timestamp".into())
}

pub fn rfc3339(time: &DateTime<FixedOffset>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn timecmp(call: &Call) -> Evaluated<Val> {
    let first = parse(call.text(0))?;
    let second = parse(call.text(1))?;
    Ok(Number::from(first.cmp(&second) as i64).into())
}

fn timeadd(call: &Call) -> Evaluated<Val> {
    let duration = nanoseconds(call.text(1)).ok_or("the string is not a duration")?;
    let start = parse(call.text(0))?;

    match start.checked_add_signed(TimeDelta::nanoseconds(duration)) {
        Some(time) if (0..=9999).contains(&time.year()) => string(rfc3339(&time)),
        _ => Err(EvalError::refusal("the year would not have four digits")),
    }
}

/// A duration as Go writes it, such as `-1h30.5m`.
fn nanoseconds(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total = 0i64;
    if rest == "0" {
        return Some(0);
    }

    loop {
        let part = DURATION_PART.captures(rest)?;
        total = total.checked_add(part_nanoseconds(&part)?)?;

        rest = &rest[part[0].len()..];
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

/// One number and its unit, as [`DURATION_PART`] finds them.
fn part_nanoseconds(part: &Captures) -> Option<i64> {
    let whole = &part[1];
    let fraction = part.get(2).map_or("", |digits| digits.as_str());
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }

    let unit: i64 = match &part[3] {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };

    let value_of = |digits: &str| format!("0{digits}").parse::<i64>().ok();
    let fraction = &fraction[..fraction.len().min(18)];
    let last_place = unit as f64 / 10f64.powi(fraction.len() as i32);
    let from_fraction = value_of(fraction)? as f64 * last_place;
    let from_whole = value_of(whole)?.checked_mul(unit)?;
    from_whole.checked_add(from_fraction as i64)
}

fn formatdate(call: &Call) -> Evaluated<Val> {
    let time = parse(call.text(1))?;
    let is_utc = time.offset().local_minus_utc() == 0;

    let mut rest = call.text(0);
    let mut out = String::new();
    while let Some(first) = rest.chars().next() {
        if let Some(literal) = LITERAL.captures(rest) {
            let unquoted = literal.get(1).unwrap_or(literal.get_match());
            out.push_str(&unquoted.as_str().replace("''", "'"));
            rest = &rest[literal[0].len()..];
        } else {
            let after = rest.trim_start_matches(first);
            let verb = &rest[..rest.len() - after.len()];
            let pattern =
                strftime(verb, is_utc).ok_or("the format has an unknown verb or an open quote")?;
            out.push_str(&time.format(pattern).to_string());
            rest = after;
        }
    }

    string(out)
}

fn strftime(verb: &str, utc: bool) -> Option<&'static str> {
    Some(match verb {
        "YYYY" => "%Y",
        "YY" => "%y",
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DD" => "%d",
        "D" => "%-d",
        "EEEE" => "%A",
        "EEE" => "%a",
        "hh" => "%H",
        "h" => "%-H",
        "HH" => "%I",
        "H" => "%-I",
        "AA" => "%p",
        "aa" => "%P",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "Z" if utc => "Z",
        "ZZZ" if utc => "UTC",
        "Z" | "ZZZZZ" => "%:z",
        "ZZZ" | "ZZZZ" => "%z",
        _ => return None,
    })
}
