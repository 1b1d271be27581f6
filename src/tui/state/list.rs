//! The list's rows, folds and cursor.

use std::collections::HashSet;

use super::{Arrangement, Cursor, Section};
use crate::tui::session::{Id, Item, Session};

/// Indexes of a section, a bundle in it, and an item in that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Heading(usize),
    Bundle(usize, usize),
    Member(usize, usize, usize),
}

#[derive(Default)]
pub struct List {
    /// What `sections` were made by.
    pub arrangement: Arrangement,
    pub sections: Vec<Section>,
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    folded: HashSet<String>,
    /// Bundles, by their first item.
    unfolded: HashSet<Id>,
}

impl List {
    pub fn arrange(&mut self, arrangement: &Arrangement, session: &Session) {
        self.arrangement = arrangement.clone();
        self.sections = arrangement.sections(session);
        self.lay_out(session);
    }

    fn lay_out(&mut self, session: &Session) {
        self.rows.clear();
        for (index, section) in self.sections.iter().enumerate() {
            self.rows.push(Row::Heading(index));
            if self.folded.contains(&section.title) {
                continue;
            }

            for (bundle, items) in section.bundles.iter().enumerate() {
                self.rows.push(Row::Bundle(index, bundle));
                if is_bundled(items) && self.unfolded.contains(&session.id(items[0])) {
                    self.rows
                        .extend((0..items.len()).map(|member| Row::Member(index, bundle, member)));
                }
            }
        }

        self.select(self.cursor.row, true);
    }

    pub fn items(&self, row: Row) -> &[Item] {
        match row {
            Row::Heading(section) => &self.sections[section].bundles[0],
            Row::Bundle(section, bundle) => &self.sections[section].bundles[bundle],
            Row::Member(section, bundle, member) => {
                &self.sections[section].bundles[bundle][member..=member]
            }
        }
    }

    pub fn selected_row(&self) -> Option<Row> {
        self.rows.get(self.cursor.row).copied()
    }

    /// What the selected row stands for. For a heading, that is its first row's.
    pub fn selected(&self) -> &[Item] {
        self.selected_row().map_or(&[], |row| self.items(row))
    }

    /// Whether the rows below it belong to it. `None` for one that cannot fold.
    pub fn is_open(&self, position: usize) -> Option<bool> {
        let next = self.rows.get(position + 1);
        match *self.rows.get(position)? {
            Row::Heading(_) => Some(matches!(next, Some(Row::Bundle(..)))),
            row @ Row::Bundle(..) if is_bundled(self.items(row)) => {
                Some(matches!(next, Some(Row::Member(..))))
            }
            _ => None,
        }
    }

    /// The cursor passes over the heading of an open section, in the direction that `downwards` gives.
    pub fn select(&mut self, row: usize, downwards: bool) {
        let row = row.min(self.rows.len().saturating_sub(1));
        let is_passed =
            matches!(self.rows.get(row), Some(Row::Heading(_))) && self.is_open(row) == Some(true);

        self.cursor.row = if !is_passed {
            row
        } else if downwards || row == 0 {
            row + 1
        } else {
            row - 1
        };
    }

    /// Selects the innermost row that holds an item which passes `test`.
    pub fn find(&mut self, test: impl Fn(Item) -> bool) -> bool {
        let Some(row) = (0..self.rows.len()).find(|position| self.holds(*position, &test)) else {
            return false;
        };

        self.cursor.follow(row);
        true
    }

    /// An open row leaves its items to the rows below it.
    fn holds(&self, position: usize, test: impl Fn(Item) -> bool) -> bool {
        if self.is_open(position) == Some(true) {
            return false;
        }

        match self.rows[position] {
            Row::Heading(section) => {
                let bundles = &self.sections[section].bundles;
                bundles.iter().flatten().copied().any(test)
            }
            row => self.items(row).iter().copied().any(test),
        }
    }

    /// False if the row is not folded.
    pub fn unfold(&mut self, session: &Session) -> bool {
        if self.is_open(self.cursor.row) != Some(false) {
            return false;
        }

        if let Some(Row::Heading(section)) = self.selected_row() {
            self.folded.remove(&self.sections[section].title);
        } else {
            self.unfolded.insert(session.id(self.selected()[0]));
        }

        self.lay_out(session);
        true
    }

    /// Folds the row, or else what holds it.
    pub fn fold(&mut self, session: &Session) {
        let target = match (self.selected_row(), self.is_open(self.cursor.row)) {
            (Some(Row::Member(section, bundle, _)), _)
            | (Some(Row::Bundle(section, bundle)), Some(true)) => {
                self.unfolded
                    .remove(&session.id(self.sections[section].bundles[bundle][0]));
                Row::Bundle(section, bundle)
            }
            (Some(Row::Bundle(section, _)), _) => {
                self.folded.insert(self.sections[section].title.clone());
                Row::Heading(section)
            }
            _ => return,
        };

        self.cursor.row = self.rows.iter().position(|row| *row == target).unwrap_or(0);
        self.lay_out(session);
    }
}

/// A reason for not checking is a row of its own even for one object.
fn is_bundled(items: &[Item]) -> bool {
    items.len() > 1 || matches!(items[0], Item::Unchecked(_))
}
