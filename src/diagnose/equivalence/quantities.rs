//! Numbers, durations, sizes, moments and versions.

use std::time::Duration;

use bigdecimal::BigDecimal;
use chrono::{DateTime, NaiveDate, NaiveDateTime};

use super::{Fit, Pair};
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::words::Words;
use crate::model::Value;

/// A 128-bit number has no more, so a longer run of digits is a code.
const MAX_DIGITS: usize = 39;

/// No sign, exponent or leading zero, which would make it a code and not a quantity.
fn decimal(text: &str) -> Option<BigDecimal> {
    let is_padded = text.len() > 1 && text.starts_with('0') && !text.starts_with("0.");
    let is_plain = text.len() <= MAX_DIGITS && text.chars().all(|c| c.is_ascii_digit() || c == '.');
    (is_plain && !is_padded).then(|| text.parse().ok())?
}

pub(super) fn number(pair: &Pair) -> Option<Fit> {
    let written = pair.written;
    let read = pair.read;

    // Within a document, `"80"` and `80` are two values with one text.
    if written == read
        || (matches!(&*read.to_lowercase(), "true" | "false") && written.eq_ignore_ascii_case(read))
    {
        return Some(Fit::Folded);
    }

    if decimal(written)? != decimal(read)? {
        return None;
    }

    // 1.10 is not version 1.1, so only zeros after the point are safe to drop.
    let is_whole = decimal(read)?.is_integer();
    let is_fraction = read.starts_with("0.") || VOCABULARY.fraction.fits(&pair.name);
    let is_label = VOCABULARY.numeric_label.fits(&pair.name);
    Some(Fit::Folded.only_if(!is_label && (is_whole || is_fraction)))
}

fn has_unit(text: &str) -> bool {
    text.ends_with(char::is_alphabetic)
}

/// Seconds, Go's `1h30m`, or ISO 8601's `PT1H30M`. Months and years have no agreed length.
fn length_of(text: &str) -> Option<Duration> {
    let in_units = |text: &str| Value::from(text).as_duration();
    let Some(period) = text.strip_prefix('P') else {
        return in_units(text);
    };

    let (days, time) = period.split_once('T').unwrap_or((period, ""));
    (!days.contains('M')).then(|| in_units(&format!("{days}{time}").to_lowercase()))?
}

pub(super) fn duration(pair: &Pair) -> Option<Fit> {
    let either_has_unit = has_unit(pair.written) || has_unit(pair.read);
    if !either_has_unit || length_of(pair.written)? != length_of(pair.read)? {
        return None;
    }

    // Only seconds can go without their unit.
    let both_have_units = has_unit(pair.written) && has_unit(pair.read);
    let counts_seconds =
        VOCABULARY.length_of_time.fits(&pair.name) && !VOCABULARY.not_in_seconds.fits(&pair.name);

    let is_folded =
        !has_unit(pair.read) || pair.read.ends_with(['s', 'S']) || pair.read.starts_with('P');
    Some(Fit::folded_if(is_folded).only_if(both_have_units || counts_seconds))
}

/// In thousandths, since Kubernetes has `500m`. To the crate that would be megabytes.
fn amount(text: &str) -> Option<BigDecimal> {
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );

    let factor = match unit.trim() {
        "m" => 1,
        "" => 1000,
        unit => {
            let one: bytesize::ByteSize = format!("1{unit}").parse().ok()?;
            u128::from(one.as_u64()) * 1000
        }
    };

    Some(decimal(number)? * BigDecimal::from(factor))
}

pub(super) fn size(pair: &Pair) -> Option<Fit> {
    let either_has_unit = has_unit(pair.written) || has_unit(pair.read);
    if !either_has_unit || amount(pair.written)? != amount(pair.read)? {
        return None;
    }

    // `Mb` and `MB` may be bits and bytes.
    let differs_in_case = pair.written.eq_ignore_ascii_case(pair.read);
    let is_size = VOCABULARY.size.fits(&Words::along(pair.path));

    let is_folded =
        !has_unit(pair.read) || pair.read.ends_with('m') || pair.read.len() < pair.written.len();
    Some(Fit::folded_if(is_folded).only_if(is_size && !differs_in_case))
}

/// One without a zone is taken as UTC.
fn moment(text: &str) -> Option<NaiveDateTime> {
    let zoned = DateTime::parse_from_rfc3339(text)
        .or_else(|_| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M:%S%.f%z"));
    let zoned = zoned
        .or_else(|_| DateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f %z UTC"))
        .map(|at| at.naive_utc());

    let date = || text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0);
    zoned.ok().or_else(|| text.parse().ok()).or_else(date)
}

pub(super) fn timestamp(pair: &Pair) -> Option<Fit> {
    let is_utc = ["Z", "+00:00", "+0000", "UTC"]
        .iter()
        .any(|zone| pair.read.ends_with(zone));

    (moment(pair.written)? == moment(pair.read)?).then(|| Fit::folded_if(is_utc))
}

/// The numbers in a version, for putting two in order.
pub fn version(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter_map(|part| part.parse().ok())
        .collect()
}

pub(super) fn fuller_version(pair: &Pair) -> Option<Fit> {
    let rest = pair
        .read
        .strip_prefix(pair.written)
        .filter(|_| pair.written.ends_with(|c: char| c.is_ascii_digit()))?;

    let is_patch =
        rest.starts_with('.') || (rest.starts_with(['-', '_']) && pair.written.contains('.'));

    // `-beta` or `_openshift` makes it another product.
    let is_plain = rest.starts_with('.')
        && (!rest.contains(char::is_alphabetic) || VOCABULARY.platform_build.fits(rest));
    let is_version = VOCABULARY.version.fits(&pair.name) && !VOCABULARY.protocol.fits(&pair.name);

    is_patch.then(|| Fit::Folded.only_if(is_version && is_plain))
}
