//! Secrets in a URL's user information and query.
//!
//! A strict parser would not do: it gives no positions, and refuses the unescaped passwords that people write.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::{Scan, Sign};
use crate::diagnose::secrets::{looks, names};

/// A shorter user is a person's name, and a shorter `key` or `code` in a query is a word.
const MIN_TOKEN: usize = 12;

pub fn search(scan: &mut Scan) {
    let text = scan.text;
    let mut marks = text.match_indices("://").map(|(at, _)| at).peekable();

    while let Some(mark) = marks.next() {
        let start = mark + "://".len();
        let rest = &text[start..marks.peek().copied().unwrap_or(text.len())];
        let length = rest.find(|c: char| c.is_whitespace() || c == '"');
        let url = start..start + length.unwrap_or(rest.len());

        let is_web = text[..mark].ends_with("http") || text[..mark].ends_with("https");
        search_user(scan, url.clone(), is_web);
        search_query(scan, url);
    }
}

fn search_user(scan: &mut Scan, url: Range<usize>, is_web: bool) {
    let text = &scan.text[url.clone()];
    let Some(end) = user_length(text, is_web) else {
        return;
    };

    let (user, password) = text[..end].split_once(':').unwrap_or((&text[..end], ""));
    hide(scan, url.start + end - password.len()..url.start + end);

    // A token stands where the user would, with no password or a fixed one.
    let stands_alone = password.len() <= 1 || password == "x-oauth-basic";
    let is_token = user.len() >= MIN_TOKEN && (looks::is_made_up(user) || user.len() >= 20);
    if is_web && stands_alone && is_token {
        hide(scan, url.start..url.start + user.len());
    }
}

/// Of the part before the `@`, in a URL without its scheme.
fn user_length(url: &str, is_web: bool) -> Option<usize> {
    let authority = &url[..url.find(['/', '?', '#']).unwrap_or(url.len())];
    if let Some(at) = authority.rfind('@') {
        return Some(at);
    }

    // The password may hold a slash, unless what looks like its start is a port.
    let (_, after_colon) = authority.rsplit_once(':')?;
    let is_port = after_colon.parse::<u16>().is_ok() || after_colon.starts_with("${");
    let at = url.find('@')?;
    let is_elsewhere = url[at..].starts_with("@sha256:") || url[..at].contains(['=', ',', ';']);
    (!is_port || !(is_web || is_elsewhere)).then_some(at)
}

fn search_query(scan: &mut Scan, url: Range<usize>) {
    let text = scan.text[url.clone()].trim_end_matches(['\'', ')', ',', ';', '\\', '`']);
    let text = text.split('<').next().unwrap_or(text);
    let Some(mark) = text.find(['?', '#']) else {
        return;
    };

    let mut end = url.start + mark;
    for parameter in text[mark + 1..].split(['&', '#']) {
        end += 1 + parameter.len();
        let Some((name, value)) = parameter.split_once('=') else {
            continue;
        };

        let name = name.trim_start_matches("amp;");
        let is_long = value.len() >= MIN_TOKEN || names::is_secret_name(name);
        let range = end - value.len()..end;
        if is_long && names::is_secret_in_query(name) {
            hide(scan, range);
        } else if value.contains('%') && !scan.inner(&decoded(value)).is_empty() {
            scan.mark(range, Sign::Itself);
        }
    }
}

fn hide(scan: &mut Scan, range: Range<usize>) {
    let written = &scan.text[range.clone()];
    if written.contains('%') {
        scan.secrets.push(decoded(written));
    }

    scan.hide(range);
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
