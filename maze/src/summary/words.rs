//! The summary in words.

use serde::Serialize;

use super::{Losses, State, Stretch, Summary};
use crate::gate;
use crate::knowledge::digest::{Basis, Digest};
use crate::model::before_after::{BeforeAfter, Words};
use crate::model::experiment::{DEFAULT_RUN, branch_name};
use crate::model::moved;
use crate::text;

const DROPS_SHOWN: usize = 3;
const MOVES_SHOWN: usize = 5;
const SEGMENTS_SHOWN: usize = 8;
const TOTALS_IN_A_SENTENCE: usize = 3;
/// A gain on the holdout is much smaller when it is clearly under this share of the benchmark's.
const MUCH_SMALLER: f64 = 0.5;

#[derive(Debug, PartialEq, Serialize)]
pub struct Line {
    pub label: String,
    pub text: String,
}

fn line(label: impl Into<String>, text: impl Into<String>) -> Line {
    Line { label: label.into(), text: text.into() }
}

impl Summary<'_> {
    /// Where the run stands, for a notification.
    pub fn sentence(&self) -> String {
        let experiments = text::count(self.attempts(), "experiment");
        let clause = |total: &Stretch| {
            let name = &total.metric.name;
            let Words { before, after, change, .. } = total.result.words();
            let doubt = match total.basis {
                _ if total.steps == 0 => return format!("{name} stayed at {after}"),
                _ if total.result.is_within_noise() => ", within noise",
                Basis::Verified => ", verified",
                Basis::Search | Basis::Steps | Basis::Unconfirmed => ", not verified",
                Basis::Exact | Basis::Logged => "",
            };
            format!("{name} went from {before} to {after} ({change}{doubt})")
        };
        match &self.totals[self.totals.len().saturating_sub(TOTALS_IN_A_SENTENCE)..] {
            [] => format!("Nothing has been kept in {experiments}"),
            totals => {
                let clauses = Vec::from_iter(totals.iter().map(clause));
                format!("{} in {experiments}", clauses.join(", then after a new baseline "))
            }
        }
    }

    /// What was gained, how sure that is, and what it took. None of them quotes a description or the holdout.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = self.result_lines();
        lines.extend(self.effort_lines());
        lines
    }

    /// The same for the user's own eyes: with the holdout, the best's description and what was dropped.
    pub fn private_lines(&self) -> Vec<Line> {
        let segment = &self.digest.segment;
        let best = segment.best.as_ref().filter(|_| segment.improvements > 0);
        let mut lines = self.result_lines();
        lines.extend(self.holdout.zip(self.segments.last()).map(|(holdout, latest)| on_holdout(holdout, latest)));
        lines.extend(best.map(|best| line("Best", format!("#{}: {}", best.id, text::clip(&best.description, 80)))));
        lines.extend(self.dropped.iter().rev().take(DROPS_SHOWN).rev().map(|&keep| line("Dropped", keep)));
        lines.extend(self.effort_lines());
        lines
    }

    /// The gain, how sure it is, and its price.
    fn result_lines(&self) -> Vec<Line> {
        let mut lines = vec![line("Gain", self.gain())];
        if let Some(total) = self.headline().filter(|total| total.steps > 0) {
            lines.push(line("Evidence", self.evidence(total)));
        }
        lines.extend(self.on_other_rows());
        lines.extend(self.checked().map(|text| line("Checked", text)));
        let moves = &self.digest.segment.moved;
        if !moves.is_empty() {
            lines.push(line("Also changed", moved::in_words(moves, MOVES_SHOWN)));
        }
        lines.extend(self.size.map(|size| line("Size", size.to_string())));
        lines
    }

    fn on_other_rows(&self) -> Option<Line> {
        let latest = self.segments.last()?;
        let margin = self.digest.segment.margin_on_rows? * latest.result.gain().value.abs();
        let Words { gain, .. } = BeforeAfter { margin: margin.max(latest.result.margin), ..latest.result }.words();
        let since = if self.segments.len() > 1 { format!(" since #{}", latest.baseline) } else { String::new() };
        let caveat = "These rows chose the keeps, so expect the lower end";
        Some(line("Other rows", format!("a gain of {gain}{since} (95% interval). {caveat}")))
    }

    /// How the run went, and what it took.
    fn effort_lines(&self) -> Vec<Line> {
        let Digest { discarded, crashed, interrupted, usage, segment, .. } = self.digest;
        let mut lines = self.segment_lines();
        let attempts = self.attempts();
        let keeps = self.keeps();
        let cut_short = if *interrupted > 0 { format!(", {interrupted} interrupted") } else { String::new() };
        let verdicts = format!("{keeps} kept, {discarded} discarded, {crashed} crashed{cut_short}");
        lines.push(line("Experiments", format!("{attempts}: {verdicts}")));
        lines.extend(segment.refusals.back().map(|latest| {
            let show = self.command(&format!("show {}", latest.id));
            line("Refused", format!("{} by the guards; see why with: {show}", segment.refused))
        }));
        lines.extend(losses(&self.timeline.losses).map(|text| line("Lost", text)));
        lines.extend(segment.provable.filter(|&share| share > 0.0).map(|provable| {
            let advice = gate::advice_on_noise(provable).map(|advice| format!(".\n{advice}")).unwrap_or_default();
            let percent = text::significant(100.0 * provable, 2);
            line("Provable", format!("gains of about {percent}% or more, at this noise{advice}"))
        }));
        lines.extend(usage.in_words().map(|cost| line("Cost", cost)));
        lines.extend((self.seconds() > 0.0).then(|| line("Time", text::duration(self.seconds()))));
        lines.extend(self.why_stopped().map(|why| line("Stopped", why)));
        lines
    }

    /// What stood between a change and the branch.
    pub fn checked(&self) -> Option<String> {
        self.timeline.checked.in_words(&self.command("verify"))
    }

    /// Commands, in the order in which to run them.
    pub fn next_steps(&self) -> Vec<Line> {
        let run = &self.digest.run;
        let is_doubtful =
            |segment: &Stretch| segment.steps > 0 && (Basis::Unconfirmed..=Basis::Search).contains(&segment.basis);
        let mut steps = Vec::new();
        if self.state != State::Running && self.segments.last().is_some_and(is_doubtful) {
            steps.push(line("Verify", self.command("verify")));
        }
        if let Some((merge, base)) = self.merge.as_ref().zip(self.timeline.base.as_ref()) {
            steps.push(line("Review", format!("git log -p {}..{}", base.short(), branch_name(run))));
            steps.push(line("Merge", merge));
        }
        match self.state {
            State::NotBegun => steps.push(line("Start", self.command("run"))),
            State::Died { .. } => steps.push(line("Resume", self.command("run"))),
            State::Finished(_) if self.digest.experiments == 0 => steps.push(line("Start", self.command("run"))),
            State::Finished(_) if self.keeps() == 0 => steps.push(line("Next", self.command("history --all"))),
            _ => {}
        }
        steps
    }

    /// A maze command for this run.
    pub fn command(&self, verb: &str) -> String {
        match self.digest.run.as_str() {
            DEFAULT_RUN | "" => format!("maze {verb}"),
            run => format!("maze {verb} --run {run}"),
        }
    }

    fn gain(&self) -> String {
        let Some(total) = self.headline() else { return "nothing has been kept yet".into() };
        let Words { before, after, gain, change } = total.result.words();
        let since = match self.totals.len() {
            1 => String::new(),
            _ => format!(" since the baseline of segment {}", total.first_segment),
        };
        let interval = if total.result.margin > 0.0 { " (95% interval)" } else { "" };
        let change = if total.result.is_within_noise() { format!("{change}, but within noise") } else { change };
        match total.steps {
            0 => format!("none{since}: {} is at {after}", total.metric.name),
            steps => {
                format!(
                    "{change}{since}: {before} → {after}, a gain of {gain}{interval} in {}",
                    text::count(steps, "step")
                )
            }
        }
    }

    fn evidence(&self, total: &Stretch) -> String {
        match total.basis {
            Basis::Logged => "the log's own rows, which maze did not measure".into(),
            Basis::Unconfirmed => "one run of each, so luck cannot be told from gain".into(),
            Basis::Steps => "the gains of the keeps added up, each from its own pairs. That flatters them".into(),
            Basis::Search => "the runs that chose the keeps, which flatter them. It has not been verified".into(),
            Basis::Exact => "the benchmark repeats exactly".into(),
            Basis::Verified if total.result.gain().value <= total.result.margin => {
                format!("{} of the baseline and the best did not show a gain", text::count(total.pairs, "fresh pair"))
            }
            Basis::Verified => {
                let pairs = text::count(total.pairs, "fresh pair");
                let searched = self.digest.segment.outcome().filter(|_| total.first_segment == total.last_segment);
                let overstates = |searched: &BeforeAfter| {
                    searched.gain().value - total.result.gain().value > total.result.margin
                        && searched.words().change != total.result.words().change
                };
                let correction = searched.map(|outcome| outcome.result).filter(overstates).map(|searched| {
                    format!(". The search's own runs had it {}, which does not hold", searched.words().change)
                });
                format!("verified on {pairs} of the baseline and the best{}", correction.unwrap_or_default())
            }
        }
    }

    fn segment_lines(&self) -> Vec<Line> {
        let describe = |segment: &Stretch| {
            let Stretch { baseline, best, result, metric, .. } = segment;
            let figures = match segment.steps {
                0 => format!("{}, no gain (#{baseline})", result.words().after),
                steps => format!("{result} in {}, #{baseline} to #{best}", text::count(steps, "step")),
            };
            let is_a_break = self.totals[1..].iter().any(|total| total.first_segment == segment.first_segment);
            let warning = if is_a_break { "; not comparable with the one before" } else { "" };
            line(format!("Segment {}", segment.first_segment), format!("{} {figures}{warning}", metric.name))
        };
        let older = self.segments.len().saturating_sub(SEGMENTS_SHOWN);
        let omitted =
            (older > 0).then(|| line("Earlier", format!("{} in `maze status --json`", text::count(older, "segment"))));
        let shown = self.segments[older..].iter().filter(|_| self.segments.len() > 1).map(describe);
        omitted.into_iter().chain(shown).collect()
    }

    fn why_stopped(&self) -> Option<String> {
        match &self.state {
            State::Finished(end) => Some(end.why.clone()),
            State::Died { .. } => Some("maze was killed, or its machine went down. Nothing is lost".into()),
            _ => None,
        }
    }
}

fn on_holdout(holdout: BeforeAfter, benchmark: &Stretch) -> Line {
    let at_best = BeforeAfter { after: holdout.after - holdout.direction.signed(holdout.margin), ..holdout };
    // The holdout may be on another scale, so shares are compared where there are any.
    let (at_best, expected) = (at_best.relative().zip(benchmark.result.relative()))
        .unwrap_or((at_best.gain().value, benchmark.result.gain().value));
    let warning = match at_best < MUCH_SMALLER * expected {
        true => ".\nThat is much smaller than on the benchmark: most of the gain may not carry over to new data",
        false => "",
    };
    let Words { before, after, gain, change } = holdout.words();
    line("Holdout", format!("{change}: {before} → {after}, a gain of {gain}{warning}"))
}

fn losses(losses: &Losses) -> Option<String> {
    let experiments =
        |count: usize, cause: &str| (count > 0).then(|| format!("{} {cause}", text::count(count, "experiment")));
    let parts = [
        experiments(losses.workers_failed, "to workers that failed"),
        experiments(losses.interrupted, "to interruptions"),
        losses.usage.usd.filter(|&usd| usd > 0.0).map(|usd| format!("${} spent on them", text::significant(usd, 4))),
        (losses.outage_seconds > 0.0).then(|| format!("{} to outages", text::duration(losses.outage_seconds))),
    ];
    parts.into_iter().flatten().reduce(|all, part| format!("{all}, {part}"))
}
