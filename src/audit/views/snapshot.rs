//! An audit in one file, to be opened where there are no credentials.
//!
//! It holds the redacted views and not the inputs: with its secrets taken out, a state would give other findings.

use std::borrow::Cow;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Node, Report, ResourceView, Review};
use crate::audit::{Audit, Proving};
use crate::config::deep_json;
use crate::model::Diagnostic;
use crate::model::text::{join, printable, printable_json};
use crate::state::Input;
use crate::system::save_private;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    tfsettle_snapshot: u32,
    taken: String,
    tool: String,
    patch: String,
    report: Report,
    objects: Vec<Object>,
}

#[derive(Serialize, Deserialize)]
struct Object {
    view: ResourceView,
    tree: Vec<Node>,
}

fn version_of(text: &str) -> serde_json::Result<Option<u32>> {
    #[derive(Deserialize)]
    struct Versioned {
        tfsettle_snapshot: Option<u32>,
    }

    serde_json::from_str::<Versioned>(text).map(|file| file.tfsettle_snapshot)
}

impl Snapshot {
    pub fn take(review: &dyn Review) -> Self {
        let trees = review.trees(true);
        let object = |index| Object {
            view: review.resource(index),
            tree: trees(index),
        };

        Self {
            tfsettle_snapshot: VERSION,
            taken: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            tool: review.tool(),
            patch: review.patch(),
            report: review.report(Proving::All),
            objects: (0..review.resource_count()).map(object).collect(),
        }
    }

    /// It is read back first, so that a fault shows where the audit can still be run again.
    pub fn into_text(self) -> Result<String, Diagnostic> {
        let failure = |why: String| {
            Diagnostic::error(format!("the snapshot {why}")).help("narrow it with --target")
        };

        let text = serde_json::to_string(&self)
            .map_err(|error| failure(format!("cannot be made: {error}")))?;
        drop(self);
        let text = match printable_json(&text) {
            Cow::Owned(escaped) => escaped,
            Cow::Borrowed(_) => text,
        };

        if text.len() >= Input::MAX_SIZE {
            return Err(failure(format!(
                "would be larger than the limit of {} MiB",
                Input::MAX_SIZE >> 20
            )));
        }

        Self::parse(&text).map_err(failure)?;
        Ok(text + "\n")
    }

    /// It replaces an earlier snapshot, and no other file.
    pub fn save(text: &str, path: &Path) -> Result<(), Diagnostic> {
        let earlier = path
            .is_file()
            .then(|| Input::from(path.to_owned()).text().ok())
            .flatten();

        let may_replace =
            earlier.is_some_and(|text| text.is_empty() || matches!(version_of(&text), Ok(Some(_))));
        save_private(path, text.as_bytes(), may_replace).map_err(|error| {
            Diagnostic::error(format!("cannot create {}: {error}", path.display()))
                .help("give another name; only an earlier snapshot is replaced")
        })
    }

    pub(super) fn read(input: &Input) -> Result<Self, Diagnostic> {
        input
            .text()
            .and_then(|text| Self::parse(&text))
            .map_err(|why| {
                Diagnostic::error(format!("the snapshot {input} {why}"))
                    .help("--snapshot takes a file that `tfsettle snapshot -o FILE` wrote")
            })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        // The parser's own words can quote a value, and a wrong file may be a state.
        let damaged = |error: serde_json::Error| match error.classify() {
            serde_json::error::Category::Eof => "is cut off".into(),
            _ => format!(
                "is damaged at line {} column {}",
                error.line(),
                error.column()
            ),
        };

        deep_json::check_depth(text).map_err(|too_deep| too_deep.to_string())?;

        let is_json = text.trim_start().starts_with('{');
        let mut snapshot: Self = match is_json
            .then(|| version_of(text))
            .transpose()
            .map_err(damaged)?
            .flatten()
        {
            Some(VERSION) => deep_json::parse_object(text).map_err(damaged)?,
            Some(other) => {
                return Err(format!(
                    "is version {other}, and this tfsettle reads version {VERSION}"
                ));
            }
            None => return Err("is some other kind of file".into()),
        };

        snapshot.disarm();
        if snapshot.is_coherent() {
            Ok(snapshot)
        } else {
            Err("is damaged: its parts do not belong together".into())
        }
    }

    fn is_coherent(&self) -> bool {
        let Report {
            resources,
            findings,
            groups,
            unchecked,
            ..
        } = &self.report;

        let count = self.objects.len();
        let mut indexes = findings
            .iter()
            .map(|finding| finding.resource)
            .chain(unchecked.iter().flat_map(|u| u.resource));

        resources.len() == count
            && indexes.all(|index| index < count)
            && groups.iter().all(|group| {
                group
                    .members
                    .iter()
                    .max()
                    .is_some_and(|last| *last < findings.len())
            })
    }

    /// These texts were made safe to print by whoever wrote the file, who need not have been tfsettle.
    fn disarm(&mut self) {
        fn line(text: &mut String) {
            *text = printable(text).into_owned();
        }

        fn labels(nodes: &mut [Node]) {
            for node in nodes {
                line(&mut node.label);
                labels(&mut node.children);
            }
        }

        let diff = |text: &str| {
            let lines = text.split_inclusive('\n').map(|whole| {
                let content = whole
                    .strip_suffix("\r\n")
                    .or(whole.strip_suffix('\n'))
                    .unwrap_or(whole);

                join(content.split('\t').map(printable), "\t") + &whole[content.len()..]
            });

            lines.collect::<String>()
        };

        self.patch = diff(&self.patch);
        [&mut self.tool, &mut self.taken].into_iter().for_each(line);
        self.objects
            .iter_mut()
            .for_each(|object| labels(&mut object.tree));

        self.report
            .unchecked
            .iter_mut()
            .for_each(|entry| line(&mut entry.address));

        for finding in &mut self.report.findings {
            finding
                .cause
                .iter_mut()
                .chain(&mut finding.rule)
                .for_each(|name| line(name.to_mut()));

            for fix in finding.fixes.iter_mut().map(std::sync::Arc::make_mut) {
                fix.command.iter_mut().for_each(line);
                fix.diff = diff(&fix.diff).into();
            }
        }
    }
}

impl Review for Snapshot {
    fn report(&self, _: Proving) -> Report {
        Report {
            taken: Some(self.taken.clone()),
            is_proved: true,
            ..self.report.clone()
        }
    }

    fn resource_count(&self) -> usize {
        self.objects.len()
    }

    fn resource(&self, index: usize) -> ResourceView {
        self.objects[index].view.clone()
    }

    fn tree(&self, index: usize) -> Vec<Node> {
        self.objects[index].tree.clone()
    }

    fn trees(&self, _: bool) -> Box<dyn Fn(usize) -> Vec<Node> + '_> {
        Box::new(|index| self.tree(index))
    }

    fn tool(&self) -> String {
        self.tool.clone()
    }

    fn patch(&self) -> String {
        self.patch.clone()
    }

    fn audit(&self) -> Result<&Audit, Diagnostic> {
        Err(
            Diagnostic::error("a snapshot holds neither the files nor their secrets").help(
                "to make its edits in a checkout, run `tfsettle fix --snapshot FILE | git apply`",
            ),
        )
    }
}
