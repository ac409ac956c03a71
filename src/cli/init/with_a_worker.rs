//! Tells the user what a worker has set up.

use anyhow::Result;
use maze_core::model::experiment::DEFAULT_RUN;
use maze_core::text;

use crate::cli::live::Live;
use crate::cli::{doctor, print};
use crate::error::Interrupted;
use crate::project::Project;
use crate::setup::by_worker::{self, SetUp};
use crate::setup::doctor::Health;

/// Returns whether the project is ready. Unless the user `has_asked` for a worker, one that cannot work changes nothing.
pub async fn set_up(project: &mut Project, faults: Vec<String>, has_asked: bool) -> Result<bool> {
    let live = Live::without_panel();
    let SetUp { findings, new_files, usage, seconds } =
        match by_worker::set_up(project, faults, &live.request(DEFAULT_RUN)?).await {
            Ok(set_up) => set_up,
            Err(error) if has_asked || error.is::<Interrupted>() => return Err(error),
            Err(error) => {
                print::warning(&format!("the set-up goes on without a worker: {}", text::gist(&format!("{error:#}"))));
                return Ok(true);
            }
        };
    for finding in &findings {
        match (finding.check, finding.health) {
            ("baseline", Health::Ok) => {
                print::field(
                    "Metric",
                    format!("{}. Taking {} as better", finding.message, project.settings.metric().direction),
                );
            }
            ("noise", Health::Ok) => print::field("Noise", &finding.message),
            (_, Health::Ok) => {}
            _ => doctor::show(finding),
        }
    }
    if !new_files.is_empty() {
        let names = text::one_line(&new_files.join(" "));
        print::field(
            "New files",
            format!("{names}. Read them first. They stay out of what is merged, unless you commit them"),
        );
    }
    let cost = usage.in_words().unwrap_or("the worker reports no cost".into());
    print::field("Cost", format!("{cost}, in {}", text::duration(seconds)));
    Ok(findings.iter().all(|finding| finding.health != Health::Problem))
}
