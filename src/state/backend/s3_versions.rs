//! Lists the versions of one key in S3, for which object_store has no call.

use object_store::aws::{AwsAuthorizer, AwsCredential};
use reqwest::Url;

use super::listing::{MAX_PAGES, MAX_VERSIONS, child_text, newest, parse_time, parse_xml};
use super::object_store::{Connector, StoreError, with_query};
use super::{Failure, KeptVersion};
use crate::system::Reply;

pub struct VersionLister {
    pub connector: Connector,
    pub bucket_url: Url,
    pub credential: AwsCredential,
    pub region: String,
}

/// Where the next page starts.
struct Marker {
    key: String,
    version: String,
}

struct Page {
    /// The newest first.
    versions: Vec<KeptVersion>,
    /// `None` if no later page can have a version of the key.
    next: Option<Marker>,
}

impl VersionLister {
    /// The oldest first. S3's times have whole seconds, so the order is that of its listing.
    pub async fn list(&self, key: &str) -> Result<Vec<KeptVersion>, Failure> {
        let mut versions = Vec::new();
        let mut marker = None;

        for _ in 0..MAX_PAGES {
            let reply = self.request_page(key, marker.as_ref()).await?;
            let page = match reply.status {
                200 => Page::parse(&reply.body, key)?,
                // A store that speaks S3's API, but has no versioning.
                501 => break,
                _ => return Err(StoreError::of_reply(&reply).needing("s3:ListBucketVersions")),
            };

            versions.extend(page.versions);
            marker = page.next;
            if marker.is_none() || versions.len() >= MAX_VERSIONS {
                break;
            }
        }

        versions.reverse();
        Ok(newest(versions))
    }

    async fn request_page(&self, key: &str, marker: Option<&Marker>) -> Result<Reply, StoreError> {
        let mut query = vec![("versions", ""), ("prefix", key)];
        if let Some(marker) = marker {
            query.push(("key-marker", &marker.key));
            query.push(("version-id-marker", &marker.version));
        }

        let url = with_query(&self.bucket_url, &query);
        let authorizer = AwsAuthorizer::new(&self.credential, "s3", &self.region);
        self.connector
            .get_signed(url, |request| authorizer.try_authorize(request, None))
            .await
    }
}

impl Page {
    fn parse(body: &[u8], key: &str) -> Result<Self, Failure> {
        let document = parse_xml(body, "ListVersionsResult")?;
        let listing = document.root_element();

        let mut versions = Vec::new();
        let mut has_other_key = false;
        for entry in listing.children() {
            let Some(listed_key) = child_text(entry, "Key") else {
                continue;
            };

            if listed_key != key {
                has_other_key = true;
            } else if entry.has_tag_name("Version") && child_text(entry, "Size") != Some("0") {
                // What was written without versioning has the id "null", and is read by it.
                let id = child_text(entry, "VersionId").unwrap_or("null");
                versions.push(KeptVersion {
                    id: id.into(),
                    written: child_text(entry, "LastModified").and_then(parse_time),
                });
            }
        }

        // A key sorts before all that it is a prefix of, such as its lock file with two entries for each plan.
        let goes_on = child_text(listing, "IsTruncated") == Some("true") && !has_other_key;
        let next_key = child_text(listing, "NextKeyMarker");
        let next_version = child_text(listing, "NextVersionIdMarker");
        let next = match (next_key, next_version) {
            (Some(key), Some(version)) if goes_on => Some(Marker {
                key: key.into(),
                version: version.into(),
            }),
            _ => None,
        };

        Ok(Self { versions, next })
    }
}
