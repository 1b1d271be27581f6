//! Opens the directory, and gets its state.

use std::path::PathBuf;

use super::Options;
use crate::config::{Configuration, LockFile, VariableSources, Workdir};
use crate::diagnose::{Secrets, is_secret_name};
use crate::live::Sources;
use crate::model::{Diagnostic, Value};
use crate::state::{Declaration, Schemas, Source, State, Store, Tool};
use crate::system::Io;

pub struct RootModule {
    pub workdir: Workdir,
    pub lock: LockFile,
    pub config: Configuration,
    source: Source,
}

impl RootModule {
    pub fn open(options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let mut workdir = Workdir::open(&options.dir, options.workspace.as_deref(), &options.env)?;
        let lock = LockFile::read(&workdir.root)
            .map_err(|error| diagnostics.push(error))
            .unwrap_or_default();

        let load = |workdir: &Workdir| {
            let inputs = VariableSources::new(&options.env, &options.variables);
            Configuration::load(
                workdir,
                inputs,
                options.env.get("HOME").map(PathBuf::from),
                lock.by_tofu,
            )
        };

        let mut config = load(&workdir);
        let source = match &options.state {
            Some(given) => match Declaration::of_url(&given.to_string(), &options.env) {
                Some(declaration) => Source::Kept(declaration),
                // It is not quoted, since it may hold a password.
                None if given.to_string().contains("://") => {
                    return Err(Diagnostic::error(
                        "--state takes a URL that starts with s3://, gs://, az://, http:// or https://",
                    ));
                }
                None => Source::Given(given.clone()),
            },
            None => Source::Kept(Declaration::of_directory(&workdir, &config)?),
        };

        if let (Source::Kept(declaration), "default") = (&source, &*workdir.workspace)
            && let Some(only) = declaration.only_workspace()
        {
            workdir.workspace = only.to_owned();
            config = load(&workdir);
        }

        Ok(Self {
            workdir,
            lock,
            config,
            source,
        })
    }

    pub fn backend(&self) -> &str {
        match &self.source {
            Source::Kept(declaration) => &declaration.kind,
            Source::Given(_) => "none, as --state is given",
        }
    }

    /// There is none with `--state`, which can name any state in any way.
    pub fn backend_mark(&self, options: &Options) -> Option<String> {
        match (&self.source, &options.state) {
            (Source::Kept(declaration), None) => super::state_marks::backend_mark(declaration),
            _ => None,
        }
    }

    pub fn tool<'a>(&'a self, options: &'a Options) -> Tool<'a> {
        let tofu = self.lock.by_tofu.or(self.config.host.tofu.then_some(true));
        Tool {
            workdir: &self.workdir,
            env: &options.env,
            tofu,
        }
    }

    /// The secrets of the environment and the backend, which another program's error can quote.
    pub fn credentials(&self, options: &Options) -> Vec<Value> {
        let exported = options
            .env
            .0
            .iter()
            .map(|(name, value)| (name.as_str(), Value::from(value.as_str())));

        let settings = if let Source::Kept(declaration) = &self.source {
            &declaration.settings
        } else {
            &Value::Null
        };

        let all = exported.chain(
            settings
                .entries()
                .map(|(name, value)| (&**name, value.clone())),
        );

        all.filter(|(name, _)| is_secret_name(name) && !matches!(*name, "PWD" | "OLDPWD"))
            .map(|(_, value)| value)
            .collect()
    }

    fn scrubbed(&self, options: &Options, error: Diagnostic) -> Diagnostic {
        let secrets = Secrets::collect(
            [].into_iter(),
            self.credentials(options).iter(),
            [].into_iter(),
        );

        Diagnostic {
            summary: secrets.scrub(&error.summary),
            ..error
        }
    }

    /// The local state before its last write.
    pub fn backup(&self, options: &Options, io: &Io, schemas: &Schemas) -> Option<State> {
        let Source::Kept(declaration) = &self.source else {
            return None;
        };

        let path = declaration
            .backup(self.tool(options))
            .filter(|_| options.has_history)?;

        Source::Given(path.into())
            .read(self.tool(options), io, schemas, Vec::new)
            .ok()
            .map(|(state, _)| state)
    }

    /// Also where it is from. A plan has a state of its own, so with one a backend is neither needed nor contacted.
    pub fn state(
        &self,
        options: &Options,
        io: &Io,
        schemas: &Schemas,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(State, String), Diagnostic> {
        let declared = if let (Source::Kept(own), None) = (&self.source, &options.state) {
            Some(own)
        } else {
            None
        };

        let plan_stands_in = options.plan.is_some() && declared.is_some();
        let from_plan = || (State::default(), "the plan's state".to_owned());
        if plan_stands_in
            && options.sources() == Sources::default()
            && !declared.is_some_and(Declaration::is_local)
        {
            return Ok(from_plan());
        }

        let (state, name) = match self.source.read(self.tool(options), io, schemas, || {
            self.config.passphrases(&options.env)
        }) {
            Err(error) if plan_stands_in && error.location.is_none() => return Ok(from_plan()),
            read => read.map_err(|error| self.scrubbed(options, error))?,
        };

        if state.objects.is_empty() {
            diagnostics.push(Diagnostic::warning(format!(
                "the state {name} holds no resources"
            )));
        }

        if options.plan.is_none() && declared.is_some_and(Declaration::keeps_variables) {
            diagnostics.push(
                Diagnostic::warning("variables that are set in the remote workspace are not read")
                    .help(
                        "pass their values with --var, or a default will look like a pending edit",
                    ),
            );
        }

        Ok((state, name))
    }
}

/// The names in the backend, and the one that is selected.
pub fn workspaces(options: &Options) -> Result<(Vec<String>, String), Diagnostic> {
    if options.snapshot.is_some() {
        return Err(Diagnostic::error("a snapshot holds one workspace"));
    }

    let root = RootModule::open(options, &mut Vec::new())?;
    let Source::Kept(declaration) = &root.source else {
        return Err(Diagnostic::error("a state file has no workspaces").help("leave --state out"));
    };

    let io = Io::new(&options.env)?;
    let names = Store::open(declaration, root.tool(options), &io).workspaces();
    Ok((
        names.map_err(|error| root.scrubbed(options, error))?,
        root.workdir.workspace.clone(),
    ))
}
