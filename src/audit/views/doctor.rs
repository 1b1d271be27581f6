//! What an audit needs, and which of it is there. Credentials are tried, by reading one object of each type.

use std::collections::BTreeMap;

use crate::audit::inputs::RootModule;
use crate::audit::pipeline::provider_of;
use crate::audit::{Audit, LiveMode, Options, Run, Watch};
use crate::diagnose::is_secret_name;
use crate::live::{Live, is_installed};
use crate::model::text::{counted, join, some_of};
use crate::model::{Diagnostic, Severity};

/// How the variables of the backends and the direct fetchers start.
const SERVICES: [&str; 10] = [
    "AWS_",
    "GOOGLE_",
    "ARM_",
    "AZURE_",
    "VAULT_",
    "CONSUL_",
    "IC_",
    "IBMCLOUD_",
    "TF_TOKEN_",
    "TF_HTTP_",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Found,
    /// An audit works, and says less.
    Limited,
    Missing,
}

pub struct Check {
    pub standing: Standing,
    pub topic: &'static str,
    pub text: String,
    pub help: Option<String>,
}

impl Check {
    fn found(topic: &'static str, text: impl ToString) -> Self {
        Self {
            standing: Standing::Found,
            topic,
            text: text.to_string(),
            help: None,
        }
    }

    fn limited(topic: &'static str, text: impl ToString, help: &str) -> Self {
        Self {
            standing: Standing::Limited,
            help: Some(help.into()),
            ..Self::found(topic, text)
        }
    }

    fn of(
        topic: &'static str,
        Diagnostic {
            severity,
            summary,
            location,
            help,
            ..
        }: Diagnostic,
    ) -> Self {
        let standing = if severity == Severity::Error {
            Standing::Missing
        } else {
            Standing::Limited
        };

        Self {
            standing,
            topic,
            text: summary + &location.map(|at| format!(" ({at})")).unwrap_or_default(),
            help,
        }
    }
}

pub fn examine(options: &Options, watch: Watch) -> Vec<Check> {
    let (mut checks, of_config) = match RootModule::open(options, &mut Vec::new()) {
        Ok(root) => (surroundings(&root, options), root.config.diagnostics),
        Err(error) => return vec![Check::of("directory", error)],
    };

    let sample = Options {
        is_sample: true,
        has_history: false,
        ..options.clone()
    };

    match Run::new(options).and_then(|run| Audit::new(&run, &sample, watch)) {
        Ok(audit) => {
            let state = &audit.inputs().state;
            let serial = state
                .serial
                .map(|serial| format!(", serial {serial}"))
                .unwrap_or_default();

            let size = counted(state.objects.len(), "object");
            checks.push(Check::found(
                "state",
                format!("{}{serial}, {size}", state.name),
            ));

            match options.plan.is_some() && options.live.is_none_or(|mode| mode == LiveMode::None) {
                true => checks.push(Check::found(
                    "live",
                    "from the plan; no credentials were tried",
                )),
                false => checks.extend(reads(&audit)),
            }

            let is_new = |found: &Diagnostic| !of_config.contains(found);
            checks.extend(
                audit
                    .diagnostics()
                    .into_iter()
                    .filter(is_new)
                    .map(|found| Check::of("audit", found)),
            );
        }
        Err(error) => checks.push(Check::of("audit", error)),
    }

    checks
}

fn surroundings(root: &RootModule, options: &Options) -> Vec<Check> {
    let workdir = &root.workdir;
    let tool = root.tool(options);
    let mut checks = vec![
        Check::found("directory", workdir.root.display()),
        Check::found("backend", root.backend()),
        Check::found("workspace", &workdir.workspace),
        match Some(tool.name()).filter(|name| tool.has(name)) {
            Some(name) => Check::found("program", name),
            None => {
                let help = "only binary plans and some backends need it";
                Check::limited(
                    "program",
                    format!("{} is not on the PATH", tool.name()),
                    help,
                )
            }
        },
    ];

    checks.splice(
        1..1,
        match &root.config.diagnostics[..] {
            _ if root.config.is_missing() => {
                vec![Check::limited(
                    "config",
                    "there is no .tf file",
                    "name the root module's directory",
                )]
            }
            [] => vec![Check::found(
                "config",
                counted(root.config.own_files().len(), "file"),
            )],
            faults => faults
                .iter()
                .map(|fault| Check::of("config", fault.clone()))
                .collect(),
        },
    );

    for (source, locked) in &root.lock.providers {
        let name = format!("{source} {}", locked.version);
        checks.push(match is_installed(locked, workdir, &options.env) {
            true => Check::found("provider", name),
            false => Check::limited(
                "provider",
                format!("{name} is not installed"),
                "run `terraform init`",
            ),
        });
    }

    let is_credential = |name: &&String| {
        is_secret_name(name) && SERVICES.iter().any(|start| name.starts_with(start))
    };

    let exported = join(options.env.0.keys().filter(is_credential), ", ");
    checks.extend((!exported.is_empty()).then(|| Check::found("exported", exported)));
    checks.push(match &options.data_dir {
        Some(dir) => Check::found("records", dir.display()),
        None => Check::limited(
            "records",
            "there is no home directory",
            "set XDG_DATA_HOME, for history and undo",
        ),
    });

    checks
}

/// One for each provider and outcome.
fn reads(audit: &Audit) -> Vec<Check> {
    let mut types: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for subject in audit.cases.iter().map(|case| &case.subject) {
        let Some(provider) = provider_of(subject, &audit.evaluation) else {
            continue;
        };

        let alias = provider
            .alias
            .as_ref()
            .map(|alias| format!(".{alias}"))
            .unwrap_or_default();

        let failure = match &subject.reading.live {
            Live::Read(_) | Live::Gone => None,
            Live::NotFetched(reason) => Some((false, audit.secrets.scrub(&reason.to_string()))),
            Live::Failed(reason) => Some((true, audit.secrets.scrub(&reason.to_string()))),
        };

        types
            .entry((format!("{}{alias}", provider.source), failure))
            .or_default()
            .push(subject.address.type_name());
    }

    let check = |provider: String, failure: Option<(bool, String)>, types: Vec<&str>| {
        let types = some_of(types.iter());
        let Some((has_failed, reason)) = failure else {
            return Check::found("live", format!("{provider}: read {types}"));
        };

        let check = Check::limited("live", format!("{provider}: did not read {types}"), &reason);
        Check {
            standing: if has_failed {
                Standing::Missing
            } else {
                check.standing
            },
            ..check
        }
    };

    types
        .into_iter()
        .map(|((provider, failure), types)| check(provider, failure, types))
        .collect()
}
