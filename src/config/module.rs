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
        match self.provider_sources.get(local_name) {
            Some(source) => source.clone(),
            None if local_name == "terraform" => ProviderSource::built_in(),
            None => ProviderSource::new(local_name),
        }
    }
}

impl Declarations {
    pub fn add(&mut self, file: &Body, is_override: bool) {
        for block in &file.blocks {
            match &*block.kind {
                "resource" | "data" | "ephemeral" => self.add_named(block, 2, is_override),
                "variable" | "output" | "module" | "provider" => {
                    self.add_named(block, 1, is_override)
                }
                "locals" => {
                    for local in &block.body.attributes {
                        self.add_local(local, is_override);
                    }
                }
                "check" | "action" => self.module.checks.push(block.clone()),
                "terraform" => self.add_settings(&block.body),
                "moved" | "removed" | "import" => self.module.statements.push(block.clone()),
                _ => {}
            }
        }
    }

    fn add_named(&mut self, block: &Block, label_count: usize, is_override: bool) {
        if block.labels.len() != label_count {
            let summary = format!("this {} block has the wrong labels", block.kind);
            self.diagnostics.push(block.span.error(summary));
            self.module.broken_file = Some(block.span.source.path.clone());
            return;
        }

        let is_provider = &*block.kind == "provider";
        let alias = block.body.text("alias").filter(|_| is_provider);
        let names = block.labels.iter().chain(alias).cloned().collect();
        let key = (block.kind.clone(), names);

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
            (None, true) if !is_provider => {
                let summary = format!("there is no such {} to override", block.kind);
                self.diagnostics.push(block.span.error(summary));
            }
            (None, _) => {
                self.named.insert(key, block.clone());
            }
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
            _ => {
                self.module.locals.insert(local.name.clone(), local.clone());
            }
        }
    }

    fn add_settings(&mut self, settings: &Body) {
        let mut backends = settings
            .blocks_of("backend")
            .chain(settings.blocks_of("cloud"));
        if let Some(backend) = backends.next() {
            self.module.backend = Some(backend.clone());
        }

        for encryption in settings.blocks_of("encryption") {
            self.module.encryption.push(encryption.body.clone());
        }

        for required_providers in settings.blocks_of("required_providers") {
            self.add_provider_sources(&required_providers.body);
        }
    }

    fn add_provider_sources(&mut self, required_providers: &Body) {
        for required in &required_providers.attributes {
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
                "variable" => {
                    module.variables.insert(name, block);
                }
                "output" => {
                    module.outputs.insert(name, block);
                }
                "provider" => {
                    let alias = labels.get(1).cloned();
                    module.providers.insert((name, alias), block);
                }
                "module" => {
                    let call = Call {
                        module: load_call(&block),
                        block,
                    };
                    module.calls.insert(name, call);
                }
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
    override_attributes(base, over);
    override_blocks(base, over);
}

fn override_attributes(base: &mut Body, over: &Body) {
    for attribute in &over.attributes {
        let name = &attribute.name;
        let is_empty_list =
            matches!(&attribute.value.kind, ExprKind::Tuple(items) if items.is_empty());
        if &**name == "ignore_changes" && is_empty_list {
            continue;
        }

        base.attributes.retain(|earlier| earlier.name != *name);
        base.blocks
            .retain(|earlier| earlier.effective_kind() != name);
        base.attributes.push(attribute.clone());
    }
}

fn override_blocks(base: &mut Body, over: &Body) {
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
        if is_lifecycle(block)
            && let Some(lifecycle) = base.blocks.iter_mut().find(|earlier| is_lifecycle(earlier))
        {
            merge(&mut lifecycle.body, &block.body);
        } else {
            base.blocks.push(block.clone());
        }
    }
}
