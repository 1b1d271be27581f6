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

fn read_settings(path: &Path) -> Option<Body> {
    let text = fs::read_to_string(path).ok()?;
    parse_module_file(&Source::new("settings", &text, false)).ok()
}

/// The host of a `TF_TOKEN_` variable, in whose name `__` stands for a dash and `_` for a dot.
fn host_of_token_variable(variable: &str) -> Option<String> {
    let encoded = variable.strip_prefix("TF_TOKEN_")?;
    Some(encoded.replace("__", "-").replace('_', "."))
}

impl<'a> CliConfig<'a> {
    /// A file that is missing or does not parse sets nothing.
    pub fn read(env: &'a Environment) -> Self {
        let mut usual = in_home(env, &[".tofurc", ".terraformrc"]);
        usual.extend(config_dirs(env).iter().map(|dir| dir.join("tofurc")));

        let paths = match env.get("TF_CLI_CONFIG_FILE") {
            Some(path) => vec![path.into()],
            None => usual,
        };

        let files = paths
            .iter()
            .filter_map(|path| read_settings(path))
            .collect();
        Self { env, files }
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
        self.exported_token(host)
            .or_else(|| self.configured_token(host))
            .or_else(|| self.saved_token(host))
    }

    fn exported_token(&self, host: &str) -> Option<String> {
        self.env.0.iter().find_map(|(variable, token)| {
            let named = host_of_token_variable(variable)?;
            named.eq_ignore_ascii_case(host).then(|| token.clone())
        })
    }

    fn configured_token(&self, host: &str) -> Option<String> {
        let credentials = self.about_host("credentials", host)?;
        Some(credentials.body.text("token")?.to_string())
    }

    fn saved_token(&self, host: &str) -> Option<String> {
        config_dirs(self.env).iter().find_map(|dir| {
            let bytes = fs::read(dir.join("credentials.tfrc.json")).ok()?;
            let file: Value = serde_json::from_slice(&bytes).ok()?;
            let token = file.get("credentials")?.get(host)?.get("token")?;
            token.as_str().map(str::to_owned)
        })
    }

    /// What a `host` block puts in the place of service discovery.
    pub fn services(&self, host: &str) -> Option<Value> {
        let services = self.about_host("host", host)?.body.value("services")?;
        let ExprKind::Object(pairs) = &services.kind else {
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

        let home = self.env.get("HOME").unwrap_or_default();
        for file in &self.files {
            let mirrors = file
                .blocks_of("provider_installation")
                .flat_map(|block| block.body.blocks_of("filesystem_mirror"))
                .filter_map(|mirror| mirror.body.text("path"));
            for path in mirrors.chain(file.text("plugin_cache_dir")) {
                dirs.push(path.replace("$HOME", home).into());
            }
        }

        let of_user = [
            ".terraform.d/plugins",
            ".local/share/terraform/plugins",
            ".local/share/opentofu/plugins",
        ];
        let of_system = [
            "/usr/local/share/terraform/plugins",
            "/usr/share/terraform/plugins",
        ];
        dirs.extend(in_home(self.env, &of_user));
        dirs.extend(of_system.map(PathBuf::from));

        dirs
    }
}
