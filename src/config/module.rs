//! The declarations of one module, with override files merged in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::resource::Resource;
use super::symbol::ProviderName;
use super::syntax::{Attribute, Block, Body, ExprKind};
use crate::model::{Diagnostic, Mode, ProviderSource, ResourceName, Str, Unknown};

#[derive(Default)]
pub struct Module {
    /// As `path.module` has it.
    pub dir: PathBuf,
    /// A file that did not load, and which may declare anything.
    pub broken_file: Option<PathBuf>,
    pub variables: BTreeMap<Str, Block>,
    pub locals: BTreeMap<Str, Attribute>,
    pub outputs: BTreeMap<Str, Block>,
    pub resources: BTreeMap<ResourceName, Arc<Resource>>,
    pub calls: BTreeMap<Str, Call>,
    pub providers: BTreeMap<ProviderName, Block>,
    /// `backend` or `cloud`.
    pub backend: Option<Block>,
    /// What OpenTofu's `encryption` blocks hold.
    pub encryption: Vec<Body>,
    /// `moved`, `removed` and `import`.
    pub statements: Vec<Block>,
    /// `check` and `action`.
    pub checks: Vec<Block>,
    provider_sources: BTreeMap<Str, ProviderSource>,
}

pub struct Call {
    pub block: Block,
    /// Or why it could not be loaded.
    pub module: Result<Module, Unknown>,
}

/// Gathers a module's files. Overrides come last.
#[derive(Default)]
pub struct Declarations {
    module: Module,
    named: BTreeMap<(Str, Vec<Str>), Block>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Module {
    pub fn provider_source(&self, local_name: &str) -> ProviderSource {
        let implied = || {
            ProviderSource::new(if local_name == "terraform" {
                "builtin/terraform"
            } else {
                local_name
            })
        };

        self.provider_sources
            .get(local_name)
            .cloned()
            .unwrap_or_else(implied)
    }
}

impl Declarations {
    pub fn add(&mut self, file: &Body, is_override: bool) {
        for block in &file.blocks {
            match (&*block.kind, block.labels.len()) {
                ("resource" | "data" | "ephemeral", 2)
                | ("variable" | "output" | "module" | "provider", 1) => {
                    self.add_named(block, is_override);
                }
                (
                    "resource" | "data" | "ephemeral" | "variable" | "output" | "module"
                    | "provider",
                    _,
                ) => {
                    self.diagnostics.push(
                        block
                            .span
                            .error(format!("this {} block has the wrong labels", block.kind)),
                    );

                    self.module.broken_file = Some(block.span.source.path.clone());
                }
                ("locals", _) => block
                    .body
                    .attributes
                    .iter()
                    .for_each(|local| self.add_local(local, is_override)),
                ("check" | "action", _) => self.module.checks.push(block.clone()),
                ("terraform", _) => self.add_settings(&block.body),
                ("moved" | "removed" | "import", _) => self.module.statements.push(block.clone()),
                _ => {}
            }
        }
    }

    fn add_named(&mut self, block: &Block, is_override: bool) {
        let alias = block
            .body
            .text("alias")
            .filter(|_| &*block.kind == "provider");

        let key = (
            block.kind.clone(),
            block.labels.iter().chain(alias).cloned().collect(),
        );

        match (self.named.get_mut(&key), is_override) {
            (Some(base), true) => merge(&mut base.body, &block.body),
            (Some(first), false) => {
                let summary = format!(
                    "this {} is already declared at {}",
                    block.kind,
                    first.span.location()
                );

                self.diagnostics.push(block.span.error(summary));
            }
            (None, true) if &*block.kind != "provider" => {
                self.diagnostics.push(
                    block
                        .span
                        .error(format!("there is no such {} to override", block.kind)),
                );
            }
            (None, _) => drop(self.named.insert(key, block.clone())),
        }
    }

    fn add_local(&mut self, local: &Attribute, is_override: bool) {
        match self.module.locals.get(&local.name) {
            Some(first) if !is_override => {
                let summary = format!(
                    "local.{} is already declared at {}",
                    local.name,
                    first.span.location()
                );

                self.diagnostics.push(local.span.error(summary));
            }
            _ => drop(self.module.locals.insert(local.name.clone(), local.clone())),
        }
    }

    fn add_settings(&mut self, settings: &Body) {
        if let Some(backend) = settings
            .blocks_of("backend")
            .chain(settings.blocks_of("cloud"))
            .next()
        {
            self.module.backend = Some(backend.clone());
        }

        self.module.encryption.extend(
            settings
                .blocks_of("encryption")
                .map(|block| block.body.clone()),
        );

        for required in settings
            .blocks_of("required_providers")
            .flat_map(|block| &block.body.attributes)
        {
            let ExprKind::Object(members) = &required.value.kind else {
                continue;
            };

            for (key, value) in members {
                if let (ExprKind::String(key), ExprKind::String(source)) = (&key.kind, &value.kind)
                    && &**key == "source"
                {
                    self.module
                        .provider_sources
                        .insert(required.name.clone(), ProviderSource::new(source));
                }
            }
        }
    }

    /// `load_call` loads the module that a `module` block names.
    pub fn finish(
        self,
        dir: PathBuf,
        mut load_call: impl FnMut(&Block) -> Result<Module, Unknown>,
    ) -> Module {
        let mut module = Module { dir, ..self.module };
        for ((kind, labels), block) in self.named {
            let name = labels[0].clone();
            match &*kind {
                "variable" => drop(module.variables.insert(name, block)),
                "output" => drop(module.outputs.insert(name, block)),
                "provider" => drop(
                    module
                        .providers
                        .insert((name, labels.get(1).cloned()), block),
                ),
                "module" => drop(module.calls.insert(
                    name,
                    Call {
                        module: load_call(&block),
                        block,
                    },
                )),
                kind => {
                    let resource = ResourceName {
                        mode: mode_of(kind),
                        type_name: name,
                        name: labels[1].clone(),
                    };

                    module
                        .resources
                        .insert(resource, Arc::new(Resource::new(block)));
                }
            }
        }

        module
    }
}

pub fn mode_of(keyword: &str) -> Mode {
    match keyword {
        "data" => Mode::Data,
        "ephemeral" => Mode::Ephemeral,
        _ => Mode::Managed,
    }
}

/// An attribute replaces its namesake, and blocks replace all of their kind. `lifecycle` merges by argument.
fn merge(base: &mut Body, over: &Body) {
    for attribute in &over.attributes {
        let is_empty_list =
            matches!(&attribute.value.kind, ExprKind::Tuple(items) if items.is_empty());
        if !(&*attribute.name == "ignore_changes" && is_empty_list) {
            base.attributes
                .retain(|earlier| earlier.name != attribute.name);
            base.blocks
                .retain(|earlier| *earlier.effective_kind() != attribute.name);
            base.attributes.push(attribute.clone());
        }
    }

    let is_lifecycle = |block: &Block| &*block.kind == "lifecycle";
    let replaced = |kind: &Str| {
        over.blocks
            .iter()
            .any(|block| block.effective_kind() == kind)
    };

    base.blocks
        .retain(|earlier| is_lifecycle(earlier) || !replaced(earlier.effective_kind()));
    base.attributes.retain(|earlier| !replaced(&earlier.name));
    for block in &over.blocks {
        match base
            .blocks
            .iter_mut()
            .find(|earlier| is_lifecycle(earlier) && is_lifecycle(block))
        {
            Some(lifecycle) => merge(&mut lifecycle.body, &block.body),
            None => base.blocks.push(block.clone()),
        }
    }
}
