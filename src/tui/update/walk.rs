//! Walking through the fixes: apply, skip, accept, edit and undo.

use std::sync::Arc;

use crate::audit::FindingView;
use crate::diagnose::Verdict;
use crate::model::text::counted;
use crate::tui::keys::Action;
use crate::tui::messages::{Effect, Job};
use crate::tui::state::{App, Dialog, Id, Item, LogEntry, Question, Session, Stop, Walk};
use crate::tui::theme::Role;

fn id_of(finding: &FindingView) -> Id {
    Id::Finding(finding.address.clone(), finding.path.clone())
}

impl App {
    /// The open findings of each row: of the marked rows if there are any.
    fn open_findings<'a>(
        &'a self,
        session: &'a Session,
    ) -> impl Iterator<Item = Vec<&'a FindingView>> {
        let is_wanted =
            move |item: &&Item| self.marks.is_empty() || self.marks.contains(&session.id(**item));
        self.list
            .sections
            .iter()
            .flat_map(|section| &section.bundles)
            .flat_map(move |items| {
                let rows: Vec<Vec<&FindingView>> = match items[0] {
                    Item::Resource(index) if is_wanted(&&items[0]) => {
                        session.findings_of(index).map(|one| vec![one]).collect()
                    }
                    _ => vec![
                        items
                            .iter()
                            .filter(is_wanted)
                            .filter_map(|item| session.finding(&session.id(*item)))
                            .collect(),
                    ],
                };

                rows.into_iter()
                    .filter(|row| row.first().is_some_and(|first| first.accepted.is_none()))
            })
    }

    pub(super) fn begin_walk(&mut self) {
        let (true, Some(session)) = (self.is_ready(), &self.session) else {
            return;
        };

        let here = self.finding().filter(|_| self.marks.is_empty());
        let rows = self
            .open_findings(session)
            .filter(|row| row[0].verdict != Verdict::Pending);

        let mut stops: Vec<Stop> = rows
            .map(|row| Stop {
                verdict: row[0].verdict,
                findings: row.into_iter().map(id_of).collect(),
            })
            .collect();

        let id = here.map(id_of);
        let place = |(index, stop): (usize, &Stop)| {
            Some((
                index,
                stop.findings
                    .iter()
                    .position(|other| Some(other) == id.as_ref())?,
            ))
        };

        match (stops.iter().enumerate().find_map(place), here) {
            (Some((stop, member)), _) => {
                stops.rotate_left(stop);
                stops[0].findings.rotate_left(member);
            }
            (None, Some(finding)) if finding.accepted.is_some() => {
                return self.say(
                    Role::Muted,
                    "This is accepted. Take it out of .tfsettle.toml to fix it.",
                );
            }
            (None, Some(finding)) if finding.verdict == Verdict::Pending => {
                return self.say(
                    Role::Muted,
                    "This is a real change that one apply ends, so it needs no fix.",
                );
            }
            (None, _) if stops.is_empty() => {
                return self.say(Role::Muted, "There is nothing to fix here.");
            }
            (None, _) => {}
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
        let wanted = self
            .walk
            .as_ref()
            .filter(|_| self.is_final)
            .and_then(|_| self.resource());

        if let Some((resource, session)) = wanted.zip(self.session.as_ref())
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
                (walk.choice, self.scroll) = (
                    walk.choice
                        .saturating_add_signed(distance)
                        .min(count.saturating_sub(1)),
                    0,
                )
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
            finding: id_of(finding),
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
        if let (Some(session), Some(patch), Some(entry)) = (
            &self.session,
            self.fix().and_then(|fix| fix.writable()),
            self.entry(true),
        ) {
            self.start(Job::Write(session.audit.clone(), patch.clone(), entry));
        }
    }

    /// The marked findings, or else those at hand.
    fn to_accept(&self) -> Vec<&FindingView> {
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
        match self.to_accept().len() {
            _ if !self.is_ready() => {}
            0 => self.say(Role::Muted, "There is no open finding here."),
            count => self.prompt(Question::Reason(count), String::new()),
        }
    }

    pub(super) fn accept(&mut self, reason: &str) {
        let findings = self.to_accept();
        let (Some(session), Some(first)) = (&self.session, findings.first()) else {
            return;
        };

        let title = format!(
            "Accept {} in .tfsettle.toml ({})",
            counted(findings.len(), "finding"),
            first.address
        );

        let entry = LogEntry {
            finding: id_of(first),
            title,
            commands: Vec::new(),
            is_written: true,
        };

        match session
            .audit
            .audit()
            .and_then(|audit| audit.accepting(&findings, reason))
        {
            Ok(patch) => self.start(Job::Write(session.audit.clone(), Arc::new(patch), entry)),
            Err(error) => self.take_result(crate::tui::messages::Message::Refused(
                "Nothing was written",
                error,
            )),
        }

        self.marks.clear();
    }

    /// The line of the chosen edit, of the finding or of the resource; or else of the first error.
    pub(super) fn edit(&mut self) {
        let (true, Some(session)) = (self.is_idle(), &self.session) else {
            return;
        };

        let edit = self
            .walk
            .as_ref()
            .and(self.fix())
            .and_then(|fix| fix.writable()?.edits.first());

        let location = (edit.map(|edit| edit.span.location()))
            .or_else(|| self.finding()?.location.clone())
            .or_else(|| {
                self.tree
                    .resource
                    .as_ref()
                    .filter(|_| self.walk.is_none())?
                    .location
                    .clone()
            })
            .or_else(|| {
                session
                    .report
                    .diagnostics
                    .iter()
                    .find_map(|found| found.location.clone())
            });

        match location.zip(session.audit.audit().ok()) {
            Some((at, audit)) => self
                .effects
                .push(Effect::Edit(audit.path_of(&at.file), at.line)),
            None => self.say(Role::Muted, "This has no place in the configuration."),
        }
    }

    pub(super) fn undo(&mut self) {
        let (true, Some(session)) = (self.is_idle(), &self.session) else {
            return;
        };

        match self.log.0.iter().any(|entry| entry.is_written) {
            true => self.start(Job::Undo(session.audit.clone())),
            false => self.say(
                Role::Muted,
                "Nothing was written here. `tfsettle undo` takes back earlier writes.",
            ),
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
