use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result};
use maze_core::text;

use super::flags::{MeasureFlags, parse_direction};
use super::print;
use crate::project::{self, PROGRAM, Project};
use crate::settings::{self, Agent, Settings};
use crate::setup::adopt::{self, Adopted};
use crate::workers::brief;

const SKILL_FILES: [&str; 2] = [".claude/skills/maze/SKILL.md", ".agents/skills/maze/SKILL.md"];
const AGENTS: [Agent; 5] = [Agent::Claude, Agent::Codex, Agent::Gemini, Agent::Opencode, Agent::Aider];
const USUAL_DOLLARS: f64 = 50.0;
const SUBSCRIPTION: &str = "Claude Code reports API prices even on a subscription, where nothing is charged";

/// Write a maze.toml and a program.md for this project; nothing is overwritten
///
/// It adopts a karpathy/autoresearch or pi-autoresearch project, and on a terminal asks for whatever is missing.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    measure: MeasureFlags,
    /// Who proposes changes [default: the first agent found on the PATH]
    #[arg(long)]
    agent: Option<Agent>,
    /// The run's limit in dollars, or `none`, as suits a subscription [default: 50 for Claude Code]
    #[arg(long, value_name = "DOLLARS|none", value_parser = parse_dollars)]
    usd: Option<DollarLimit>,
    /// Instead, install instructions for an agent that drives maze itself with `maze try`
    #[arg(long)]
    skill: bool,
}

#[derive(Clone, Copy)]
struct DollarLimit(Option<f64>);

pub async fn execute(args: Args) -> Result<()> {
    let here = project::current_folder()?;
    if args.skill {
        return SKILL_FILES.iter().try_for_each(|name| create(&here, name, include_str!("skill.md")));
    }
    let folder = adopt::working_folder(&here);
    let project = Project::at(&folder).await?;
    let Adopted { origin, mut settings, instructions, ideas, scripts } = adopt::recognise(&here, &folder);
    origin.iter().for_each(|origin| print::out(format!("Found a {origin} project in {}", project.folder.display())));
    let is_new = !project.has_settings();
    if is_new {
        args.measure.apply(&mut settings);
        settings.workers.agent =
            args.agent.or_else(|| AGENTS.into_iter().find(|agent| which::which(agent.to_string()).is_ok()));
        if let Ok(repo) = project.repo() {
            let untracked = repo.untracked().await?;
            settings.share = scripts
                .into_iter()
                .filter(|script| untracked.iter().any(|path| Path::new(script).starts_with(path)))
                .collect();
        }
        if std::io::stdin().is_terminal() {
            ask_for_the_rest(&mut settings)?;
        }
        settings.budget.usd = match args.usd {
            Some(DollarLimit(chosen)) => chosen,
            None if settings.workers.agent.unwrap_or(Agent::Claude) == Agent::Claude => dollars_for_claude()?,
            None => None,
        };
    } else {
        settings = project.settings.clone();
    }
    create(&folder, settings::FILE_NAME, &render(&settings))?;
    let notes = instructions.map(|text| format!("\n# Notes on this project\n\n{text}")).unwrap_or_default();
    create(&folder, PROGRAM, &(brief::default_program(&settings) + &notes))?;
    if is_new && origin.is_some() {
        take_over_history(&folder, &ideas).await?;
    }
    match settings.check_complete() {
        Ok(()) => print::out("Next: `maze doctor` tries it all once, and `maze run` starts the night."),
        Err(missing) => print::out(format!("Before `maze run`, {missing}")),
    }
    Ok(())
}

async fn take_over_history(folder: &Path, ideas: &[String]) -> Result<()> {
    let project = Project::at(folder).await?;
    let (mut store, synced) = project.open_store()?;
    store.add_ideas(
        &ideas
            .iter()
            .map(|idea| text::clip(&text::one_line(idea), maze_core::knowledge::insights::MAX_CHARS))
            .collect::<Vec<_>>(),
        crate::now(),
    )?;
    let (experiments, ideas) = (text::count(synced.experiments, "experiment"), text::count(ideas.len(), "idea"));
    print::out(format!("Took over {experiments} and {ideas}. New results are appended to {}", project.log_name()));
    Ok(())
}

fn create(folder: &Path, name: &str, content: &str) -> Result<()> {
    let path = folder.join(name);
    let created = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create_new(&path));
    match created.and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => print::out(format!("Kept your {name}")),
        written => written
            .map(|()| print::out(format!("Wrote {name}")))
            .with_context(|| format!("cannot write {}", path.display()))?,
    }
    Ok(())
}

fn ask(question: &str) -> Result<Option<String>> {
    let _ = write!(std::io::stderr(), "{question} ");
    let answer = std::io::stdin().lines().next().transpose()?;
    Ok(answer.map(|answer| answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}

fn parse_dollars(text: &str) -> Result<DollarLimit, String> {
    match text.trim_start_matches('$').parse::<f64>() {
        Ok(dollars) if dollars.is_finite() && dollars > 0.0 => Ok(DollarLimit(Some(dollars))),
        _ if text.eq_ignore_ascii_case("none") => Ok(DollarLimit(None)),
        _ => Err("give an amount above 0, such as 50, or `none`".into()),
    }
}

/// Without an answer there is a limit, since a night that ends early is better than a bill that nobody expected.
fn dollars_for_claude() -> Result<Option<f64>> {
    if !std::io::stdin().is_terminal() {
        print::out(format!("A run stops at ${USUAL_DOLLARS}. {SUBSCRIPTION}: on one, remove `usd` from maze.toml."));
        return Ok(Some(USUAL_DOLLARS));
    }
    let mut preface = SUBSCRIPTION.to_owned();
    loop {
        let question =
            format!("{preface}.\nStop a run at how many dollars? (none for a subscription) [{USUAL_DOLLARS}]");
        match ask(&question)?.as_deref().map(parse_dollars) {
            None => return Ok(Some(USUAL_DOLLARS)),
            Some(Ok(DollarLimit(chosen))) => return Ok(chosen),
            Some(Err(advice)) => preface = format!("Please {advice}"),
        }
    }
}

fn ask_for_the_rest(settings: &mut Settings) -> Result<()> {
    if settings.edit.is_empty() {
        settings.edit = ask("Which files may workers change? (such as: train.py src/)")?
            .and_then(|answer| shlex::split(&answer))
            .unwrap_or_default();
    }
    if settings.benchmark.command.is_empty() {
        settings.benchmark.command = ask("Which command measures the result?")?.unwrap_or_default();
    }
    if settings.metric.name.is_none() {
        settings.metric.name = ask("Which metric does it print? (wall_s to time the command)")?;
    }
    while settings.metric.direction.is_none() {
        let Some(answer) = ask("Is lower or higher better?")? else { break };
        settings.metric.direction = parse_direction(&answer.to_lowercase()).ok();
    }
    Ok(())
}

/// A key without a value is written as a comment, with an example.
fn render(settings: &Settings) -> String {
    let entry = |key: &str, value: Option<toml::Value>, example: &str, comment: &str| {
        let line = value.map_or_else(|| format!("# {key} = {example}"), |value| format!("{key} = {value}"));
        if comment.is_empty() { line + "\n" } else { format!("{line:<37} # {comment}\n") }
    };
    let words = |text: Option<&String>| text.filter(|text| !text.is_empty()).map(|text| text.as_str().into());
    let list = |items: &Vec<String>| (!items.is_empty()).then(|| items.clone().into());
    let Settings { metric, benchmark, budget, .. } = settings;
    let agent = settings.workers.agent.unwrap_or(Agent::Claude);
    let time = budget.time.map_or("8h".into(), |time| humantime::format_duration(time).to_string());
    [
        entry("goal", words(settings.goal.as_ref()), r#""Lower the validation error""#, "one line for the workers"),
        entry("edit", list(&settings.edit), r#"["train.py"]"#, "what workers may change; all else is frozen"),
        entry("share", list(&settings.share), r#"["data"]"#, "untracked paths that the benchmark needs"),
        entry("setup", words(settings.setup.as_ref()), r#""uv sync""#, "runs once in each new worktree"),
        "\n[metric]\n".into(),
        entry("name", words(metric.name.as_ref()), r#""mae""#, "printed as METRIC name=value; or wall_s"),
        entry(
            "direction",
            metric.direction.map(|direction| direction.to_string().into()),
            r#""lower""#,
            "lower or higher is better",
        ),
        "\n[benchmark]\n".into(),
        entry("command", words(Some(&benchmark.command)), r#""python3 evaluate.py""#, "runs in a clean checkout"),
        entry("checks", words(benchmark.checks.as_ref()), r#""pytest -q""#, "must pass before anything is kept"),
        entry("slots", benchmark.slots.map(|slots| (slots as i64).into()), "1", "measurements at once"),
        entry("timeout", Some("10m".into()), "", ""),
        "\n[workers]\n".into(),
        entry("agent", Some(agent.to_string().into()), "", "claude, codex, gemini, opencode, aider, api or tune"),
        entry("count", None, "4", "default: half the cores, at most 4 a slot"),
        "\n[budget]\n".into(),
        entry("time", Some(time.into()), "", "the first limit reached stops the run"),
        entry("experiments", budget.experiments.and_then(|limit| i64::try_from(limit).ok()).map(Into::into), "200", ""),
        entry("usd", budget.usd.map(Into::into), "50", "at API prices, even on a subscription"),
    ]
    .concat()
}
