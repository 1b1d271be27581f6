//! Chooses a fetcher for each object, and runs many at once.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::api::{self, Context};
use super::provider::Providers;
use super::{Direct, Fetcher, Live, Plugins, Question, Reading, Request, plan};
use crate::config::{Environment, LockFile, Workdir};
use crate::model::{
    Diagnostic, ProviderConfig, ProviderSource, ResourceName, Schema, Unknown, Value,
};
use crate::state::{Change, Plan};
use crate::system::Network;

/// The most objects under way at once for one provider block. Each has its own, so a slow one holds up no other.
const CONCURRENCY: usize = 32;

const TICK: std::time::Duration = std::time::Duration::from_millis(100);

const WITHOUT_PLAN: &str = "pass --plan to see its drift, removed attributes and reordered lists";

/// Who may be asked. A plan always may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    pub providers: bool,
    pub apis: bool,
}

/// The fetchers of one audit. Providers stay running, and their objects in memory, for as long as it lives.
pub struct Registry {
    providers: Providers,
    apis: Vec<Box<dyn Fetcher>>,
    plan: Option<plan::Refreshed>,
    cancel: CancellationToken,
    runtime: Runtime,
}

impl Registry {
    pub fn new(
        workdir: &Workdir,
        lock: &LockFile,
        env: &Environment,
        plugins: Plugins,
        plan: Option<Arc<Plan>>,
        cancel: CancellationToken,
    ) -> Result<Self, Diagnostic> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build();
        let runtime = runtime
            .map_err(|error| Diagnostic::error(format!("cannot start the fetchers: {error}")))?;
        let context = Arc::new(Context {
            env: env.clone(),
            dir: workdir.root.clone(),
            network: Network::new(env),
        });
        Ok(Self {
            providers: Providers::new(workdir, lock, env),
            apis: plugins
                .fetchers(&context)
                .chain(api::all(&context))
                .collect(),
            plan: plan.map(plan::Refreshed),
            cancel,
            runtime,
        })
    }

    pub fn has_provider(&self, source: &ProviderSource) -> bool {
        self.providers.has(source)
    }

    /// The installed provider's own schema. This may start it.
    pub fn provider_schema(
        &self,
        source: &ProviderSource,
        resource: &ResourceName,
    ) -> Option<Arc<Schema>> {
        self.runtime.block_on(
            self.cancel
                .run_until_cancelled(self.providers.schema_of(source, resource)),
        )?
    }

    pub fn credentials(&self) -> impl Iterator<Item = Value> {
        self.apis
            .iter()
            .filter_map(|fetcher| fetcher.credentials())
            .map(Value::from)
    }

    /// What a direct fetcher knows of a type.
    pub fn schema(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.apis
            .iter()
            .find_map(|fetcher| fetcher.schema(type_name))
    }

    async fn fetch(&self, request: &Request, sources: Sources) -> Result<Reading, String> {
        let api = self
            .apis
            .iter()
            .find(|api| sources.apis && api.covers(request))
            .map(|api| &**api);
        if sources.providers && self.providers.covers(request) {
            let mut reading = self.providers.fetch(request).await?;
            if let Some(api) =
                api.filter(|api| reading.live != Live::Gone && api.sees_more(request))
            {
                reading.direct = api
                    .fetch(request)
                    .await
                    .map_or_else(unseen, |other| other.direct);
            }
            return Ok(reading);
        }
        let plan = self
            .plan
            .as_ref()
            .filter(|plan| plan.covers(request))
            .map(|plan| plan as &dyn Fetcher);
        let source = &request.provider.source;
        let reason = match (api.or(plan), sources.providers, sources.apis) {
            (Some(fetcher), ..) => return fetcher.fetch(request).await,
            _ if self.plan.is_some() => "it is not in the plan".into(),
            (None, false, false) => format!("{}; {WITHOUT_PLAN}", Live::NOT_ASKED),
            // Terraform's own resources exist nowhere but in the state.
            _ if source.is_built_in() => return Ok(Live::Read(request.attributes().clone()).into()),
            (None, true, false) => {
                return Err(format!(
                    "the provider {source} is not installed; run `terraform init`"
                ));
            }
            (None, true, true) => {
                format!("{source} is not installed; run `terraform init`, or {WITHOUT_PLAN}")
            }
            (None, false, true) => format!("no direct fetcher covers this type; {WITHOUT_PLAN}"),
        };
        Ok(Live::NotFetched(crate::model::text::shared(&reason)).into())
    }

    /// `arrived` gets each result with the index of its item, and `None` at every tick. What is cancelled never arrives.
    fn run_all<'a, Item, T, Job: Future<Output = T>>(
        &self,
        items: &'a [Item],
        lane: impl Fn(&Item) -> &Arc<ProviderConfig>,
        job: impl Fn(&'a Item) -> Job,
        (cancel, mut arrived): (&CancellationToken, impl FnMut(Option<(usize, T)>)),
    ) {
        let mut lanes: HashMap<*const ProviderConfig, Vec<usize>> = HashMap::new();
        items.iter().enumerate().for_each(|(index, item)| {
            lanes
                .entry(Arc::as_ptr(lane(item)))
                .or_default()
                .push(index)
        });
        let job = &job;
        let lane = |indexes| {
            stream::iter(indexes)
                .map(move |index: usize| async move { (index, job(&items[index]).await) })
                .buffer_unordered(CONCURRENCY)
        };
        let mut all = std::pin::pin!(
            stream::select_all(lanes.into_values().map(lane)).take_until(cancel.cancelled())
        );
        self.runtime.block_on(async {
            let mut ticks = tokio::time::interval(TICK);
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                tokio::select! {
                    biased;
                    _ = ticks.tick() => arrived(None),
                    result = all.next() => if result.is_some() { arrived(result) } else { break },
                }
            }
        });
    }

    /// `arrived` gets one reading for each request, with its index, and ten times a second `None`.
    pub fn fetch_all(
        &self,
        requests: &[Request],
        sources: Sources,
        mut arrived: impl FnMut(Option<(usize, Reading)>),
    ) {
        let mut is_missing = vec![true; requests.len()];
        let take = |arrival: Option<(usize, Result<Reading, String>)>| {
            arrived(arrival.map(|(index, result)| {
                is_missing[index] = false;
                (
                    index,
                    result.unwrap_or_else(|why| Live::Failed(why.into()).into()),
                )
            }))
        };
        self.run_all(
            requests,
            |request| &request.provider,
            |request| self.fetch(request, sources),
            (&self.cancel, take),
        );
        for index in (0..requests.len()).filter(|index| is_missing[*index]) {
            arrived(Some((index, Live::Failed(Live::CANCELLED.into()).into())));
        }
    }

    /// What its provider plans for each object, with no new read. `None` for one that no provider has read.
    pub fn plan_all(
        &self,
        questions: &[Question],
        validate: bool,
    ) -> Vec<Option<Result<Change, String>>> {
        let (plan, never) = (
            |question| self.providers.plan(question, validate),
            CancellationToken::new(),
        );
        let mut answers: Vec<_> = questions.iter().map(|_| None).collect();
        let take = |arrival: Option<(usize, _)>| {
            arrival
                .into_iter()
                .for_each(|(index, answer)| answers[index] = answer)
        };
        self.run_all(
            questions,
            |question| &question.instance.provider,
            plan,
            (&never, take),
        );
        answers
    }
}

fn unseen(reason: String) -> Direct {
    let why = Unknown::Other(format!(
        "what its provider does not read back was not checked: {reason}"
    ));
    Direct {
        reply: Value::Null,
        in_force: why.into(),
    }
}
