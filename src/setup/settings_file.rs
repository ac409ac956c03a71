//! The text of a new `maze.toml`.

use crate::settings::{Agent, Settings, WorkerSettings};

/// A key without a value is written as a comment, with an example.
pub fn render(settings: &Settings) -> String {
    let entry = |key: &str, value: Option<toml::Value>, example: &str, comment: &str| {
        let line = value.map_or_else(|| format!("# {key} = {example}"), |value| format!("{key} = {value}"));
        if comment.is_empty() { line + "\n" } else { format!("{line:<37} # {comment}\n") }
    };
    let words = |text: Option<&String>| text.filter(|text| !text.is_empty()).map(|text| text.as_str().into());
    let list = |items: &Vec<String>| (!items.is_empty()).then(|| items.clone().into());
    let Settings { metric, benchmark, budget, .. } = settings;
    let count = |limit: Option<u64>| limit.and_then(|limit| i64::try_from(limit).ok()).map(Into::into);
    let workers = match &settings.workers {
        WorkerSettings { mix, .. } if !mix.is_empty() => {
            let kinds = Vec::from_iter(mix.iter().map(kind_of_worker));
            entry("mix", Some(kinds.into()), "", "the tuner sets values marked `# maze: 1..9`")
        }
        WorkerSettings { command: Some(command), .. } => {
            entry("command", words(Some(command)), "", "gets a brief on stdin")
        }
        WorkerSettings { agent, .. } => {
            let agent = agent.unwrap_or(Agent::Claude).to_string();
            entry("agent", Some(agent.into()), "", "claude, codex, gemini, opencode, aider, api or tune")
        }
    };
    let has_agent = !settings.workers.is_set() || settings.workers.are_any_paid();
    let if_set = |key: &str, value: Option<toml::Value>, comment: &str| {
        value.map(|value| entry(key, Some(value), "", comment)).unwrap_or_default()
    };
    let time = budget.time.map_or("8h".into(), |time| humantime::format_duration(time).to_string());
    [
        entry("goal", words(settings.goal.as_ref()), r#""Lower the validation error""#, "one line for the workers"),
        entry("edit", list(&settings.edit), r#"["train.py"]"#, "what workers may change; all else is frozen"),
        entry("share", list(&settings.share), r#"["data"]"#, "untracked paths that the benchmark needs"),
        entry("cache", list(&settings.cache), r#"["target"]"#, "kept between experiments"),
        entry("setup", words(settings.setup.as_ref()), r#""uv sync""#, "runs once in each new worktree"),
        "\n[metric]\n".into(),
        entry("name", words(metric.name.as_ref()), r#""mae""#, "as printed; a glob for a suite; or wall_s"),
        entry(
            "direction",
            metric.direction.map(|direction| direction.to_string().into()),
            r#""lower""#,
            "lower or higher is better",
        ),
        entry("timing", metric.timing.map(Into::into), "true", "a time or a rate is measured alone"),
        if_set("pattern", words(metric.pattern.as_ref()), "its first group is the value"),
        if_set("sampled", metric.sampled.map(Into::into), "whether the CASE lines are a sample of rows"),
        "\n[benchmark]\n".into(),
        entry("build", words(benchmark.build.as_ref()), r#""make""#, "runs first, untimed"),
        entry("command", words(Some(&benchmark.command)), r#""python3 evaluate.py""#, "runs in a clean checkout"),
        if_set("focus", words(benchmark.focus.as_ref()), "the goal alone; only a winner runs the rest"),
        entry("checks", words(benchmark.checks.as_ref()), r#""pytest -q""#, "must pass before anything is kept"),
        entry(
            "same_output",
            words(benchmark.same_output.as_ref()),
            r#""python3 answers.py""#,
            "must print what it did before",
        ),
        if_set("holdout", words(benchmark.holdout.as_ref()), "the same metric on other data"),
        if_set("profile", words(benchmark.profile.as_ref()), "shown to the workers"),
        entry("slots", benchmark.slots.map(|slots| (slots as i64).into()), "1", "measurements at once"),
        entry("timeout", Some(humantime::format_duration(benchmark.timeout()).to_string().into()), "", ""),
        "\n[workers]\n".into(),
        workers,
        entry(
            "schedule",
            has_agent.then(|| "stream".into()),
            r#""stream""#,
            "each worker goes on as soon as it is free",
        ),
        entry("count", None, "4", "default: half the cores, at most 4 a slot"),
        "\n[budget]\n".into(),
        entry("time", Some(time.into()), "", "the first limit reached stops the run"),
        entry("experiments", count(budget.experiments), "200", ""),
        entry("proposals", count(budget.proposals), "100", "the same, without the tuner's free ones"),
        entry("usd", budget.usd.map(Into::into), "50", "at API prices, even on a subscription"),
    ]
    .concat()
}

fn kind_of_worker(worker: &WorkerSettings) -> toml::Table {
    let fields = [
        ("agent", worker.agent.map(|agent| agent.to_string().into())),
        ("command", worker.command.clone().map(Into::into)),
        ("count", worker.count.map(|count| (count as i64).into())),
    ];
    fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}
