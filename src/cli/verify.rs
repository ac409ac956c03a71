use anyhow::{Result, bail};
use maze_core::gate::Pairs;
use maze_core::model::before_after::{BeforeAfter, Words};
use maze_core::model::experiment::ExperimentId;
use maze_core::model::ids::CommitId;
use maze_core::model::moved;
use maze_core::search::Prices;
use maze_core::stats::Estimate;
use serde_json::{Value, json};

use super::flags::parse_id;
use super::live::Live;
use super::print;
use super::reader::{ReadArgs, Reader};
use crate::review::{self, Claim};

const MOVES_SHOWN: usize = 20;

/// Measure a recorded gain again from clean checkouts, holdout included; exit 1 if it does not hold
#[derive(clap::Args)]
pub struct Args {
    /// An experiment to compare with its parent [default: the champion with the baseline]
    #[arg(value_parser = parse_id)]
    id: Option<ExperimentId>,
    /// The most runs of each side, when noise leaves the gain in doubt
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u16).range(2..))]
    repeats: u16,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    let claim = claim(&reader, args.id)?;
    let Claim { before, after, recorded } = &claim;
    print::aside(format!("Measuring #{} and #{} again", before.id, after.id));
    let checked = reader.summary().checked();
    let ends = [before, after].map(|side| CommitId::new(&side.commit));
    let size = reader.project.repo()?.size_between(&ends[0], &ends[1]).await.ok();
    let found = review::verify(
        reader.project.with_valid_settings()?,
        &Live::without_panel().request(&after.run)?,
        &claim,
        args.repeats.into(),
    )
    .await?;
    let sections = [("benchmark", Some(&found.benchmark)), ("holdout", found.holdout.as_ref())]
        .map(|(name, pairs)| (name, pairs.filter(|pairs| !pairs.after.is_empty())));
    if args.read.json {
        let mut report = json!({
            "holds": found.faults.is_empty(),
            "before": before.id,
            "after": after.id,
            "recorded": recorded.gain(),
            "faults": found.faults,
        });
        for (name, pairs) in sections {
            report[name] = pairs.map_or(Value::Null, pairs_as_json);
        }
        report["benchmarks"] = json!(found.prices.benchmarks);
        report["also_changed"] = json!(found.prices.also_changed);
        report["size"] = json!(size);
        print::json(&report)?;
    } else {
        let row = |name: &str, result: BeforeAfter, runs: String| {
            let Words { before, after, gain, .. } = result.words();
            vec![name.into(), before, after, gain, runs]
        };
        let mut rows = vec![row("recorded", *recorded, String::new())];
        for (name, pairs) in sections {
            rows.extend(pairs.map(|pairs| row(name, pairs.result(), pairs.after.len().to_string())));
        }
        print::table(
            &[&after.metric.name, &format!(">#{}", before.id), &format!(">#{}", after.id), ">gain (95%)", ">runs each"],
            &rows,
        );
        print::out("");
        show_prices(&found.prices);
        checked.iter().for_each(|checked| print::field("Checked", checked));
        size.iter().for_each(|size| print::field("Size", size.to_string()));
        if found.faults.is_empty() {
            print::out(if recorded.gain().value > 0.0 {
                "\nThe recorded gain holds."
            } else {
                "\nThe recorded result holds. It claims no gain."
            });
        }
    }
    if !found.faults.is_empty() {
        bail!("the recorded gain does not hold: {}", found.faults.join("; "));
    }
    Ok(())
}

fn pairs_as_json(pairs: &Pairs) -> Value {
    let result = pairs.result();
    json!({"before": result.before, "after": result.after, "gain": pairs.gain(), "repeats": pairs.after.len()})
}

pub fn show_prices(Prices { benchmarks, also_changed }: &Prices) {
    benchmarks.iter().for_each(|benchmark| print::field("Benchmark", benchmark.to_string()));
    if !also_changed.is_empty() {
        print::field("Also changed", moved::in_words(also_changed, MOVES_SHOWN));
    }
}

fn claim(reader: &Reader, id: Option<ExperimentId>) -> Result<Claim> {
    let segment = &reader.digest.segment;
    let after = reader.experiment(id.map_or_else(|| reader.best(), Ok)?)?;
    let unchanged = BeforeAfter::reaching(after.metric.direction, after.value.unwrap_or_default(), Estimate::default());
    let (before, recorded) = match id {
        Some(_) => (after.parent, after.comparison().unwrap_or(unchanged)),
        None => {
            segment.outcome().map(|outcome| (Some(outcome.baseline.id), outcome.result)).unwrap_or((None, unchanged))
        }
    };
    Ok(Claim { before: reader.experiment(before.unwrap_or(after.id))?, after, recorded })
}
