//! How far back something holds, with few looks.

/// The first age below `count` at which `holds` fails, or else `count`. It holds at age 0.
///
/// The first `each` ages are all looked at. Beyond them the steps double, and then halve, so a gap there can be missed.
pub fn first_without(count: usize, each: usize, mut holds: impl FnMut(usize) -> bool) -> usize {
    let mut held = 0;
    let mut failed = count;
    let mut step = 1;

    while held + 1 < failed {
        let age = if failed == count {
            (held + step).min(count - 1)
        } else {
            held.midpoint(failed)
        };

        if holds(age) {
            held = age;
        } else {
            failed = age;
        }

        if held >= each {
            step *= 2;
        }
    }

    failed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_every_end_with_few_looks() {
        for end in 1..=1000 {
            let mut looks = 0;
            let found = first_without(1000, 4, |age| {
                looks += 1;
                age < end
            });

            assert_eq!(found, end);
            assert!(looks <= 24, "{looks} looks for {end}");
        }
    }

    #[test]
    fn it_misses_no_gap_among_the_latest() {
        assert_eq!(first_without(1000, 8, |age| age != 7), 7);
    }
}
