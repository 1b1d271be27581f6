//! Lists and reads the versions and snapshots of one blob. object_store lists neither, and reads no snapshot.

use chrono::{DateTime, Utc};
use http::HeaderMap;
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider};
use reqwest::Url;
use roxmltree::Node;

use super::listing::{MAX_PAGES, child, child_text, newest, parse_time, parse_xml, too_many_pages};
use super::object_store::{Connector, StoreError, with_query};
use super::{Failure, KeptVersion};
use crate::system::{Reply, under};

const TO_LIST: &str = "Storage Blob Data Reader, or a container or account SAS with `l`";
const TO_READ: &str = "Storage Blob Data Reader, or a container or account SAS with `r`";

/// Terraform keeps this among a blob's metadata while it holds the lock.
const LOCK_METADATA: &str = "terraformlockid";

pub struct Container {
    pub connector: Connector,
    pub url: Url,
    pub account: String,
    pub credentials: AzureCredentialProvider,
    /// The customer's key, if there is one.
    pub encryption: HeaderMap,
}

impl Container {
    /// The oldest first.
    pub async fn versions(&self, key: &str) -> Result<Vec<KeptVersion>, Failure> {
        let mut entries = Vec::new();
        let mut marker = None;

        for _ in 0..MAX_PAGES {
            let page = self.page(key, marker.as_deref()).await?;
            entries.extend(page.entries);

            marker = page.next;
            if marker.is_none() {
                return Ok(newest(writes(entries)));
            }
        }

        Err(too_many_pages())
    }

    pub async fn read(&self, key: &str, version: &KeptVersion) -> Result<Option<Vec<u8>>, Failure> {
        let blob = under(&self.url, key.split('/'))?;
        let query = Vec::from_iter(version.id.split_once('='));
        let url = with_query(&blob, &query);

        let reply = self.get(url, &self.encryption).await?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            404 => Ok(None),
            _ => Err(StoreError::of_reply(&reply).needing(TO_READ)),
        }
    }

    async fn page(&self, key: &str, marker: Option<&str>) -> Result<Page, Failure> {
        let mut query = vec![
            ("restype", "container"),
            ("comp", "list"),
            ("prefix", key),
            ("include", "metadata,snapshots,versions"),
        ];
        query.extend(marker.map(|marker| ("marker", marker)));

        let url = with_query(&self.url, &query);
        let reply = self.get(url, &HeaderMap::new()).await?;
        match reply.status {
            200 => Page::parse(&reply.body, key),
            _ => Err(StoreError::of_reply(&reply).needing(TO_LIST)),
        }
    }

    async fn get(&self, url: Url, headers: &HeaderMap) -> Result<Reply, Failure> {
        // The crate's error has the words of whoever refused the token.
        let credential = self.credentials.get_credential().await;
        let credential = credential.map_err(|_| "there is no token for this identity")?;

        let authorizer = AzureAuthorizer::new(&credential, &self.account);
        let reply = self.connector.get_signed(url, |request| {
            request.headers_mut().extend(headers.clone());
            authorizer.try_authorize(request)
        });

        Ok(reply.await?)
    }
}

struct Page {
    entries: Vec<Entry>,
    /// `None` if no later page can have an entry of the blob.
    next: Option<String>,
}

impl Page {
    fn parse(body: &[u8], key: &str) -> Result<Self, Failure> {
        let document = parse_xml(body, "EnumerationResults")?;
        let listing = document.root_element();

        let (own, others): (Vec<_>, Vec<_>) = listing
            .descendants()
            .filter(|node| node.has_tag_name("Blob"))
            .partition(|blob| child_text(*blob, "Name") == Some(key));

        // A name sorts before all that it is a prefix of, such as those of the other workspaces.
        let next = child_text(listing, "NextMarker").filter(|_| others.is_empty());

        Ok(Self {
            entries: own.into_iter().map(Entry::parse).collect(),
            next: next.map(str::to_owned),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Version,
    Snapshot,
    /// The present blob, where it has no version id.
    Base,
}

struct Entry {
    kind: Kind,
    /// The query that selects it, such as `snapshot=TIME`. The base blob needs none.
    selector: String,
    /// The id of a version or snapshot is the time at which it was made, to 100 ns.
    made: Option<DateTime<Utc>>,
    modified: Option<DateTime<Utc>>,
    checksum: Option<String>,
    is_empty: bool,
    is_locked: bool,
}

impl Entry {
    fn parse(blob: Node) -> Self {
        let snapshot = child_text(blob, "Snapshot");
        let version = child_text(blob, "VersionId");
        let (kind, selector) = match (snapshot, version) {
            (Some(id), _) => (Kind::Snapshot, format!("snapshot={id}")),
            (None, Some(id)) => (Kind::Version, format!("versionid={id}")),
            (None, None) => (Kind::Base, String::new()),
        };

        let property = |name| child_text(child(blob, "Properties")?, name);
        let is_lock = |item: Node| item.tag_name().name().eq_ignore_ascii_case(LOCK_METADATA);
        let metadata = child(blob, "Metadata");

        Self {
            kind,
            selector,
            made: snapshot.or(version).and_then(parse_time),
            modified: property("Last-Modified").and_then(parse_time),
            checksum: property("Content-MD5").map(str::to_owned),
            is_empty: property("Content-Length") == Some("0"),
            is_locked: metadata.is_some_and(|items| items.children().any(is_lock)),
        }
    }

    fn has_content_of(&self, other: &Self) -> bool {
        self.checksum.is_some() && self.checksum == other.checksum
    }

    /// Terraform takes a snapshot under its lock, just before it writes. So a snapshot was last modified by the lock
    /// of the run that replaced its content, and that content was written when the snapshot before it was taken.
    fn written(&self, previous: Option<&Self>) -> Option<DateTime<Utc>> {
        if self.kind == Kind::Version {
            return self.modified;
        }

        match previous {
            Some(previous) if previous.kind == Kind::Snapshot && previous.is_locked => {
                previous.made
            }
            _ if self.is_locked => None,
            _ => self.modified,
        }
    }
}

/// The entries that change the content, the oldest first. Each lock and unlock makes a version too, by setting metadata.
fn writes(mut entries: Vec<Entry>) -> Vec<KeptVersion> {
    entries.sort_by_key(|entry| (entry.kind == Kind::Base, entry.made));

    let mut versions = Vec::new();
    let mut previous = None;
    for entry in &entries {
        let is_repeat = previous.is_some_and(|previous| entry.has_content_of(previous));
        if !is_repeat && !entry.is_empty {
            versions.push(KeptVersion {
                id: entry.selector.clone(),
                written: entry.written(previous),
            });
        }

        previous = Some(entry);
    }

    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOCKED: &str = "<Metadata><Terraformlockid>x</Terraformlockid></Metadata>";

    fn snapshot(day: u8) -> String {
        format!("<Snapshot>2024-03-0{day}T10:00:00.1234567Z</Snapshot>")
    }

    fn version(day: u8) -> String {
        format!("<VersionId>2024-03-0{day}T09:00:00.1234567Z</VersionId>")
    }

    fn blob(elements: &str, modified_day: u8, checksum: &str) -> String {
        format!(
            "<Blob><Name>k</Name>{elements}<Properties><Content-MD5>{checksum}</Content-MD5>\
             <Last-Modified>0{modified_day} Mar 2024 09:00:00 GMT</Last-Modified></Properties></Blob>"
        )
    }

    /// Each write's id up to its day, and the day on which it was written.
    fn writes_among(blobs: &[String]) -> Vec<String> {
        let blobs = blobs.concat();
        let body = format!("<EnumerationResults><Blobs>{blobs}</Blobs></EnumerationResults>");
        let page = Page::parse(body.as_bytes(), "k").ok().unwrap();

        let describe = |version: KeptVersion| {
            let id = version.id.split('T').next().unwrap_or_default();
            let day = version.written.map(|time| time.format("%d").to_string());
            format!("{id} {}", day.as_deref().unwrap_or("unknown"))
        };
        writes(page.entries).into_iter().map(describe).collect()
    }

    #[test]
    fn a_state_was_written_when_terraform_took_the_snapshot_before_it() {
        let blobs = [
            blob(&(snapshot(1) + LOCKED), 1, "a"),
            blob(&(snapshot(3) + LOCKED), 3, "b"),
            blob("", 9, "c"),
        ];
        let expected = [
            "snapshot=2024-03-01 unknown",
            "snapshot=2024-03-03 01",
            " 03",
        ];
        assert_eq!(writes_among(&blobs), expected);
    }

    #[test]
    fn another_programs_snapshot_says_nothing_of_the_next_write() {
        let blobs = [blob(&snapshot(2), 1, "a"), blob("", 5, "b")];
        assert_eq!(writes_among(&blobs), ["snapshot=2024-03-02 01", " 05"]);
    }

    #[test]
    fn only_a_change_of_content_is_a_write_and_going_back_is_one() {
        let blobs = [
            blob(&(snapshot(2) + LOCKED), 2, "a"),
            blob(&version(1), 1, "a"),
            blob(&(version(2) + LOCKED), 2, "a"),
            blob(&(version(3) + LOCKED), 3, "b"),
            blob(&version(4), 4, "b"),
            blob(&version(5), 5, "a"),
        ];
        let expected = [
            "versionid=2024-03-01 01",
            "versionid=2024-03-03 03",
            "versionid=2024-03-05 05",
        ];
        assert_eq!(writes_among(&blobs), expected);
    }
}
