//! The order in which a newcomer meets the commands, and an example of each.

use clap::Command;
use clap::builder::styling::Style;

/// A command's name, a summary that fits a narrow terminal, and examples.
type Entry = (&'static str, &'static str, &'static [&'static str]);

const GROUPS: [(&str, &[Entry]); 6] = [
    (
        "Start here",
        &[
            ("demo", "Watch a real search, offline, in under a minute", &["maze demo"]),
            (
                "init",
                "Set up this project",
                &[
                    "maze init --bench 'cargo bench'",
                    "maze init --edit train.py --bench 'python3 evaluate.py' --metric mae --tune",
                ],
            ),
            ("doctor", "Try everything once before a night", &["maze doctor"]),
            (
                "run",
                "Search for improvements, or resume",
                &["maze run --time 8h", "maze run --agent tune --experiments 100"],
            ),
            ("status", "See where the search stands", &["maze status --json"]),
            ("viz", "Replay the search in a page", &["maze viz --open", "maze viz --serve"]),
        ],
    ),
    (
        "Read the results",
        &[
            ("history", "List the experiments", &["maze history --all -n 20"]),
            ("show", "Show one, with its diff and log", &["maze show 12"]),
            ("category", "List what one category tried", &["maze category optimizer"]),
            ("verify", "Measure a recorded gain again", &["maze verify", "maze verify 12"]),
            (
                "compare",
                "Say why one version beats another",
                &["maze compare 0 12", "maze compare --from benchmark.json"],
            ),
            ("analyze", "Compare ways of searching", &["maze analyze a/results.tsv b/results.tsv --output report"]),
            ("drop", "Take keeps off the branch", &["maze drop 12 -m \"It changes an error message\""]),
            ("finalize", "Offer the smallest change that holds the gain, for review", &["maze finalize"]),
        ],
    ),
    (
        "Steer",
        &[
            ("strategy", "Set the direction of every brief", &["maze strategy 'Stay with tree models'"]),
            ("idea", "Queue an idea for one worker", &["maze idea 'Try a Huber loss'"]),
            ("insight", "Record a lesson", &["maze insight 'Ratios beat raw counts'"]),
            ("insights", "List, edit and test the lessons", &["maze insights --all", "maze insights health"]),
            ("stop", "End the run after its current experiments", &["maze stop"]),
        ],
    ),
    (
        "For your own agent",
        &[
            ("next", "Say what to try next", &["maze next -n 2", "maze next --brief"]),
            ("try", "Judge the working tree", &["maze try -m 'Halve the batch size' --restore"]),
            ("retry", "Judge an earlier experiment again", &["maze retry 12"]),
            ("probe", "Inside a worker: measure its work so far", &["maze probe"]),
            ("mcp", "Serve these commands over MCP", &["maze mcp"]),
            ("graph", "Print the run as a graph, in JSON", &["maze graph --run main"]),
        ],
    ),
    (
        "Look after a project",
        &[
            ("sync", "Read a log that another tool wrote", &["maze sync log.tsv --metric score --direction higher"]),
            ("clean", "Remove worktrees and their caches", &["maze clean"]),
        ],
    ),
    (
        "Install",
        &[
            ("completions", "Print completions for a shell", &["maze completions zsh > ~/.zfunc/_maze"]),
            ("man", "Print the manual page", &["maze man > maze.1"]),
        ],
    ),
];

const INSIGHT_EXAMPLES: [&str; 12] = [
    "maze insights show p001",
    "maze insights health",
    "maze insights edit p001 'Clip inputs, never targets'",
    "maze insights accept p003",
    "maze insights deprecate p001 --reason 'too broad' --superseded-by p002",
    "maze insights reject p003",
    "maze insights restore p001",
    "maze insights merge p001 p004",
    "maze insights eval --judge claude --days 1",
    "maze insights test p001",
    "maze insights export > insights.yaml",
    "maze insights import insights.yaml",
];

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 bad input, 130 interrupted.";

fn heading(title: &str) -> String {
    let style = Style::new().bold().underline();
    format!("{style}{title}:{style:#}")
}

fn with_examples(command: Command, examples: &[&str]) -> Command {
    command.after_help(format!(
        "{}\n  {}",
        heading(if examples.len() > 1 { "Examples" } else { "Example" }),
        examples.join("\n  ")
    ))
}

pub fn arrange(mut root: Command) -> Command {
    let bold = Style::new().bold();
    let mut listing = String::new();
    let mut order = 0..;
    for (title, entries) in GROUPS {
        listing += &format!("{}\n", heading(title));
        for ((name, summary, examples), position) in entries.iter().zip(&mut order) {
            listing += &format!("  {bold}{name:<12}{bold:#} {summary}\n");
            root = root.mut_subcommand(name, |command| with_examples(command, examples).display_order(position));
        }
        listing.push('\n');
    }
    let illustrate = |parent: Command, example: &&str| {
        parent
            .mut_subcommand(example.split(' ').nth(2).unwrap_or_default(), |command| with_examples(command, &[example]))
    };
    let footer = format!("Each takes --help. --version prints the version.\n{EXIT_CODES}\n");
    root.mut_subcommand("insights", |insights| INSIGHT_EXAMPLES.iter().fold(insights, illustrate))
        .help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{footer}"))
}

/// Every command below `parent` that does something, in the order of the help.
pub fn descendants(parent: &Command) -> Vec<Command> {
    let mut children: Vec<_> = parent.get_subcommands().filter(|command| command.get_name() != "help").collect();
    children.sort_by_key(|command| command.get_display_order());
    children.into_iter().flat_map(|command| std::iter::once(command.clone()).chain(descendants(command))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands() -> Vec<Command> {
        let mut root = crate::cli::definition().disable_help_subcommand(true);
        root.build();
        descendants(&root)
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        for command in commands() {
            let help =
                command.get_after_help().unwrap_or_else(|| panic!("{} has no example", command.get_name())).to_string();
            for example in help.lines().skip(1) {
                let words = shlex::split(example.split(" > ").next().unwrap()).unwrap();
                assert!(crate::cli::definition().try_get_matches_from(words).is_ok(), "{example}");
            }
        }
    }

    #[test]
    fn the_reference_page_is_the_help() {
        let section = |command: Command| {
            let name = command.get_bin_name().unwrap().to_owned();
            format!("\n## {name}\n\n```text\n{}\n```\n", command.term_width(110).render_help().to_string().trim_end())
        };
        let page = format!(
            "# Commands\n\nThis page is generated from `--help`. {EXIT_CODES}\n{}",
            commands().into_iter().map(section).collect::<String>()
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == page,
            "docs/commands.md is out of date. Run: UPDATE_DOCS=1 cargo test reference"
        );
    }
}
