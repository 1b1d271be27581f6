//! GitLab serves the `http` backend, and keeps each write under its serial. Its REST API has no list of them.

use reqwest::Url;
use serde::Deserialize;

use super::listing::MAX_VERSIONS;
use super::{Failure, KeptVersion};
use crate::system::under;

pub const NEEDS: &str = "the Developer role, and a token that may read the project's API";

/// OpenTofu leaves the serial readable in an encrypted state.
#[derive(Deserialize)]
struct Header {
    serial: u64,
}

/// GitLab may be installed below a path of its own.
pub fn is_state_address(address: &Url) -> bool {
    let path = address.path().trim_end_matches('/');
    let segments: Vec<&str> = path.split('/').collect();

    matches!(
        segments[..],
        [.., "api", "v4", "projects", _, "terraform", "state", _]
    )
}

/// One for each serial up to that of the present state. Some are missing if they were deleted, or if the state was
/// moved to GitLab later in its life.
pub fn versions_up_to(state: &[u8]) -> Result<Vec<KeptVersion>, Failure> {
    let header: Header = serde_json::from_slice(state).map_err(|_| "the state has no serial")?;

    let last = header.serial;
    let newest_first = (last.min(1)..=last).rev().take(MAX_VERSIONS);
    let mut versions: Vec<KeptVersion> = newest_first
        .map(|serial| KeptVersion {
            id: serial.to_string(),
            written: None,
        })
        .collect();

    versions.reverse();
    Ok(versions)
}

pub fn version_address(address: &Url, version: &KeptVersion) -> Result<Url, String> {
    under(address, ["versions", &version.id])
}
