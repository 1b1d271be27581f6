//! Walking through the fixes: apply, skip, accept, edit and undo.

use std::sync::Arc;

use crate::audit::FindingView;
use crate::diagnose::Verdict;
use crate::fix::{Bulk, Fix};
use crate::model::Location;
use crate::model::text::counted;
use crate::tui::keys::Action;
use crate::tui::log::LogEntry;
use crate::tui::messages::{Effect, Job, Message};
use crate::tui::session::{Id, Item, Session};
use crate::tui::state::{App, Dialog, Question, Stop, Walk};
use crate::tui::theme::Role;

/// Puts `finding` first, and its stop too. False if no stop has it.
fn rotate_to(stops: &mut [Stop], finding: &Id) -> bool {
    for (index, stop) in stops.iter_mut().enumerate() {
        if let Some(member) = stop.findings.iter().position(|other| other == finding) {
            stop.findings.rotate_left(member);
            stops.rotate_left(index);
            return true;
        }
    }

    false
}

/// One apply ends a pending change, but a rename would destroy the object on the way.
fn needs_fix(finding: &FindingView) -> bool {
    let is_move = |fix: &Arc<Fix>| fix.bulk == Some(Bulk::Rename);
    finding.verdict != Verdict::Pending || finding.fixes.iter().any(is_move)
}

fn why_no_walk(stops: &[Stop], here: Option<&FindingView>) -> Option<&'static str> {
    match here {
        Some(finding) if finding.accepted.is_some() => {
            Some("This is accepted. Take it out of .tfsettle.toml to fix it.")
        }
        Some(finding) if !needs_fix(finding) => {
            Some("This is a real change that one apply ends, so it needs no fix.")
        }
        _ if stops.is_empty() => Some("There is nothing to fix here."),
        _ => None,
    }
}

impl App {
    /// The open findings of each row: of the marked rows if there are any.
    fn open_findings<'a>(
        &'a self,
        session: &'a Session,
    ) -> impl Iterator<Item = Vec<&'a FindingView>> {
        self.list
            .sections
            .iter()
            .flat_map(|section| &section.bundles)
            .flat_map(move |items| self.wanted_findings(items, session))
            .filter(|row| row.first().is_some_and(|first| first.accepted.is_none()))
    }

    /// A finding and its repeats make one row. Each finding of a resource makes its own.
    fn wanted_findings<'a>(
        &self,
        items: &[Item],
        session: &'a Session,
    ) -> Vec<Vec<&'a FindingView>> {
        let is_wanted =
            |item: Item| self.marks.is_empty() || self.marks.contains(&session.id(item));
        if let Item::Resource(index) = items[0]
            && is_wanted(items[0])
        {
            return session.findings_of(index).map(|one| vec![one]).collect();
        }

        let wanted = items.iter().filter(|item| is_wanted(**item));
        let findings = wanted.filter_map(|item| session.finding(&session.id(*item)));
        vec![findings.collect()]
    }

    pub(super) fn begin_walk(&mut self) {
        if !self.is_ready() {
            return;
        }
        let Some(session) = &self.session else { return };

        let mut stops: Vec<Stop> = self
            .open_findings(session)
            .filter(|row| needs_fix(row[0]))
            .map(|row| Stop {
                verdict: row[0].verdict,
                findings: row.into_iter().map(Id::of).collect(),
            })
            .collect();

        let here = self.finding().filter(|_| self.marks.is_empty());
        let starts_here = here.is_some_and(|finding| rotate_to(&mut stops, &Id::of(finding)));
        if !starts_here && let Some(reason) = why_no_walk(&stops, here) {
            return self.say(Role::Muted, reason);
        }

        // A finding that is asked for again is offered again, even if it has outlasted a fix.
        self.walk = Some(Walk {
            stops,
            first_entry: self.log.0.len(),
            ..Walk::default()
        });

        self.walk_on(0);
    }

    pub(super) fn show_summary(&mut self) {
        let walk = self.walk.get_or_insert_default();
        walk.at = walk.stops.len();
        self.scroll = 0;
    }

    /// Goes to the first stop with something left, from `skipped` stops further on.
    pub(super) fn walk_on(&mut self, skipped: usize) {
        let (Some(walk), Some(session)) = (&mut self.walk, &self.session) else {
            return;
        };

        let is_open = |stop: &usize| walk.open_at(*stop, session, &self.log).next().is_some();
        let at = (walk.at + skipped..walk.stops.len())
            .find(is_open)
            .unwrap_or(walk.stops.len());

        walk.at = at;
        walk.choice = 0;
        self.scroll = 0;
    }

    pub(super) fn ask_for_fixes(&mut self) {
        if self.walk.is_some()
            && self.is_final
            && let Some(session) = &self.session
            && let Some(resource) = self.resource()
            && !session.is_proved(resource)
            && self.proving.insert(resource)
        {
            self.start(Job::Prove(session.audit.clone(), resource));
        }
    }

    pub(super) fn act_in_walk(&mut self, action: Action) {
        let count = self.fixes().map_or(0, <[_]>::len);
        let distance = self.distance(action);
        let (Some(walk), Some(session)) = (&mut self.walk, &self.session) else {
            return;
        };

        match (action, distance) {
            (Action::Down | Action::Up, Some(distance)) if !walk.is_over() => {
                let last = count.saturating_sub(1);
                walk.choice = walk.choice.saturating_add_signed(distance).min(last);
                self.scroll = 0;
            }
            (_, Some(distance)) => self.scroll = self.scroll.saturating_add_signed(distance),
            (Action::Back | Action::Quit, _) => self.walk = None,
            _ if self.busy.is_some() => drop(self.is_idle()),
            (Action::Next, _) => self.walk_on(1),
            (Action::Previous, _) => {
                let earlier = (0..walk.at)
                    .rfind(|stop| walk.open_at(*stop, session, &self.log).next().is_some());
                walk.at = earlier.unwrap_or(walk.at);
                self.walk_on(0);
            }
            (Action::Apply, _) if self.is_ready() => self.apply(),
            _ => {}
        }
    }

    fn entry(&self, is_written: bool) -> Option<LogEntry> {
        let finding = self.finding()?;
        let fix = self.fix()?;
        let title = format!("{} ({})", fix.title, finding.address);
        Some(LogEntry {
            finding: Id::of(finding),
            title,
            commands: self.commands(usize::MAX),
            is_written,
        })
    }

    fn apply(&mut self) {
        let Some((fix, entry)) = self.fix().zip(self.entry(false)) else {
            return;
        };

        match &fix.rejected {
            Some(reason) => self.say(
                Role::Warning,
                format!("This is not to be applied: {reason}."),
            ),
            None if fix.writable().is_some() => self.dialog = Some(Dialog::Confirm),
            None => {
                self.say(
                    Role::Success,
                    format!("Noted for the summary: {}", fix.title),
                );

                self.log
                    .0
                    .retain(|other| other.is_written || other.finding != entry.finding);

                self.log.0.push(entry);
                self.walk_on(1);
            }
        }
    }

    pub(super) fn write_fix(&mut self) {
        if let Some(session) = &self.session
            && let Some(patch) = self.fix().and_then(|fix| fix.writable())
            && let Some(entry) = self.entry(true)
        {
            self.start(Job::Write(session.audit.clone(), patch.clone(), entry));
        }
    }

    /// The marked findings, or else those at hand.
    pub(super) fn chosen_findings(&self) -> Vec<&FindingView> {
        match &self.session {
            Some(session) if self.walk.is_none() && !self.marks.is_empty() => {
                self.open_findings(session).flatten().collect()
            }
            _ => self
                .findings()
                .filter(|finding| finding.accepted.is_none())
                .collect(),
        }
    }

    pub(super) fn ask_for_reason(&mut self) {
        if !self.is_ready() {
            return;
        }

        match self.chosen_findings().len() {
            0 => self.say(Role::Muted, "There is no open finding here."),
            count => self.prompt(Question::Reason(count), String::new()),
        }
    }

    pub(super) fn accept(&mut self, reason: &str) {
        let findings = self.chosen_findings();
        let (Some(session), Some(first)) = (&self.session, findings.first()) else {
            return;
        };

        let title = format!(
            "Accept {} in .tfsettle.toml ({})",
            counted(findings.len(), "finding"),
            first.address
        );

        let entry = LogEntry {
            finding: Id::of(first),
            title,
            commands: Vec::new(),
            is_written: true,
        };

        let audit = session.audit.audit();
        match audit.and_then(|audit| audit.accepting(&findings, reason)) {
            Ok(patch) => self.start(Job::Write(session.audit.clone(), Arc::new(patch), entry)),
            Err(error) => self.take_result(Message::Refused("Nothing was written", error)),
        }

        self.marks.clear();
    }

    /// The line of the chosen edit, of the finding or of the resource; or else of the first error.
    fn location_to_edit(&self, session: &Session) -> Option<Location> {
        if self.walk.is_some()
            && let Some(patch) = self.fix().and_then(|fix| fix.writable())
            && let Some(edit) = patch.edits.first()
        {
            return Some(edit.span.location());
        }
        if let Some(finding) = self.finding()
            && finding.location.is_some()
        {
            return finding.location.clone();
        }
        if self.walk.is_none()
            && let Some(resource) = &self.tree.resource
            && resource.location.is_some()
        {
            return resource.location.clone();
        }

        let diagnostics = &session.report.diagnostics;
        diagnostics.iter().find_map(|found| found.location.clone())
    }

    pub(super) fn edit(&mut self) {
        if !self.is_idle() {
            return;
        }
        let Some(session) = &self.session else { return };

        if let Some(at) = self.location_to_edit(session)
            && let Ok(audit) = session.audit.audit()
        {
            let file = audit.path_of(&at.file);
            self.effects.push(Effect::Edit(file, at.line));
        } else {
            self.say(Role::Muted, "This has no place in the configuration.");
        }
    }

    pub(super) fn undo(&mut self) {
        if !self.is_idle() {
            return;
        }
        let Some(session) = &self.session else { return };

        if self.log.has_writes() {
            self.start(Job::Undo(session.audit.clone()));
        } else {
            self.say(
                Role::Muted,
                "Nothing was written here. `tfsettle undo` takes back earlier writes.",
            );
        }
    }

    /// The walk returns to the finding whose write was undone.
    pub(super) fn take_back(&mut self) {
        let Some(last) = self.log.0.iter().rposition(|entry| entry.is_written) else {
            return;
        };

        let entry = self.log.0.remove(last);
        if let Some(walk) = &mut self.walk {
            walk.at = walk
                .stops
                .iter()
                .position(|stop| stop.findings.contains(&entry.finding))
                .unwrap_or(walk.at);

            walk.first_entry = walk.first_entry.min(last);
        }

        self.say(Role::Success, format!("Undone: {}", entry.title));
    }
}
