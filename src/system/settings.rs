//! The arguments of a `provider` or `backend` block, and the environment variables that stand in for them.

use reqwest::Url;

use crate::config::{Environment, bounded};
use crate::model::Value;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub block: &'a Value,
    pub env: &'a Environment,
    /// What relative paths start from.
    pub dir: &'a std::path::Path,
}

impl<'a> Settings<'a> {
    /// Dots in `name` lead into nested blocks.
    pub fn value(&self, name: &str) -> &'a Value {
        let mut value = self.block;
        for step in name.split('.') {
            if matches!(value, Value::Unknown(_)) {
                break;
            }

            let block = value.items().first().unwrap_or(value);
            value = block.get(step).unwrap_or(&Value::Null);
        }

        value
    }

    /// The first that is set and not empty. A name in capitals is a variable, and any other an argument.
    pub fn text(&self, names: &[&str]) -> Result<Option<String>, String> {
        for name in names {
            let found = match self.value(name) {
                _ if name.starts_with(char::is_uppercase) => self.env.get(name).map(Into::into),
                Value::Unknown(why) => {
                    return Err(format!("the setting {name} is not known: {why}"));
                }
                value => value.scalar_text().filter(|text| !text.is_empty()),
            };

            if let Some(found) = found {
                return Ok(Some(found.to_string()));
            }
        }

        Ok(None)
    }

    pub fn required(&self, names: &[&str]) -> Result<String, String> {
        let variable = names
            .iter()
            .find(|name| name.starts_with(char::is_uppercase));

        let help = variable
            .map(|name| format!("; export {name}"))
            .unwrap_or_default();

        self.text(names)?
            .ok_or_else(|| format!("the setting {} is missing{help}", names[0]))
    }

    /// True as Go reads it.
    pub fn flag(&self, names: &[&str]) -> Result<bool, String> {
        Ok(self
            .text(names)?
            .is_some_and(|flag| matches!(&*flag.to_lowercase(), "1" | "t" | "true")))
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.value(name)
            .items()
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    }

    /// The URL is not quoted in the error, since it may hold a password.
    pub fn url(&self, names: &[&str], default: Option<&str>) -> Result<Url, String> {
        let text = match (self.text(names)?, default) {
            (Some(text), _) => text,
            (None, Some(default)) => default.to_owned(),
            (None, None) => self.required(names)?,
        };

        let url = Url::parse(&text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));

        url.ok_or_else(|| format!("{} is no http:// or https:// URL", names.join(" or ")))
    }

    pub fn path(&self, text: &str) -> std::path::PathBuf {
        match text.strip_prefix("~/").zip(self.env.get("HOME")) {
            Some((rest, home)) => std::path::Path::new(home).join(rest),
            None => self.dir.join(text),
        }
    }

    /// The bytes of the file that a setting names.
    pub fn file(&self, names: &[&str]) -> Result<Option<Vec<u8>>, String> {
        let Some(path) = self.text(names)? else {
            return Ok(None);
        };

        let bytes = bounded::read(self.path(&path), bounded::MAX_FILE).map_err(|error| {
            let setting = names.join(" or ");
            format!("cannot read the file that {setting} names: {error}")
        })?;
        Ok(Some(bytes))
    }

    /// The files in the directory that a setting names, one after the other.
    pub fn files_below(&self, names: &[&str]) -> Result<Option<Vec<u8>>, String> {
        let Some(dir) = self.text(names)? else {
            return Ok(None);
        };

        let contents: Vec<Vec<u8>> = walkdir::WalkDir::new(self.path(&dir))
            .into_iter()
            .flatten()
            .filter_map(|file| bounded::read(file.path(), bounded::MAX_FILE).ok())
            .collect();
        Ok(Some(contents.join(&b'\n')))
    }

    /// A setting that is either a path or what such a file would hold.
    pub fn file_or_text(&self, names: &[&str]) -> Result<Option<String>, String> {
        Ok(self
            .text(names)?
            .map(|text| bounded::read_text(self.path(&text)).unwrap_or(text)))
    }
}
