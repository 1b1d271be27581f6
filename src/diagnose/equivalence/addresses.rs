//! Networks, DNS names, URLs, and the names of cloud objects.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use super::{Fit, Pair};
use crate::diagnose::vocabulary::VOCABULARY;
use crate::model::Value;

/// An ARN is `arn:partition:service:region:account:resource`, and its resource may be `type:name`.
const ARN_PREFIX: &str = "arn:";
const MAX_COLONS_BEFORE_NAME: usize = 6;

/// Some ARNs have a word such as `aws`, or nothing, in the account's place.
const ACCOUNT_ID_LENGTH: usize = 12;

/// A shorter number is too likely to be something other than a project's.
const MIN_PROJECT_NUMBER_LENGTH: usize = 6;

/// A lone address is a network of one.
pub(super) fn network_of(text: &str) -> Option<IpNet> {
    let address = || text.parse::<IpAddr>().ok().map(IpNet::from);
    text.parse().ok().or_else(address)
}

pub(super) fn network(pair: &Pair) -> Option<Fit> {
    let written = network_of(pair.written)?;
    let read = network_of(pair.read)?;

    if written == read {
        let is_compact = pair.read == read.to_string() || pair.read == read.addr().to_string();
        return Some(Fit::folded_if(is_compact || !pair.read.contains("::")));
    }

    // In a range the host's bits mean nothing. In an interface's address they do.
    (written.trunc() == read)
        .then(|| Fit::Folded.only_if(VOCABULARY.address_range.fits(&pair.name)))
}

fn is_host(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_*".contains(c))
    };

    text.contains('.') && text.split('.').all(is_label) && text.contains(char::is_alphabetic)
}

pub(super) fn dns_name(pair: &Pair) -> Option<Fit> {
    let is_dns = VOCABULARY.dns_name.fits(&pair.name);

    let is_record = is_dns || VOCABULARY.record_part.fits(&pair.name);
    let unquoted = |text: &'_ str| {
        Some(
            text.strip_prefix('"')?
                .strip_suffix('"')?
                .replace("\" \"", ""),
        )
    };

    if unquoted(pair.written).as_deref() == Some(pair.read)
        || unquoted(pair.read).as_deref() == Some(pair.written)
    {
        let mut types = VOCABULARY.record_type.members_of(pair.object);
        let is_text_record = types.any(|kind| kind.as_str() == Some("TXT"));
        return Some(Fit::Folded.only_if(is_record && is_text_record));
    }

    let [written, read] = [pair.written, pair.read]
        .map(|text| text.strip_suffix('.').unwrap_or(text).replace("\\052", "*"));

    // An MX or SRV record has numbers before its name.
    let host = read.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    let is_name = is_host(&read) || (read.contains(' ') && is_host(host));
    if !is_name {
        return None;
    }

    let is_in_zone = pair
        .object
        .entries()
        .any(|(name, _)| VOCABULARY.zone_attribute.fits(name));
    if written.eq_ignore_ascii_case(&read) {
        let is_folded = written == read || read == read.to_lowercase();
        return Some(
            Fit::folded_if(is_folded)
                .only_if(is_dns || (is_record && (is_in_zone || written == read))),
        );
    }

    // A record's name comes back with its zone.
    let has_zone = read
        .strip_prefix(&written)
        .and_then(|rest| rest.strip_prefix('.'))
        .is_some_and(is_host);

    (has_zone && is_in_zone && VOCABULARY.record_name.fits(&pair.name)).then_some(Fit::Equal)
}

pub(super) fn url(pair: &Pair) -> Option<Fit> {
    let [written, read] =
        [pair.written, pair.read].map(|text| Url::parse(text).ok().filter(Url::has_host));
    if written.is_some() && written == read && pair.written.trim() == pair.written {
        return Some(Fit::Folded);
    }

    // A final slash can name another resource, or make a prefix match less, so only a write that was undone tells.
    let [written, bare] =
        [pair.written, pair.read].map(|text| text.strip_suffix('/').unwrap_or(text));
    let is_location = read.is_some() || VOCABULARY.location_path.fits(&pair.name);

    let is_same = written == bare
        || (read.is_none() && written.trim_start_matches('/') == bare.trim_start_matches('/'));
    (is_same && pair.written != pair.read && !bare.is_empty())
        .then(|| Fit::Equal.only_if(is_location))
}

/// A link without its host and the API's version.
fn relative(name: &str) -> &str {
    let is_link =
        name.starts_with("//") || (name.starts_with("https://") && VOCABULARY.api_link.fits(name));
    if !is_link {
        return name;
    }

    let starts = VOCABULARY.name_in_link.parts_in(name);
    let first = starts.filter_map(|start| name.find(start)).min();
    first.map_or(name, |at| &name[at..])
}

/// The account, project or subscription that a full name lies in.
fn scope(name: &str) -> Option<&str> {
    let account = name
        .strip_prefix(ARN_PREFIX)
        .and_then(|arn| arn.split(':').nth(3))
        .filter(|id| id.len() == ACCOUNT_ID_LENGTH);

    account.or_else(|| {
        let path = relative(name).trim_start_matches('/');
        VOCABULARY.scoped_name.strip(path)?.split('/').next()
    })
}

/// The account, project or subscription that `object` lies in.
fn own_scope(object: &Value) -> Option<&str> {
    let project = VOCABULARY
        .own_project
        .members_of(object)
        .find_map(Value::as_str);
    let mut full_names = VOCABULARY.own_full_name.members_of(object);
    project.or_else(|| full_names.find_map(|name| scope(name.as_str()?)))
}

pub(super) fn reference(pair: &Pair) -> Option<Fit> {
    let written = relative(pair.written);
    let read = relative(pair.read);
    let (short, long) = if written.len() < read.len() {
        (written, read)
    } else {
        (read, written)
    };

    if !VOCABULARY.full_name.fits(long) || VOCABULARY.predefined_role.fits(short) {
        return None;
    }

    let is_same_log_group =
        VOCABULARY.log_group.fits(long) && VOCABULARY.log_group_wildcard.strip(long) == Some(short);
    if short == long || is_same_log_group {
        return Some(Fit::Folded);
    }

    let before = long
        .trim_end_matches(':')
        .strip_suffix(short)
        .filter(|_| !short.is_empty())?;

    // In an ARN, what follows the name after a colon is a version or an alias.
    let is_arn = long.starts_with(ARN_PREFIX);
    let is_name_in_arn =
        before.matches(':').count() <= MAX_COLONS_BEFORE_NAME && !before.contains('/');
    let is_boundary = before.ends_with('/')
        || short.starts_with('/')
        || (before.ends_with(':') && (!is_arn || is_name_in_arn));

    // A short name means the object's own account or project, and the full one may lie in another.
    let is_foreign = scope(long)
        .zip(own_scope(pair.object))
        .is_some_and(|(theirs, ours)| theirs != ours && theirs != short);

    let wants_short =
        VOCABULARY.short_reference.fits(&pair.name) && !VOCABULARY.full_reference.fits(&pair.name);
    (is_boundary && !is_foreign).then(|| Fit::folded_if(long == read || wants_short))
}

/// The project that a name starts with, and the rest of it.
fn split_project(name: &str) -> (&str, &str) {
    let name = relative(name);
    let name = VOCABULARY.project_name.strip(name).unwrap_or(name);
    name.split_once('/').unwrap_or((name, ""))
}

/// Nothing in the two values shows that they are one project.
pub(super) fn project(pair: &Pair) -> Option<Fit> {
    project_forms(pair.written, pair.read).map(|_| Fit::ByRule)
}

/// A service qualifies a name with the zone, database or project that another attribute names.
///
/// Shortening a name is also a common edit, so only a write that was undone tells.
pub(super) fn joined(pair: &Pair) -> Option<Fit> {
    let is_separator = |c: char| ".:/@".contains(c);
    let after = pair.read.strip_prefix(pair.written);
    let before = pair.read.strip_suffix(pair.written);

    let after = after.and_then(|rest| rest.strip_prefix(is_separator));
    let before = before.and_then(|rest| rest.strip_suffix(is_separator));
    let added = after.or(before)?.trim_end_matches('.');

    let mut siblings = pair
        .object
        .entries()
        .filter_map(|(_, value)| value.as_str());
    let is_sibling = siblings.any(|sibling| sibling.trim_end_matches(['.', '/']) == added);

    (is_sibling && !added.is_empty() && !pair.written.is_empty()).then_some(Fit::Equal)
}

/// The id and the number that two spellings of one name have in their project's place.
pub fn project_forms<'a>(written: &'a str, read: &'a str) -> Option<(&'a str, &'a str)> {
    let (id, rest) = split_project(written);
    let (number, other) = split_project(read);

    let is_number = number.len() >= MIN_PROJECT_NUMBER_LENGTH
        && number.bytes().all(|byte| byte.is_ascii_digit());
    (rest == other && is_number && id.starts_with(char::is_lowercase)).then_some((id, number))
}
