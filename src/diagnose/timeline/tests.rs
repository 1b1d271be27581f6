use chrono::DateTime;

use super::*;

fn on_day(day: i64) -> Moment {
    DateTime::from_timestamp(day * 86_400, 0).unwrap()
}

/// The commit is of day 10.
fn timeline(start: Start, arrival: Arrival, stored_on: i64, writes: Writes) -> Timeline {
    let commit = Commit {
        id: "a1b2c3d".into(),
        made: on_day(10),
    };
    let stored = StoredSince {
        written: Some(on_day(stored_on)),
        arrival,
    };

    Timeline {
        configured: Some(Provenance::Since(commit, start)),
        stored: Some(stored),
        writes,
        ..Timeline::default()
    }
}

fn witnessed(witnesses: usize, through_dependants: usize) -> Writes {
    Writes {
        count: witnesses,
        witnesses,
        through_dependants,
        ..Writes::default()
    }
}

#[test]
fn a_new_object_takes_one_later_apply() {
    let born = |witnesses| timeline(Start::Added, Arrival::New, 11, witnessed(witnesses, 0));

    assert_eq!(born(0).survival(), None);
    assert_eq!(born(1).survival(), Some(Confidence::Likely));
}

#[test]
fn an_edit_must_have_moved_the_stored_value() {
    let edited = |arrival, day| timeline(Start::Edited, arrival, day, witnessed(9, 0)).survival();

    assert!(edited(Arrival::AfterEdit, 11).is_some());
    assert!(edited(Arrival::New, 11).is_some());
    assert_eq!(edited(Arrival::New, 9), None);
    assert_eq!(edited(Arrival::Unseen, 11), None);
    assert_eq!(edited(Arrival::Changed, 11), None);
}

#[test]
fn a_shallow_clone_shows_nothing_of_an_older_object() {
    let shallow = |arrival, day| timeline(Start::Unseen, arrival, day, witnessed(9, 0)).survival();

    assert_eq!(shallow(Arrival::New, 9), None);
    assert_eq!(shallow(Arrival::Unseen, 11), None);
    assert!(shallow(Arrival::New, 11).is_some());
}

#[test]
fn an_import_or_a_refresh_takes_applies_that_reach_the_object() {
    for arrival in [Arrival::Imported, Arrival::FromConfigured(None)] {
        let reached = |times| timeline(Start::Added, arrival, 11, witnessed(9, times)).survival();

        assert_eq!(reached(1), None);
        assert_eq!(reached(2), Some(Confidence::Proven));
    }
}

#[test]
fn writes_of_the_object_do_not_show_that_an_edit_was_among_them() {
    let rewritten = |start, new_ids| {
        let writes = Writes {
            new_stamps: 2,
            new_ids,
            touching: new_ids,
            ..Writes::default()
        };
        timeline(start, Arrival::New, 9, writes).survival()
    };

    assert_eq!(rewritten(Start::Added, 0), Some(Confidence::Likely));
    assert_eq!(rewritten(Start::Added, 2), Some(Confidence::Proven));
    assert_eq!(rewritten(Start::Edited, 2), None);
}

#[test]
fn a_value_that_is_not_on_record_survives_nothing() {
    let timeline = Timeline {
        configured: Some(Provenance::Uncommitted),
        ..timeline(Start::Added, Arrival::New, 11, witnessed(9, 9))
    };

    assert_eq!(timeline.survival(), None);
}
