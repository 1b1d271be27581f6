//! Pages, menus and prompts.

use crossterm::event::{Event, KeyCode};
use ratatui::text::Line;
use tui_input::InputRequest;
use tui_input::backend::crossterm::EventHandler;

use crate::audit::Cell;
use crate::tui::keys::Action;
use crate::tui::messages::{Effect, Job};
use crate::tui::pages;
use crate::tui::state::{App, Dialog, Inspection, Question};
use crate::tui::theme::Role;

impl App {
    pub(super) fn open(&mut self, dialog: Dialog) {
        self.dialog = Some(dialog);
        self.scroll = 0;
    }

    pub(super) fn open_page(&mut self, title: &str, lines: Vec<Line<'static>>) {
        self.open(Dialog::Page {
            title: title.into(),
            lines,
        });
    }

    pub(super) fn prompt(&mut self, question: Question, start: String) {
        self.dialog = Some(Dialog::Prompt(question, start.into()));
    }

    pub(super) fn explain(&mut self) {
        let title = self
            .finding()
            .map_or("Why".into(), |finding| finding.address.to_string());

        self.open_page(&title, pages::explanation(self, true));
    }

    pub(super) fn inspect(&mut self) {
        let (Some(session), Some(index), Some(entry)) =
            (&self.session, self.resource(), self.tree.selected())
        else {
            return;
        };

        let address = session.report.resources[index].address.clone();
        let node = entry.node.clone();
        self.start(Job::Trace(session.audit.clone(), index, node.path.clone()));
        self.open(Dialog::Value(Box::new(Inspection {
            address,
            node,
            provenance: None,
            revealed: None,
        })));
    }

    pub(super) fn act_in_dialog(&mut self, action: Action) {
        let distance = self.distance(action);
        match (action, &mut self.dialog, distance) {
            (
                _,
                Some(Dialog::Menu {
                    entries, cursor, ..
                }),
                Some(distance),
            ) => {
                cursor.row = cursor
                    .row
                    .saturating_add_signed(distance)
                    .min(entries.len().saturating_sub(1))
            }
            (.., Some(distance)) => self.scroll = self.scroll.saturating_add_signed(distance),
            (
                Action::Choose,
                Some(Dialog::Menu {
                    entries, cursor, ..
                }),
                _,
            ) => {
                let effect = entries.get(cursor.row).map(|(_, effect)| effect.clone());
                self.dialog = None;
                match effect {
                    Some(Effect::Job(Job::Audit(reading))) => self.audit(reading),
                    other => self.effects.extend(other),
                }
            }
            (Action::Reveal, Some(Dialog::Value(inspection)), _)
                if inspection.revealed.is_some() =>
            {
                inspection.revealed = None
            }
            (Action::Reveal, Some(Dialog::Value(inspection)), _) if inspection.is_hidden() => {
                let reveal = |session: &crate::tui::state::Session| {
                    session
                        .audit
                        .audit()
                        .ok()?
                        .reveal(session.resource_at(&inspection.address)?, &inspection.node)
                };

                inspection.revealed = self.session.as_ref().and_then(reveal);
            }
            (Action::Reveal, ..) => {
                self.say(Role::Muted, "Open one hidden value by itself to reveal it.")
            }
            (Action::Yes, ..) => {
                self.dialog = None;
                self.write_fix();
            }
            (Action::Back | Action::No | Action::Quit, ..) => {
                (self.dialog, self.scroll) = (None, 0)
            }
            _ => {}
        }
    }

    pub(super) fn type_into_prompt(&mut self, event: &Event) {
        let Some(Dialog::Prompt(question, input)) = &mut self.dialog else {
            return;
        };

        let code = event.as_key_press_event().map(|key| key.code);
        match (code, event) {
            (Some(KeyCode::Esc), _) => input.reset(),
            (_, Event::Paste(text)) => text
                .chars()
                .filter(|c| !c.is_control())
                .for_each(|c| _ = input.handle(InputRequest::InsertChar(c))),
            _ => drop(input.handle_event(event)),
        }

        let question = *question;
        let answer = input.value().trim().to_owned();
        if matches!(code, Some(KeyCode::Enter | KeyCode::Esc)) {
            self.dialog = None;
        }

        match question {
            Question::Filter => self.arrangement.filter = answer,
            _ if code != Some(KeyCode::Enter) => {}
            _ if answer.is_empty() => self.say(
                Role::Warning,
                "Nothing was written, as the answer was empty.",
            ),
            Question::Reason(_) => self.accept(&answer),
            Question::FileName => self.save(answer.into()),
        }
    }
}

impl Inspection {
    pub fn is_hidden(&self) -> bool {
        self.node.cells.iter().any(Cell::is_hidden)
    }
}
