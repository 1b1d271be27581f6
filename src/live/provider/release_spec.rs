//! How the user names another release of a provider: `[NAME=]VERSION` or `[NAME=]PATH`.

use std::path::PathBuf;
use std::str::FromStr;

use semver::Version;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReleaseSpec {
    /// A provider's type, with or without its namespace and host.
    pub name: Option<String>,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    Version(Version),
    /// The executable, or a directory that holds it.
    Path(PathBuf),
}

/// A path that holds `=` is told from a name by its leading `/` or `.`.
fn is_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_allowed)
}

impl FromStr for ReleaseSpec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, rest) = match text.split_once('=') {
            Some((name, rest)) if is_name(name) => (Some(name.to_lowercase()), rest),
            _ => (None, text),
        };

        if rest.is_empty() {
            return Err("a version or a path is missing");
        }

        let wanted = match Version::parse(rest.strip_prefix('v').unwrap_or(rest)) {
            Ok(version) => Wanted::Version(version),
            Err(_) => Wanted::Path(rest.into()),
        };

        Ok(Self { name, wanted })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_is_a_version_or_a_path_after_an_optional_name() {
        let version = || Wanted::Version(Version::new(7, 1, 0));
        let path = |text: &str| Wanted::Path(text.into());
        let examples = [
            ("7.1.0", None, version()),
            ("Google=v7.1.0", Some("google"), version()),
            ("acme/thing=bin/new", Some("acme/thing"), path("bin/new")),
            ("./7.1.0", None, path("./7.1.0")),
            ("./a=b", None, path("./a=b")),
        ];

        for (text, name, wanted) in examples {
            let name = name.map(str::to_owned);
            assert_eq!(text.parse(), Ok(ReleaseSpec { name, wanted }));
        }

        assert!("google=".parse::<ReleaseSpec>().is_err());
    }
}
