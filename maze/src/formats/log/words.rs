//! What the words in a log mean.

use super::warnings::Warnings;
use crate::model::experiment::{Experiment, Reason, Status};
use crate::model::metric::Direction;
use crate::text::{self, lists};

const MAX_TEXT_CHARS: usize = 2000;
const MAX_STATUS_BYTES: usize = 60;

// Names of columns and keys, best first.
pub const COMMIT: &str =
    "commit sha commit_hash commit_sha git_commit git_sha git_hash hash commit_id rev revision git";
pub const STATUS: &str =
    "status decision verdict outcome kept keep accepted accept result state action improved promoted keep_discard";
pub const DESCRIPTION: &str = "description desc change changes change_description summary change_summary hypothesis idea what \
    note notes comment comments message details rationale";
pub const CATEGORY: &str = "category";
pub const COUNTER: &str = "id n no nr num index idx i iteration iter run run_id experiment experiment_id exp exp_id exp_num \
    trial trial_id round gen generation attempt cycle seq step number";
pub const TIMESTAMP: &str =
    "timestamp date datetime ts time when created_at finished_at started_at timestamp_utc time_utc utc";
pub const GENERIC_METRIC: &str = "metric metric_value primary_metric value score result";

pub const METRIC_NAME: &str = "metric metric_name";

const BASELINE: &str = "baseline rebaseline re_baseline new_baseline";
const PLAIN_FAILURES: &str = "crash crashed error timeout oom fail failed";
const UNDONE: &str = "revert reverted discard discarded rejected";
const LOWER: &str = "loss err error errors bpb bpc bpt ppl perplexity rmse mse mae mape smape rmsle nll logloss wer cer fid kid \
    lpips brier ece crps regret latency time runtime duration elapsed wall ms us µs μs ns s sec secs seconds millis cycles \
    bytes kb mb gb size memory mem rss vram alloc allocs allocations cost usd p50 p90 p95 p99 failures failed failing violations warnings \
    drawdown distance gap penalty entropy bits instructions makespan lcp loc";
const HIGHER: &str = "acc accuracy auc auroc auprc f1 precision recall map ndcg mrr bleu rouge iou miou dice psnr ssim r2 reward \
    return profit pnl sharpe sortino throughput qps rps tps fps ops flops gflops tflops speedup speed mfu elo win winrate \
    pass passed passing success solved correct coverage fitness correlation spearman pearson mcc kappa qwk likelihood map50 ap bandwidth";

pub fn rank(list: &str, word: &str) -> Option<usize> {
    list.split(' ').position(|entry| entry == word)
}

/// Lower-case words joined by `_`, whatever joined them before.
pub fn key(name: &str) -> String {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars().map(narrow) {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    text::words(&spaced).collect::<Vec<_>>().join("_")
}

/// Whether any word of a [`key`] is in `list`.
pub fn has_part(key: &str, list: &str) -> bool {
    key.split('_').any(|part| lists(list, part))
}

/// The ASCII form of a full-width character, which East Asian input methods type.
pub fn narrow(c: char) -> char {
    if ('！'..='～').contains(&c) { char::from_u32(c as u32 - '！' as u32 + '!' as u32).unwrap_or(c) } else { c }
}

pub fn same_name(one: &str, other: &str) -> bool {
    one == other || one.to_lowercase() == other.to_lowercase()
}

/// The direction that a metric's name implies.
pub fn direction_of(name: &str) -> Option<Direction> {
    let key = key(name);
    // `mAP` is no two words.
    let key = if name.contains("mAP") { key.replace("m_ap", "map") } else { key };
    let has = |list: &str| has_part(&key, list);
    let is_rate = (has("per") || name.contains('/') || has("tok tokens req ops")) && has("s sec second");
    let is_time =
        key.rsplit('_').next().is_some_and(|unit| lists("ms us µs μs ns s sec seconds time loss error", unit));
    match (has(LOWER), has(HIGHER)) {
        (true, _) if key.contains("_free") => Some(Direction::Higher),
        (true, false) if key.starts_with("neg_") => Some(Direction::Higher),
        _ if has("neg negative reduction saved savings improvement gain") => None,
        _ if is_rate => Some(Direction::Higher),
        (true, higher) if !higher || is_time => Some(Direction::Lower),
        (false, true) => Some(Direction::Higher),
        _ => None,
    }
}

/// The direction that a text spells out, as in `lower_is_better` or `direction: max`.
pub fn stated_direction(text: &str) -> Option<Direction> {
    let key = key(text);
    let has = |list: &str| has_part(&key, list);
    let is_statement = has("better direction goal objective minimize minimise maximize maximise");
    let lower = text.contains('↓') || (is_statement && has("lower smaller less min minimize minimise down"));
    let higher = text.contains('↑') || (is_statement && has("higher larger bigger greater max maximize maximise up"));
    (lower != higher).then_some(if lower { Direction::Lower } else { Direction::Higher })
}

pub type Outcome = (Status, Option<Reason>);

/// What a status cell says. A remark may follow the word, as in `keep (marginal)` or `no - too slow`.
pub fn outcome(cell: &str) -> Option<Outcome> {
    known_outcome(cell).or_else(|| {
        let head = before_remark(cell);
        if head.len() > MAX_STATUS_BYTES || head.parse::<f64>().is_ok() {
            return None;
        }
        let whole = key(&cell.to_lowercase());
        let head = key(&head.to_lowercase());
        // With no mark after it, only a word that can mean nothing else is taken for the status.
        let first = head.split('_').next().filter(|first| is_verdict(first) || lists(PLAIN_FAILURES, first));
        let symbol =
            cell.split_whitespace().next().filter(|_| !cell.is_ascii()).map(|it| it.trim_end_matches('\u{fe0f}'));
        let stated = known_outcome(&head).or_else(|| known_outcome(first.or(symbol)?))?;
        // In `keep (reverted)`, the last word is what became of it.
        let is_undone = stated.0 == Status::Keep && whole.rsplit('_').next().is_some_and(|last| lists(UNDONE, last));
        Some(if is_undone { (Status::Discard, None) } else { stated })
    })
}

fn before_remark(cell: &str) -> &str {
    let head = cell.trim_start_matches(['(', '[']).split(['(', '[', ':', ';', ',', '—', '–', '（']).next();
    head.and_then(|head| head.split(" - ").next()).unwrap_or_default().trim()
}

/// Whether the cell says that its row is a baseline.
pub fn is_baseline(cell: &str) -> bool {
    let head = before_remark(cell);
    head.len() < MAX_STATUS_BYTES && head.ends_with(['e', 'E']) && lists(BASELINE, &key(&head.to_lowercase()))
}

/// Whether the word tells that a change stayed or went, where `ok` may only tell that it ran.
pub fn is_verdict(word: &str) -> bool {
    let verdicts = [
        "keep",
        "kept",
        "discard",
        "discarded",
        "revert",
        "reverted",
        "accept",
        "accepted",
        "reject",
        "rejected",
        "baseline",
    ];
    verdicts.iter().any(|verdict| verdict.eq_ignore_ascii_case(word))
}

fn known_outcome(word: &str) -> Option<Outcome> {
    Some(match word {
        "keep" | "kept" | "keeper" | "accept" | "accepted" | "baseline" | "base" | "improved" | "improvement"
        | "better" | "best" | "new_best" | "win" | "winner" | "champion" | "promote" | "promoted" | "adopt"
        | "adopted" | "merged" | "committed" | "applied" | "retained" | "advance" | "success" | "pass" | "passed"
        | "ok" | "yes" | "y" | "true" | "1" | "✅" | "✓" | "✔" => (Status::Keep, None),
        "rebaseline" | "re_baseline" | "new_baseline" => (Status::Keep, None),
        "discard" | "discarded" | "revert" | "reverted" | "reject" | "rejected" | "rollback" | "rolled_back"
        | "drop" | "dropped" | "worse" | "regress" | "regressed" | "regression" | "no_improvement" | "not_improved"
        | "no_gain" | "no_change" | "no_op" | "noop" | "neutral" | "same" | "tie" | "skip" | "skipped"
        | "abandoned" | "not_kept" | "no" | "n" | "false" | "0" | "❌" | "✗" | "✘" => (Status::Discard, None),
        "crash" | "crashed" | "error" | "errored" | "fail" | "failed" | "failure" | "oom" | "nan" | "diverged"
        | "killed" | "exception" | "broken" | "build_failed" | "build_fail" | "compile_error" | "build_error"
        | "runtime_error" | "💥" => (Status::Crash, None),
        "timeout" | "timed_out" | "time_out" | "hang" => (Status::Crash, Some(Reason::Timeout)),
        "checks_failed" | "check_failed" | "checks_fail" | "tests_failed" | "test_failed" | "test_fail"
        | "guard_failed" | "guard_fail" => (Status::Crash, Some(Reason::ChecksFailed)),
        "no_metric" => (Status::Crash, Some(Reason::NoMetric)),
        "interrupted" | "aborted" | "cancelled" => (Status::Crash, Some(Reason::Interrupted)),
        _ => return None,
    })
}

/// A row `could_be_baseline` if it has a value, and is the log's first or calls itself one.
pub fn set_status(experiment: &mut Experiment, cell: &str, could_be_baseline: bool, warnings: &mut Warnings) {
    match outcome(cell) {
        Some(outcome) => (experiment.status, experiment.reason) = outcome,
        // Nobody judges a baseline, since there is nothing to compare it with.
        None if could_be_baseline && ["", "na", "n_a", "none"].contains(&key(cell).as_str()) => {
            experiment.status = Status::Keep
        }
        None => {
            warnings.unknown_status(cell);
            experiment.status_word = Some(clean(cell)).filter(|word| !word.is_empty());
        }
    }
}

/// Text fit to store and show.
pub fn clean(cell: &str) -> String {
    let is_plain =
        cell.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && cell.trim() == cell && !cell.contains("  ");
    let line = if is_plain { cell.to_owned() } else { text::one_line(cell) };
    if line.len() > MAX_TEXT_CHARS { text::clip(&line, MAX_TEXT_CHARS) } else { line }
}
