//! What reports and the screen get of an audit. No view holds a secret.

mod accepting;
mod doctor;
mod open;
mod planned;
mod proving;
mod redaction;
mod report;
mod review;
mod snapshot;
mod stored_forms;
mod tree;
mod upgrade;

pub use self::doctor::{Check, Standing, examine};
pub use self::open::review;
pub use self::proving::Sharing;
pub use self::report::{
    Cell, EventView, FailOn, FindingView, Group, PlannedView, Report, ResourceView, UncheckedKind,
    UncheckedView, UndecidedView,
};
pub use self::review::Review;
pub use self::snapshot::Snapshot;
pub use self::tree::{Node, SourceHop};
pub use self::upgrade::{NotTriedView, UpgradeView};
