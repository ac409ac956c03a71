use std::collections::BTreeSet;

use anyhow::Result;
use maze_core::knowledge::insights::evidence::Linker;
use maze_core::knowledge::insights::judging::{JudgeQueue, MOST_DIFF_BYTES};
use maze_core::knowledge::insights::standing::Standing;
use maze_core::knowledge::insights::{Records, Ruling};
use maze_core::model::experiment::{Experiment, Usage};
use maze_core::text;
use serde_json::json;

use crate::cli::flags::JudgeFlags;
use crate::cli::print;
use crate::cli::reader::Reader;
use crate::evidence;
use crate::workers::judge::Judge;

const DAY_MS: i64 = 24 * 3600 * 1000;
const MOST_ROWS: usize = 40;

/// Find out which past experiments followed or violated each insight, with a model judge if there is one
#[derive(clap::Args)]
pub struct Args {
    /// Look only at experiments of the last N days
    #[arg(long, value_name = "N")]
    days: Option<u32>,
    /// Put at most this many experiments to the judge, latest first
    #[arg(long, value_name = "N", default_value_t = 200)]
    limit: usize,
    /// Ask the judge nothing, and show what is known
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    judge: JudgeFlags,
}

pub async fn execute(reader: &mut Reader, args: Args, as_json: bool) -> Result<()> {
    let records = |reader: &Reader| -> Result<Records> {
        let mut records = reader.records()?;
        let since = args.days.map(|days| crate::now() - i64::from(days) * DAY_MS);
        // A row of a foreign log has no time, and is never too old.
        records.attempts.retain(|attempt| attempt.finished_at.zip(since).is_none_or(|(at, since)| at >= since));
        Ok(records)
    };
    let mut judged = 0;
    let mut usage = Usage::default();
    if !args.summary {
        if let Some(judge) = args.judge.judge(&reader.project.settings)? {
            (judged, usage) = ask(reader, &records(reader)?, &judge, args.limit).await?;
        }
        reader.store.settle_insights(reader.categories.clone())?.iter().for_each(print::aside);
    }
    let records = records(reader)?;
    let linker = Linker::new(&records);
    let mut standings: Vec<_> = records.insights.iter().map(|insight| Standing::of(insight, &linker)).collect();
    standings.sort_by_key(|standing| std::cmp::Reverse(standing.applications + standing.violations));
    let judges = Vec::from_iter(records.rulings.iter().map(|ruling| &ruling.judge).collect::<BTreeSet<_>>());
    if as_json {
        return print::json(&json!({"judged": judged, "judges": judges, "usage": usage, "insights": standings}));
    }
    let rows: Vec<_> = standings.iter().take(MOST_ROWS).map(row).collect();
    print::table(&["id", ">followed", ">violated", ">kept", ">others", "verdict", "insight"], &rows);
    print::out(match judges.is_empty() {
        true => "\nNo judge has ruled, so this rests on USED: lines and technique tags. Name one with --judge.".into(),
        false => format!(
            "\nModel-labelled by {}, {judged} experiments just now. The rest is from USED: lines and technique tags.",
            text::some_of(&judges, 4)
        ),
    });
    print::usage(usage);
    Ok(())
}

fn row(standing: &Standing) -> Vec<String> {
    let rates = standing.usage.as_ref().map(|usage| [usage.keep_rate.with, usage.keep_rate.without].map(text::percent));
    let counts = [standing.applications, standing.violations].map(|count| count.to_string());
    let words = [standing.verdict.to_string(), text::clip(&text::one_line(&standing.insight.text), 80)];
    [&[standing.insight.id.clone()][..], &counts, &rates.unwrap_or(["-".into(), "-".into()]), &words].concat()
}

/// Returns how many experiments got their rulings, and what that cost.
async fn ask(reader: &Reader, records: &Records, judge: &Judge, limit: usize) -> Result<(usize, Usage)> {
    let mut queue = JudgeQueue::open(&Linker::new(records), judge.name(), limit);
    let experiments: Vec<Experiment> =
        queue.cases.iter().map(|case| reader.experiment(case.attempt.id)).collect::<Result<_>>()?;
    let mut log = Vec::new();
    for run in reader.store.runs()? {
        log.extend(reader.store.experiments(&run)?);
    }
    let diffs = evidence::diffs(&reader.project, &Vec::from_iter(&experiments), &log, MOST_DIFF_BYTES).await;
    queue.cases.iter_mut().zip(diffs).for_each(|(case, diff)| case.diff = diff);
    print::aside(format!("Asking {} about {}", judge.name(), text::count(experiments.len(), "experiment")));
    let wording = |ruling: &Ruling| {
        records.insights.iter().find(|insight| insight.id == ruling.insight).map_or("", |insight| &insight.text)
    };
    let keep = |_, rulings: Vec<Ruling>| {
        Ok(rulings.iter().try_for_each(|ruling| reader.store.add_ruling(ruling, wording(ruling)))?)
    };
    let tally = judge.ask_all(&reader.store, "insights", &queue, (0..experiments.len()).collect(), keep).await?;
    print::unanswered(&tally, "experiment", "got no ruling");
    Ok((experiments.len() - tally.unanswered, tally.usage))
}
