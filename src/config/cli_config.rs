//! The user's own settings for Terraform or OpenTofu: `.terraformrc` and its kin.

use std::fs;
use std::path::{Path, PathBuf};

use super::Environment;
use super::syntax::{Block, Body, ExprKind, Source, parse_module_file};
use crate::model::Value;

pub struct CliConfig<'a> {
    env: &'a Environment,
    files: Vec<Body>,
}

fn in_home(env: &Environment, paths: &[&str]) -> Vec<PathBuf> {
    paths
        .iter()
        .filter_map(|path| Some(Path::new(env.get("HOME")?).join(path)))
        .collect()
}

/// The directories that `terraform login` and `tofu login` write to.
fn config_dirs(env: &Environment) -> Vec<PathBuf> {
    let mut dirs = in_home(env, &[".terraform.d", ".config/opentofu"]);
    dirs.extend(
        env.get("XDG_CONFIG_HOME")
            .map(|dir| Path::new(dir).join("opentofu")),
    );

    dirs
}

impl<'a> CliConfig<'a> {
    /// A file that is missing or does not parse sets nothing.
    pub fn read(env: &'a Environment) -> Self {
        let mut usual = in_home(env, &[".tofurc", ".terraformrc"]);
        usual.extend(config_dirs(env).iter().map(|dir| dir.join("tofurc")));
        let paths = env
            .get("TF_CLI_CONFIG_FILE")
            .map_or(usual, |path| vec![path.into()]);

        let parse = |path| {
            parse_module_file(&Source::new(
                "settings",
                &fs::read_to_string(path).ok()?,
                false,
            ))
            .ok()
        };

        Self {
            env,
            files: paths.into_iter().filter_map(parse).collect(),
        }
    }

    fn about_host(&self, kind: &'static str, host: &str) -> Option<&Block> {
        let mut blocks = self.files.iter().flat_map(|file| file.blocks_of(kind));
        blocks.find(|block| {
            block
                .labels
                .first()
                .is_some_and(|label| label.eq_ignore_ascii_case(host))
        })
    }

    pub fn token(&self, host: &str) -> Option<String> {
        let names_host = |variable: &str| {
            let name = variable
                .strip_prefix("TF_TOKEN_")
                .map(|name| name.replace("__", "-").replace('_', "."));

            name.is_some_and(|name| name.eq_ignore_ascii_case(host))
        };

        let exported = self
            .env
            .0
            .iter()
            .find(|(name, _)| names_host(name))
            .map(|(_, token)| token.clone());

        let configured = || {
            Some(
                self.about_host("credentials", host)?
                    .body
                    .text("token")?
                    .to_string(),
            )
        };

        let saved = |dir: &PathBuf| {
            let file: Value =
                serde_json::from_slice(&fs::read(dir.join("credentials.tfrc.json")).ok()?).ok()?;
            Some(
                file.get("credentials")?
                    .get(host)?
                    .get("token")?
                    .as_str()?
                    .to_owned(),
            )
        };

        exported
            .or_else(configured)
            .or_else(|| config_dirs(self.env).iter().find_map(saved))
    }

    /// What a `host` block puts in the place of service discovery.
    pub fn services(&self, host: &str) -> Option<Value> {
        let ExprKind::Object(pairs) = &self.about_host("host", host)?.body.value("services")?.kind
        else {
            return None;
        };

        let pairs = pairs.iter().filter_map(|(id, url)| {
            Some((id.as_text()?.clone(), Value::String(url.as_text()?.clone())))
        });

        Some(Value::object(pairs))
    }

    /// The plugin cache and the mirrors, configured and implied.
    pub fn provider_dirs(&self) -> Vec<PathBuf> {
        let mut dirs = Vec::from_iter(self.env.get("TF_PLUGIN_CACHE_DIR").map(PathBuf::from));
        for file in &self.files {
            let methods = file.blocks_of("provider_installation");
            let mirrors = methods.flat_map(|block| block.body.blocks_of("filesystem_mirror"));
            let paths = mirrors
                .filter_map(|mirror| mirror.body.text("path"))
                .chain(file.text("plugin_cache_dir"));

            dirs.extend(paths.map(|path| {
                path.replace("$HOME", self.env.get("HOME").unwrap_or_default())
                    .into()
            }));
        }

        let implied = [
            ".terraform.d/plugins",
            ".local/share/terraform/plugins",
            ".local/share/opentofu/plugins",
        ];

        dirs.extend(in_home(self.env, &implied));
        dirs.extend(
            [
                "/usr/local/share/terraform/plugins",
                "/usr/share/terraform/plugins",
            ]
            .map(PathBuf::from),
        );

        dirs
    }
}
