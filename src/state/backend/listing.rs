//! What the backends' listings of versions share: their bounds, and how times and XML are read.

use chrono::{DateTime, Utc};
use roxmltree::{Document, Node};

use super::{Failure, KeptVersion};

/// Of a longer history, only the newest are listed.
pub const MAX_VERSIONS: usize = 1000;
pub const MAX_PAGES: usize = 50;

/// Both the argument and the result have the oldest first.
pub fn newest(mut versions: Vec<KeptVersion>) -> Vec<KeptVersion> {
    let excess = versions.len().saturating_sub(MAX_VERSIONS);
    versions.drain(..excess);
    versions
}

/// For a service that lists the oldest first. A part of its listing would lack the present state.
pub fn too_many_pages() -> Failure {
    format!("the versions fill more than {MAX_PAGES} pages; let a lifecycle rule delete old ones")
        .into()
}

/// In the form of RFC 3339, or in that of HTTP's headers.
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let time = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc2822(text));
    Some(time.ok()?.to_utc())
}

/// Fails unless the outermost element is called `root`.
pub fn parse_xml<'a>(body: &'a [u8], root: &str) -> Result<Document<'a>, Failure> {
    let text = str::from_utf8(body).unwrap_or_default();
    match Document::parse(text) {
        Ok(document) if document.root_element().has_tag_name(root) => Ok(document),
        _ => Err("the store's answer is no list of versions".into()),
    }
}

pub fn child<'a>(parent: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    parent.children().find(|node| node.has_tag_name(name))
}

/// `None` also for an empty element.
pub fn child_text<'a>(parent: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    child(parent, name)?.text()
}
