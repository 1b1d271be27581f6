//! The same inputs, for another release of a provider.

use std::sync::Arc;

use super::{Inputs, Options};
use crate::live::{Plugins, Release, ReleaseFinder, ReleaseSpec, Surroundings};
use crate::model::Diagnostic;
use crate::state::Tool;

impl Inputs {
    pub fn find_release(&self, spec: &ReleaseSpec, may_fetch: bool) -> Result<Release, Diagnostic> {
        let directory = &self.directory;
        let finder = ReleaseFinder {
            lock: &directory.lock,
            tool: Tool {
                workdir: &directory.workdir,
                env: &directory.env,
                tofu: directory.lock.by_tofu,
            },
            may_fetch,
        };

        finder.find(spec)
    }

    /// The rules still go by the locked version, so that no finding ends merely because a rule says that it is fixed.
    pub fn with_release(&self, release: &Release, options: &Options) -> Result<Self, Diagnostic> {
        let surroundings = Surroundings {
            workdir: &self.directory.workdir,
            lock: &self.directory.lock,
            env: &self.directory.env,
            parallelism: options.parallelism(),
        };

        let plugins = Plugins::load(&options.fetchers, &options.env)?;
        let fetchers = self.run.fetchers(surroundings, plugins);

        Ok(Self {
            fetchers: Arc::new(fetchers.with_release(release)),
            ..self.clone()
        })
    }
}
