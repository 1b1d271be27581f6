//! How many calls a provider gets at once. The number falls when its service throttles, and creeps back afterwards.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use aho_corasick::AhoCorasick;
use backon::{BackoffBuilder, ExponentialBuilder};
use serde::Deserialize;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::proto::{Diagnostic, errors};
use crate::system::locked;

const RETRIES: usize = 6;
/// Calls that were under way together are throttled together, and count once.
const QUIET_TIME: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Throttling {
    phrases: Vec<String>,
}

/// The protocol has no code for throttling, so it shows only in the words that the provider passes on.
static PHRASES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let Throttling { phrases } =
        toml::from_str(include_str!("../../../assets/throttling.toml")).expect("a valid list");

    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(phrases)
        .expect("a few short phrases")
});

pub fn is_throttled(diagnostics: &[Diagnostic]) -> bool {
    errors(diagnostics)
        .any(|error| PHRASES.is_match(&error.summary) || PHRASES.is_match(&error.detail))
}

/// The waits before each further try of one call.
pub fn pauses() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(8))
        .with_max_times(RETRIES)
        .with_jitter()
        .build()
}

pub struct Throttle {
    turns: Semaphore,
    most: usize,
    pace: Mutex<Pace>,
}

struct Pace {
    limit: usize,
    /// Turns that are under way beyond the limit, and are not handed on.
    excess: usize,
    changed: Instant,
}

pub struct Turn<'a> {
    throttle: &'a Throttle,
    permit: Option<SemaphorePermit<'a>>,
}

impl Throttle {
    pub fn new(most: usize) -> Self {
        let pace = Pace {
            limit: most,
            excess: 0,
            changed: Instant::now(),
        };

        Self {
            turns: Semaphore::new(most),
            most,
            pace: Mutex::new(pace),
        }
    }

    pub async fn turn(&self) -> Turn<'_> {
        Turn {
            throttle: self,
            permit: self.turns.acquire().await.ok(),
        }
    }

    /// Halves the limit.
    pub fn slow_down(&self, now: Instant) {
        let mut pace = locked(&self.pace);
        if pace.limit < self.most && now < pace.changed + QUIET_TIME {
            return;
        }

        let cut = pace.limit / 2;
        pace.limit -= cut;
        pace.excess += cut - self.turns.forget_permits(cut);
        pace.changed = now;
        tracing::info!(limit = pace.limit, "throttled");
    }

    /// Raises the limit by one, if it has stood for a while.
    pub fn speed_up(&self, now: Instant) {
        let mut pace = locked(&self.pace);
        if pace.limit < self.most && now >= pace.changed + 4 * QUIET_TIME {
            pace.limit += 1;
            pace.changed = now;
            self.turns.add_permits(1);
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut pace = locked(&self.throttle.pace);
        if pace.excess > 0
            && let Some(permit) = self.permit.take()
        {
            pace.excess -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn free_turns(throttle: &Throttle) -> Vec<Turn<'_>> {
        std::iter::from_fn(|| throttle.turn().now_or_never()).collect()
    }

    #[test]
    fn the_limit_halves_once_for_a_burst_and_then_creeps_back() {
        let throttle = Throttle::new(8);
        let start = Instant::now();

        let under_way = free_turns(&throttle);
        throttle.slow_down(start);
        throttle.slow_down(start);
        drop(under_way);
        assert_eq!(free_turns(&throttle).len(), 4);

        for second in 1..10 {
            throttle.slow_down(start + Duration::from_secs(second));
        }
        assert_eq!(free_turns(&throttle).len(), 1);

        throttle.speed_up(start + Duration::from_secs(60));
        throttle.speed_up(start + Duration::from_secs(60));
        assert_eq!(free_turns(&throttle).len(), 2);
    }

    #[test]
    fn a_denial_is_no_throttling() {
        let error = |detail: &str| {
            [Diagnostic {
                severity: 1,
                summary: "cannot read role-429".into(),
                detail: detail.into(),
            }]
        };

        assert!(is_throttled(&error(
            "Code: 429. Errors: rate limit quota exceeded"
        )));
        assert!(!is_throttled(&error(
            "Code: 403. Errors: permission denied"
        )));
    }
}
