mod choosing_metric;
mod finding_out;
mod questions;
mod with_a_worker;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use maze_core::knowledge::insights::MAX_CHARS;
use maze_core::text;

use super::flags::{MeasureFlags, set};
use super::print;
use crate::disk;
use crate::error::refuse;
use crate::project::{self, PROGRAM, Project};
use crate::settings::{self, Agent, Settings, WorkerSettings};
use crate::setup::adopt::{self, Adopted};
use crate::setup::settings_file;
use crate::workers::{self, brief, tuner};
use questions::DollarLimit;

const SKILL_FILES: [&str; 2] = [".claude/skills/maze/SKILL.md", ".agents/skills/maze/SKILL.md"];

/// Write a maze.toml and a program.md for this project; nothing is overwritten
///
/// With --goal, a worker finds or writes the benchmark, and maze tries the result. With --bench, it runs the benchmark
/// once to see its metrics, and suggests the rest from the project's files. It adopts a karpathy/autoresearch or
/// pi-autoresearch project. On a terminal it asks for whatever is still missing.
#[derive(clap::Args)]
pub struct Args {
    /// What to improve, in your own words. A worker then sets the project up
    #[arg(long, value_name = "TEXT")]
    goal: Option<String>,
    #[command(flatten)]
    measure: MeasureFlags,
    /// A command that must pass before anything is kept [default: the project's tests, if they pass]
    #[arg(long, value_name = "COMMAND")]
    checks: Option<String>,
    /// Who proposes changes [default: the first agent found on the PATH]
    #[arg(long)]
    agent: Option<Agent>,
    /// Your own worker, instead of an agent
    #[arg(long, value_name = "COMMAND", conflicts_with = "agent")]
    worker_command: Option<String>,
    /// Add the tuner, which tries marked values at no cost while the other workers think
    #[arg(long)]
    tune: bool,
    /// The run's limit in dollars, or `none`, as suits a subscription [default: 50 for Claude Code]
    #[arg(long, value_name = "DOLLARS|none", value_parser = questions::parse_dollars)]
    usd: Option<DollarLimit>,
    /// Ask no agent to mend or complete the set-up
    #[arg(long, conflicts_with = "goal")]
    no_agent: bool,
    /// Instead, install instructions for an agent that drives maze itself with `maze try`
    #[arg(long, conflicts_with_all = ["goal", "MeasureFlags", "checks", "agent", "worker_command", "tune", "usd"])]
    skill: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let here = project::current_folder()?;
    if args.skill {
        return SKILL_FILES.iter().try_for_each(|name| create(&here, name, include_str!("../skill.md")));
    }
    let folder = adopt::working_folder(&here)?;
    let mut project = Project::at(&folder).await?;
    let Adopted { origin, settings: adopted, instructions, ideas, scripts } = adopt::recognise(&here, &folder)?;
    origin.iter().for_each(|origin| print::out(format!("Found a {origin} project in {}", project.folder.display())));
    let notes = instructions.map(|text| format!("\n# Notes on this project\n\n{text}")).unwrap_or_default();
    let files = |settings: &Settings| {
        [(settings::FILE_NAME, settings_file::render(settings)), (PROGRAM, brief::default_program(settings) + &notes)]
    };
    let is_as_written =
        |(name, text): &(&str, String)| std::fs::read(folder.join(name)).is_ok_and(|now| now == text.as_bytes());
    let is_new = !project.has_settings();
    // Files that an earlier `init` left with gaps, and that nobody has touched since, hold nothing to lose.
    let mut drafts = Vec::from_iter(files(&project.settings).into_iter().filter(is_as_written).map(|(name, _)| name));
    if project.settings.check_complete().is_ok() || !drafts.contains(&settings::FILE_NAME) {
        drafts.clear();
    }
    if is_new {
        project.settings = adopted;
        if let Ok(repo) = project.repo() {
            let untracked = repo.untracked().await?;
            let is_untracked = |script: &String| untracked.iter().any(|path| Path::new(script).starts_with(path));
            project.settings.share = scripts.into_iter().filter(is_untracked).collect();
        }
    }
    let mut is_ready = true;
    if is_new || !drafts.is_empty() {
        let faults = args.fill_in(&mut project, origin.is_some(), is_new).await?;
        if args.wants_a_worker(&project.settings, &faults) && origin.is_none() {
            is_ready = with_a_worker::set_up(&mut project, faults, args.goal.is_some()).await?;
        }
        finding_out::show(&project.settings);
    } else if args.goal.is_some() {
        refuse!("this project has a maze.toml already. Change its `goal`, or remove it to have a worker start afresh");
    }
    for (name, content) in files(&project.settings) {
        if drafts.contains(&name) {
            std::fs::remove_file(folder.join(name)).with_context(|| format!("cannot replace {name}"))?;
        }
        create(&folder, name, &content)?;
    }
    if is_new && origin.is_some() {
        take_over_history(&folder, &ideas).await?;
    }
    ensure!(is_ready, "the set-up still has the faults above. Mend them, and try it with `maze doctor`");
    match project.settings.check_complete() {
        Ok(()) => print::out("Next: `maze run` starts the night. `maze doctor` tries it all first."),
        Err(missing) => print::out(format!("Before `maze run`, {missing}")),
    }
    Ok(())
}

impl Args {
    /// Returns what went wrong.
    async fn fill_in(&self, project: &mut Project, is_adopted: bool, is_new: bool) -> Result<Vec<String>> {
        let settings = &mut project.settings;
        self.measure.apply(settings);
        set(&mut settings.benchmark.checks, &self.checks);
        set(&mut settings.goal, &self.goal);
        if settings.benchmark.command.is_empty() && self.goal.is_none() {
            settings.benchmark.command = questions::ask("Which command measures the result?")?.unwrap_or_default();
        }
        let faults = if self.goal.is_some() {
            let (_, checks) = finding_out::look_at_files(project).await?;
            project.settings.benchmark.checks = self.checks.clone().or(checks);
            Vec::new()
        } else {
            finding_out::complete(project, is_adopted).await?
        };
        let settings = &mut project.settings;
        if is_new || self.agent.is_some() || self.worker_command.is_some() {
            settings.workers = self.workers();
        }
        let uses_claude = settings.workers.agent == Some(Agent::Claude);
        settings.budget.usd = match self.usd {
            Some(DollarLimit(chosen)) => chosen,
            None if is_new && uses_claude => questions::dollars_for_claude()?,
            None => settings.budget.usd,
        };
        if self.tune {
            add_tuner(project).await;
        }
        Ok(faults)
    }

    /// Unasked, only an agent that is installed is brought in: to mend what failed, or to compare a program's answers.
    fn wants_a_worker(&self, settings: &Settings, faults: &[String]) -> bool {
        let has_agent =
            settings.workers.roster().iter().any(|worker| worker.is_paid() && workers::check_ready(worker).is_ok());
        let lacks_same_output = settings.is_timing() && settings.benchmark.same_output.is_none();
        self.goal.is_some() || (has_agent && !self.no_agent && (!faults.is_empty() || lacks_same_output))
    }

    fn workers(&self) -> WorkerSettings {
        let installed =
            || Agent::programs().map(|(agent, _)| agent).find(|agent| which::which(agent.to_string()).is_ok());
        let mut workers = WorkerSettings::default();
        workers.command.clone_from(&self.worker_command);
        workers.agent = self.worker_command.is_none().then(|| self.agent.or_else(installed).unwrap_or(Agent::Claude));
        workers
    }
}

async fn add_tuner(project: &mut Project) {
    let Settings { workers, budget, .. } = &mut project.settings;
    if !workers.roster().iter().any(WorkerSettings::is_tuner) {
        let mut others = std::mem::take(workers);
        let mut tuner = WorkerSettings::default();
        others.fit_to_slots(1);
        tuner.agent = Some(Agent::Tune);
        workers.mix = vec![others, tuner];
        // The tuner would use up a limit on all experiments in minutes.
        budget.proposals = budget.experiments.take();
    }
    let check_marks = async {
        let repo = project.repo()?;
        let Settings { workers, edit, .. } = &project.settings;
        if workers.are_all_tuners() {
            tuner::check_has_knobs(repo, edit, &repo.head().await?).await
        } else {
            // Agents will add marks, so only a broken one is a fault.
            tuner::read_knobs(repo, edit, &repo.head().await?, "").await.map(drop)
        }
    };
    if let Err(error) = check_marks.await {
        print::warning(&format!("{error:#}"));
    }
}

async fn take_over_history(folder: &Path, ideas: &[String]) -> Result<()> {
    let project = Project::at(folder).await?;
    let (mut store, synced) = project.open_store()?;
    let as_stored = |idea: &String| text::clip(&text::one_line(idea), MAX_CHARS);
    store.add_ideas(&Vec::from_iter(ideas.iter().map(as_stored)), crate::now())?;
    let experiments = text::count(synced.experiments, "experiment");
    let ideas = text::count(ideas.len(), "idea");
    print::out(format!("Took over {experiments} and {ideas}. New results are appended to {}", project.log_name()));
    Ok(())
}

fn create(folder: &Path, name: &str, content: &str) -> Result<()> {
    let path = folder.join(name);
    let created = disk::create_parent(&path).and_then(|()| std::fs::File::create_new(&path));
    match created.and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => print::out(format!("Kept your {name}")),
        Err(error) => return Err(error).with_context(|| format!("cannot write {}", path.display())),
        Ok(()) => print::out(format!("Wrote {name}")),
    }
    Ok(())
}
