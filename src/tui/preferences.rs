//! How the user wants the screen: flags, then the environment, then `config.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::keys::{Action, Key, Keymap};
use super::theme::Theme;
use crate::config::Environment;
use crate::model::Diagnostic;
use crate::system::{read_toml, user_files};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Screen")]
pub struct Flags {
    /// default, dark, light, high-contrast, colour-blind, or one of your own
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Draw with ASCII only
    #[arg(long)]
    ascii: bool,
    /// Click and scroll with the mouse; selecting text then takes Shift
    #[arg(long)]
    mouse: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    theme: Option<String>,
    ascii: bool,
    mouse: bool,
    keys: BTreeMap<Action, Vec<Key>>,
}

pub struct Preferences {
    pub theme: Theme,
    pub keymap: Keymap,
    pub is_ascii: bool,
    pub has_mouse: bool,
}

impl Preferences {
    pub fn load(flags: Flags, env: &Environment) -> Result<Self, Diagnostic> {
        let path = user_files("", env)
            .into_iter()
            .find(|path| path.ends_with("config.toml"));

        let file: File = match &path {
            Some(path) => read_toml(path, "config file")?,
            None => File::default(),
        };

        let name = flags.theme.or(file.theme).unwrap_or("default".into());
        let mut theme = Theme::load(&name, &user_files("themes", env))?;
        if env.get("NO_COLOR").is_some() {
            // Other themes show the cursor by colour alone.
            theme = Theme::load("default", &[])?.without_colour();
        }

        let keymap = Keymap::new(&file.keys).map_err(|clash| {
            let path = path.unwrap_or_default();
            Diagnostic::error(clash).help(format!("change [keys] in {}", path.display()))
        })?;

        Ok(Self {
            theme,
            keymap,
            is_ascii: flags.ascii || file.ascii || !has_utf8_locale(env),
            has_mouse: flags.mouse || file.mouse,
        })
    }
}

fn has_utf8_locale(env: &Environment) -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(|name| env.get(name))
        .unwrap_or("C");

    locale.to_lowercase().replace('-', "").contains("utf8")
}
