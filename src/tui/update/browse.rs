//! Moving about in the list and the tree.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::tui::keys::{Action, Context};
use crate::tui::pages;
use crate::tui::state::{App, Item, Question, Row};
use crate::tui::theme::Role;

impl App {
    /// Brings the list in line with the arrangement. False if it was.
    pub fn catch_up(&mut self) -> bool {
        let Some(session) = self
            .session
            .as_ref()
            .filter(|_| self.list.arrangement != self.arrangement)
        else {
            return false;
        };

        let selected = self.list.selected().first().copied();
        let resource = selected.and_then(|item| session.resource_of(item));
        self.list.arrange(&self.arrangement, session);
        if !self.list.find(|item| Some(item) == selected)
            && !self.list.find(|item| session.resource_of(item) == resource)
        {
            self.list.select(0, true);
        }

        self.fill_tree(true);
        self.is_in_tree &= self.tree.resource.is_some();
        true
    }

    pub(super) fn fill_tree(&mut self, goes_to_finding: bool) {
        let (Some(session), item) = (&self.session, self.list.selected().first().copied()) else {
            return;
        };

        let resource = item.and_then(|item| session.resource_of(item));
        let finding = match item {
            Some(Item::Finding(index)) => Some(&session.report.findings[index]),
            _ => resource.and_then(|index| session.findings_of(index).next()),
        };

        let content =
            resource.map(|index| (session.audit.resource(index), session.audit.tree(index)));
        self.tree.fill(
            content,
            finding
                .filter(|_| goes_to_finding)
                .map(|finding| &finding.path),
        );
    }

    /// Within one resource the tree stays, since a large one is slow to build.
    fn select(&mut self, row: usize, downwards: bool) {
        let before = self.resource();
        self.list.select(row, downwards);
        match (self.list.selected().first(), &self.session) {
            (Some(Item::Finding(index)), Some(session)) if self.resource() == before => {
                self.tree.focus(&session.report.findings[*index].path)
            }
            _ => self.fill_tree(true),
        }
    }

    pub(super) fn browse(&mut self, action: Action) {
        let Some(session) = &self.session else { return };
        self.has_moved = true;
        match (action, self.distance(action), self.is_in_tree) {
            (_, Some(distance), true) => self
                .tree
                .select(self.tree.cursor.row.saturating_add_signed(distance)),
            (_, Some(distance), false) => self.select(
                self.list.cursor.row.saturating_add_signed(distance),
                distance > 0,
            ),
            (Action::Next | Action::Previous, ..) => self.step_to_finding(action == Action::Next),
            (Action::Open, _, true) if self.tree.fold(None) => {}
            (Action::Open, _, true) | (Action::Value, ..) => self.inspect(),
            (Action::Unfold, _, true) => drop(self.tree.fold(Some(true))),
            (Action::Fold, _, true) => {
                self.is_in_tree = self.tree.fold(Some(false)) || self.tree.go_to_parent()
            }
            (Action::Fold, _, false) => {
                self.list.fold(session);
                self.fill_tree(true);
            }
            (Action::Unfold, ..) if self.list.unfold(session) => {}
            (Action::Open, ..)
                if matches!(
                    self.list.rows.get(self.list.cursor.row),
                    Some(Row::Heading(_))
                ) =>
            {
                self.list.unfold(session);
            }
            (Action::Open | Action::Unfold | Action::SwitchPane, ..) | (Action::Back, _, true) => {
                self.is_in_tree = !self.is_in_tree && self.tree.resource.is_some()
            }
            (Action::Back, ..) if self.arrangement.filter.is_empty() => self.marks.clear(),
            (Action::Back, ..) => self.arrangement.filter.clear(),
            (Action::Filter, ..) => self.prompt(Question::Filter, self.arrangement.filter.clone()),
            (Action::Resources, ..) => self.arrangement.has_all_resources ^= true,
            (Action::Group, ..) => self.arrangement.grouping = self.arrangement.grouping.next(),
            (Action::Rows, ..) => self.tree.show(self.tree.shown.next()),
            (Action::Mark, ..) => self.mark(),
            (Action::Fix, ..) => self.begin_walk(),
            (Action::Warnings, ..) => self.open_page(
                "Errors and warnings",
                pages::warnings(&self.preferences.theme, &session.report),
            ),
            (Action::Reply, ..) => {
                if let Some(resource) = &self.tree.resource {
                    self.open_page(
                        &format!("The API's reply for {}", resource.address),
                        pages::reply(&resource.reply),
                    );
                }
            }
            _ => {}
        }
    }

    fn mark(&mut self) {
        let Some(session) = &self.session else { return };
        let items = match self.list.rows.get(self.list.cursor.row) {
            Some(Row::Heading(section)) => self.list.sections[*section].bundles.concat(),
            _ => self.list.selected().to_vec(),
        };

        let ids = items.iter().map(|item| session.id(*item));
        match items
            .first()
            .is_some_and(|first| self.marks.contains(&session.id(*first)))
        {
            true => ids.for_each(|id| _ = self.marks.remove(&id)),
            false => self.marks.extend(ids),
        }

        self.select(self.list.cursor.row + 1, true);
    }

    /// Wraps around at either end.
    fn step_to_finding(&mut self, forwards: bool) {
        let (Some(session), count, at) =
            (&self.session, self.list.rows.len(), self.list.cursor.row)
        else {
            return;
        };

        let mut rows = (1..=count).map(|step| {
            (if forwards {
                at + step
            } else {
                at + count - step
            }) % count
        });

        let has_finding = |position: &usize| match (
            self.list.rows[*position],
            self.list.items(self.list.rows[*position])[0],
        ) {
            (Row::Heading(_), _) if self.list.is_open(*position) == Some(true) => false,
            (_, Item::Resource(index)) => session.findings_of(index).next().is_some(),
            (_, item) => matches!(item, Item::Finding(_)),
        };

        match rows.find(has_finding) {
            Some(row) => self.select(row, forwards),
            None => self.say(Role::Muted, "There is no finding in this list."),
        }
    }

    pub(super) fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let areas = self.areas;
        let is_browsing = matches!(self.context(), Context::List | Context::Tree);
        let is_in_pane = is_browsing && (areas.tree.contains(at) || areas.list.contains(at));
        if is_in_pane {
            self.is_in_tree = areas.tree.contains(at);
            self.has_moved = true;
        }

        match mouse.kind {
            MouseEventKind::ScrollDown => self.act(Action::Down),
            MouseEventKind::ScrollUp => self.act(Action::Up),
            MouseEventKind::Down(MouseButton::Left) if is_in_pane && self.is_in_tree => self
                .tree
                .select(self.tree.cursor.row_on_line((at.y - areas.tree.y).into())),
            MouseEventKind::Down(MouseButton::Left) if is_in_pane => self.select(
                self.list.cursor.row_on_line((at.y - areas.list.y).into()),
                true,
            ),
            _ => {}
        }
    }
}
