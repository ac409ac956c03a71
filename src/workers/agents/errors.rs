//! Tells limits and bad keys from other errors. It must only see an agent's own error messages, never a model's words.

use std::time::Duration;

use jiff::{ZonedDateTime, civil};
use maze_core::text;

use crate::process::Outcome;
use crate::settings::{Agent, Program};
use crate::workers::WorkerFailure;

const MAX_MESSAGE_CHARS: usize = 500;
/// Claude Code says this when it has to wait for a login to be renewed, and also suggests signing in again.
const LOGIN_BEING_RENEWED: &str = "another claude code process";
const SIGNS_OF_A_BAD_KEY: [&str; 14] = [
    "status 401",
    "401 unauthorized",
    "not logged in",
    "failed to authenticate",
    "run /login",
    "sign in again",
    "authenticationerror",
    "invalid api key",
    "incorrect api key",
    "api key not valid",
    "api key expired",
    "api key is missing",
    "missing environment variable",
    "providerautherror",
];
const SIGNS_OF_A_LIMIT: [&str; 13] = [
    "too many requests",
    "rate limit",
    "ratelimiterror",
    "usage limit",
    "hit your",
    "quota exceeded",
    "exceeded your current quota",
    "exhausted your",
    "resource_exhausted",
    "credit balance is too low",
    "status 529",
    "overloaded",
    // OpenRouter's 402, for credit that other requests hold.
    "in-flight requests",
];

/// How commander, clap, yargs and argparse say it.
const SIGNS_OF_A_REFUSED_FLAG: [&str; 4] =
    ["unknown option", "unexpected argument", "unknown argument", "unrecognized arguments"];

/// A program that is too old does not know all of maze's flags. It is never run without them, since they confine it.
pub fn refused_flag(agent: Agent, program: &Program, outcome: &Outcome) -> Option<WorkerFailure> {
    let said = outcome.tail.to_lowercase();
    if outcome.succeeded() || !SIGNS_OF_A_REFUSED_FLAG.iter().any(|sign| said.contains(sign)) {
        return None;
    }
    Some(WorkerFailure::Failed(format!(
        "{agent} refused a flag. Upgrade it to {} or later, or correct its `args`. It {}",
        program.oldest_version,
        outcome.explain()
    )))
}

/// `status` is the HTTP status, where the agent gives it.
pub fn classify(status: Option<u64>, message: &str) -> WorkerFailure {
    let why = text::clip(&text::one_line(message), MAX_MESSAGE_CHARS);
    let lowercase = message.to_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| lowercase.contains(sign));
    // 529 is Anthropic's "overloaded", which passes as a rate limit does.
    let limited = matches!(status, Some(429 | 529)) || shows(&[LOGIN_BEING_RENEWED]);
    if !limited && (status == Some(401) || shows(&SIGNS_OF_A_BAD_KEY)) {
        WorkerFailure::Unauthorized(why)
    } else if limited || shows(&SIGNS_OF_A_LIMIT) {
        WorkerFailure::Limited { why, retry_after: stated_wait(&lowercase, ZonedDateTime::now().datetime()) }
    } else {
        WorkerFailure::Failed(format!("the worker failed: {why}"))
    }
}

fn stated_wait(message: &str, now: civil::DateTime) -> Option<Duration> {
    let words_after = |lead: &str| {
        let words = message.split_once(lead)?.1.split_whitespace().take(6);
        Some(words.map(|word| word.trim_end_matches(['.', ',', '"', ')', '}', ']'])).collect::<Vec<_>>())
    };
    let longest_reading = |lead: &str, read: &dyn Fn(&str) -> Option<Duration>| {
        let words = words_after(lead)?;
        (1..=words.len()).rev().find_map(|count| read(&words[..count].join(" ")))
    };
    (["try again in ", "retry in ", "retry after ", "reset after "].into_iter())
        .find_map(|lead| longest_reading(lead, &|span| humantime::parse_duration(span).ok()))
        .or_else(|| longest_reading("try again at ", &|time| wait_until(time, now)))
}

/// Reads a local time, as in "7:13 am" or "dec 26th 2026 7:13 am".
fn wait_until(time: &str, now: civil::DateTime) -> Option<Duration> {
    let dated = ["st", "nd", "rd", "th"]
        .into_iter()
        .find_map(|suffix| civil::DateTime::strptime(format!("%b %d{suffix} %Y %I:%M %p"), time).ok());
    let today = || Some(now.date().to_datetime(civil::Time::strptime("%I:%M %p", time).ok()?));
    // The seconds were cut off, so the limit may last to the end of that minute.
    let end = dated.or_else(today)?.checked_add(Duration::from_secs(60)).ok()?;
    now.duration_until(end).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_outranks_the_wording() {
        assert!(matches!(classify(Some(429), "invalid api key"), WorkerFailure::Limited { .. }));
        assert!(matches!(classify(Some(400), "API key not valid."), WorkerFailure::Unauthorized(_)));
        assert!(matches!(classify(Some(400), "the prompt has 401429 tokens"), WorkerFailure::Failed(_)));
    }

    #[test]
    fn a_refusal_that_passes_is_a_limit() {
        let passing = [
            (
                Some(401),
                "Failed to refresh OAuth token: another Claude Code process is refreshing it, or sign in again",
            ),
            (Some(402), "This request would exceed your available credits given your current in-flight requests."),
            (None, "Allocated quota exceeded, please increase your quota limit."),
            (None, "unexpected status 529"),
        ];
        for (status, message) in passing {
            assert!(matches!(classify(status, message), WorkerFailure::Limited { .. }), "{message}");
        }
        assert!(matches!(classify(Some(402), "Insufficient credits"), WorkerFailure::Failed(_)));
        let dead = "Failed to authenticate: OAuth session expired and could not be refreshed";
        assert!(matches!(classify(None, dead), WorkerFailure::Unauthorized(_)));
    }

    #[test]
    fn a_stated_wait_is_read() {
        let now = civil::date(2026, 3, 1).at(7, 0, 0, 0);
        let seconds = |message| stated_wait(message, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("please try again in 20s. visit the site"), Some(20));
        assert_eq!(seconds("please retry in 34.07s."), Some(34));
        assert_eq!(seconds("try again in 2 hours 5 minutes."), Some(7500));
        assert_eq!(seconds("or try again at 7:13 am."), Some(840));
        assert_eq!(seconds("or try again at mar 2nd, 2026 7:00 am."), Some(86_460));
        assert_eq!(seconds("or try again at 6:13 am."), None);
        assert_eq!(seconds("try again in a while"), None);
    }
}
