use anyhow::{Result, bail};
use console::style;
use maze_core::model::experiment::DEFAULT_RUN;
use maze_core::text;
use serde_json::json;

use super::flags::MeasureFlags;
use super::live::Live;
use super::print;
use crate::setup::doctor::{Doctor, Finding, Health};
use crate::setup::worker_count;

/// Check git, the settings, the workers, the sandbox and the benchmark before a night; exit 1 on a problem
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    measure: MeasureFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let mut findings = Vec::new();
    let mut report = |finding: Finding| {
        if !args.json {
            show(&finding);
        }
        findings.push(finding);
    };
    let live = Live::without_panel();
    let cancel = live.request(DEFAULT_RUN)?.cancel;
    let mut project = args.measure.project().await?;
    worker_count::fit_to_slots(&mut project.settings).await;
    Doctor { report: &mut report, cancel }.examine(&project).await?;
    let problems: Vec<_> =
        findings.iter().filter(|finding| finding.health == Health::Problem).map(|finding| finding.check).collect();
    if args.json {
        print::json(&json!({"ready": problems.is_empty(), "checks": findings}))?;
    } else if problems.is_empty() {
        print::out("\nReady. Start with: maze run");
    }
    if !problems.is_empty() {
        bail!("not ready for a run: fix {} above, then run `maze doctor` again", problems.join(" and "));
    }
    Ok(())
}

pub fn show(finding: &Finding) {
    let mark = match finding.health {
        Health::Ok => style("ok     ").green(),
        Health::Warning => style("warning").yellow(),
        Health::Problem => style("PROBLEM").red().bold(),
    };
    print::out(format!(
        "{mark} {:<12} {}",
        finding.check,
        text::printable(&finding.message).replace('\n', &format!("\n{:21}", ""))
    ));
}
