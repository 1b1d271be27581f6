//! Copying and saving. Neither ever holds a secret, not even one that is revealed.

use std::path::PathBuf;

use crate::audit::Cell;
use crate::model::text::{clip, join, printable};
use crate::report::{self, Format};
use crate::tui::keys::Context;
use crate::tui::messages::{Effect, Job};
use crate::tui::state::{App, Cursor, Dialog, Id, Question};
use crate::tui::theme::Role;

impl App {
    fn copies(&self) -> Vec<(String, String)> {
        let Some(session) = &self.session else {
            return Vec::new();
        };

        let items = self
            .list
            .sections
            .iter()
            .flat_map(|section| &section.bundles)
            .flatten()
            .map(|item| session.id(*item));

        let address = |id: Id| match id {
            Id::Finding(address, _) | Id::Resource(address) => address.to_string(),
            Id::Unchecked(address) => address,
        };

        let mut addresses: Vec<String> = match (&self.walk, self.list.selected().first()) {
            (Some(_), _) => self
                .finding()
                .iter()
                .map(|finding| finding.address.to_string())
                .collect(),
            _ if !self.marks.is_empty() => items
                .filter(|id| self.marks.contains(id))
                .map(address)
                .collect(),
            (None, item) => item
                .map(|item| address(session.id(*item)))
                .into_iter()
                .collect(),
        };

        let mut seen = std::collections::HashSet::new();
        addresses.retain(|address| seen.insert(address.clone()));
        let targets = addresses
            .iter()
            .filter_map(|address| Some(format!("-target={}", shlex::try_quote(address).ok()?)));

        let mut all = vec![
            ("the address".into(), addresses.join("\n")),
            ("the -target".into(), join(targets, " ")),
        ];

        let in_tree = self
            .tree
            .selected()
            .filter(|_| self.walk.is_none())
            .map(|entry| &entry.node.cells);

        let cells = in_tree
            .or(self.finding().map(|finding| &finding.cells))
            .into_iter()
            .flatten();

        let text = |cell: &Cell| {
            let value = cell
                .value()
                .filter(|value| **value != crate::model::Value::Sensitive)?;

            // A paste must not carry escape sequences either.
            Some(value.as_str().map_or_else(
                || value.to_string(),
                |text| join(text.split('\n').map(printable), "\n"),
            ))
        };

        let values = ["config", "state", "live"].iter().zip(cells);
        all.extend(
            values.filter_map(|(side, cell)| Some((format!("the {side} value"), text(cell)?))),
        );

        all.extend(
            self.fix()
                .map(|fix| ("the diff".into(), fix.diff.to_string())),
        );

        all.push(("the command".into(), self.commands(usize::MAX).join("\n")));
        all.retain(|(_, text)| !text.is_empty());
        all
    }

    pub(super) fn offer_copies(&mut self) {
        if let (Context::Summary, Some(session)) = (self.context(), &self.session) {
            let commands = self.log.commands(&session.audit.tool());
            return match commands.is_empty() {
                true => self.say(Role::Muted, "There is no command to run."),
                false => self
                    .effects
                    .push(Effect::Copy("the commands".into(), commands.join("\n"))),
            };
        }

        let entry = |(what, text): (String, String)| {
            let label = format!(
                "{:<14}{}",
                what.trim_start_matches("the "),
                clip(&printable(&text.replace('\n', " ")), 300)
            );

            (label, Effect::Copy(what, text))
        };

        match self.copies().into_iter().map(entry).collect::<Vec<_>>() {
            entries if entries.is_empty() => {
                self.say(Role::Muted, "There is nothing to copy here.")
            }
            entries => self.open(Dialog::Menu {
                title: "Copy",
                entries,
                cursor: Cursor::default(),
            }),
        }
    }

    pub(super) fn copy_bug_report(&mut self) {
        match self
            .finding()
            .filter(|finding| finding.cause.is_some())
            .zip(self.session.as_ref())
        {
            Some((finding, session)) => {
                let text = report::bug::report(
                    finding,
                    &session.audit.resource(finding.resource).provider,
                );

                self.effects.push(Effect::Copy(
                    "a bug report (read it before you post it)".into(),
                    text,
                ));
            }
            None => self.say(Role::Muted, "A bug report takes a finding with a cause."),
        }
    }

    pub(super) fn ask_for_file_name(&mut self) {
        self.prompt(Question::FileName, "tfsettle-report.txt".into());
    }

    pub(super) fn save(&mut self, path: PathBuf) {
        let (Some(session), mut bytes) = (&self.session, Vec::new()) else {
            return;
        };

        if Format::of_file(&path)
            .print(&mut bytes, &session.report)
            .is_ok()
        {
            self.start(Job::Save(path, bytes));
        }
    }
}
