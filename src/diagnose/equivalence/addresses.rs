//! Networks, DNS names, URLs, and the names of cloud objects.

use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::Url;

use super::{Fit, Pair};
use crate::model::Value;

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
        .then(|| Fit::Folded.only_if(pair.name.has("cidr range prefix network subnet block")))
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
    let is_dns = pair.name.has(
        "domain host hostname fqdn dns cname zone record rrdata target exchange nameserver san",
    );

    let is_record = is_dns || pair.name.has("name content value data rdata");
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
        return Some(
            Fit::Folded.only_if(
                is_record && pair.object.get("type").and_then(Value::as_str) == Some("TXT"),
            ),
        );
    }

    let [written, read] = [pair.written, pair.read]
        .map(|text| text.strip_suffix('.').unwrap_or(text).replace("\\052", "*"));

    // An MX or SRV record has numbers before its name.
    let host = read.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    (is_host(&read) || (read.contains(' ') && is_host(host))).then_some(())?;
    let is_in_zone = pair.object.entries().any(|(name, _)| name.contains("zone"));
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

    (has_zone && is_in_zone && pair.name.ends_in("name hostname")).then_some(Fit::Equal)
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
    let is_location = read.is_some()
        || pair
            .name
            .has("path mount backend namespace url uri endpoint");

    let is_same = written == bare
        || (read.is_none() && written.trim_start_matches('/') == bare.trim_start_matches('/'));
    (is_same && pair.written != pair.read && !bare.is_empty())
        .then(|| Fit::Equal.only_if(is_location))
}

/// A link without its host and the API's version.
fn relative(name: &str) -> &str {
    let is_link = name.starts_with("//")
        || (name.starts_with("https://") && name.contains(".googleapis.com/"));
    ["projects/", "organizations/", "folders/"]
        .iter()
        .filter_map(|start| name.find(start))
        .min()
        .filter(|_| is_link)
        .map_or(name, |at| &name[at..])
}

/// The account, project or subscription that a full name lies in.
fn scope(name: &str) -> Option<&str> {
    let after = |word: &str| {
        relative(name)
            .trim_start_matches('/')
            .strip_prefix(word)?
            .split('/')
            .next()
    };

    let account = name
        .strip_prefix("arn:")
        .and_then(|arn| arn.split(':').nth(3))
        .filter(|id| id.len() == 12);

    account
        .or_else(|| after("projects/"))
        .or_else(|| after("subscriptions/"))
}

pub(super) fn reference(pair: &Pair) -> Option<Fit> {
    let written = relative(pair.written);
    let read = relative(pair.read);
    let (short, long) = if written.len() < read.len() {
        (written, read)
    } else {
        (read, written)
    };

    let is_arn = long.starts_with("arn:");
    let starts = [
        "arn:",
        "crn:",
        "projects/",
        "organizations/",
        "folders/",
        "billingAccounts/",
        "/subscriptions/",
        "/providers/",
    ];

    // A project's own role may have the name of a predefined one.
    (starts.iter().any(|start| long.starts_with(start)) && !short.starts_with("roles/"))
        .then_some(())?;

    // A log group's ARN comes with and without `:*`.
    if short == long || (long.contains(":log-group:") && long.strip_suffix(":*") == Some(short)) {
        return Some(Fit::Folded);
    }

    let before = long
        .trim_end_matches(':')
        .strip_suffix(short)
        .filter(|_| !short.is_empty())?;

    // In an ARN, what follows the name after a colon is a version or an alias.
    let is_boundary = before.ends_with('/')
        || short.starts_with('/')
        || (before.ends_with(':')
            && (!is_arn || (before.matches(':').count() <= 6 && !before.contains('/'))));

    // A short name means the object's own account or project, and the full one may lie in another.
    let own = ["arn", "self_link", "id"]
        .iter()
        .find_map(|name| scope(pair.object.get(name)?.as_str()?));

    let own = pair.object.get("project").and_then(Value::as_str).or(own);
    let is_foreign = scope(long)
        .zip(own)
        .is_some_and(|(theirs, ours)| theirs != ours && theirs != short);

    let wants_short = pair.name.ends_in("id name") && !pair.name.has("arn link");
    (is_boundary && !is_foreign).then(|| Fit::folded_if(long == read || wants_short))
}

/// Nothing in the two values shows that they are one project.
pub(super) fn project(pair: &Pair) -> Option<Fit> {
    let [(id, rest), (number, other)] = [pair.written, pair.read].map(|name| {
        let name = relative(name);
        let name = name.strip_prefix("projects/").unwrap_or(name);
        name.split_once('/').unwrap_or((name, ""))
    });

    let is_number = |text: &str| text.len() > 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    (rest == other && is_number(number) && id.starts_with(char::is_lowercase))
        .then_some(Fit::ByRule)
}
