//! Rewrites the benchmark command that a user gave into the commands that maze needs.

use crate::settings::BenchmarkSettings;

/// How the commands start that only compile.
const COMPILERS: [&str; 16] = [
    "make",
    "ninja",
    "cmake",
    "meson",
    "cc",
    "c++",
    "gcc",
    "g++",
    "clang",
    "clang++",
    "javac",
    "tsc",
    "cargo build",
    "go build",
    "npm run build",
    "pnpm build",
];

/// Moves compiling out of the timing and its time limit, and lets a count reach zero.
pub fn tidy(benchmark: &mut BenchmarkSettings) {
    let steps = Vec::from_iter(benchmark.command.split(" && ").map(str::trim));
    let compiles = |step: &&&str| COMPILERS.iter().any(|start| starts_with_words(step, start));
    let compiling = steps[..steps.len() - 1].iter().take_while(compiles).count();
    let (first, rest) = steps.split_at(compiling);
    let mut command = rest.join(" && ");
    let build = if first.is_empty() { cargos_own_build(&command) } else { Some(first.join(" && ")) };
    if benchmark.build.is_some() || build.as_ref().is_some_and(|build| shlex::split(build).is_none()) {
        command.clone_from(&benchmark.command);
    } else {
        benchmark.build = build;
    }
    let last = shlex::split(command.rsplit('|').next().unwrap_or_default()).unwrap_or_default();
    let counts =
        |flag: &String| flag == "--count" || (flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c'));
    if last.first().is_some_and(|program| program == "grep") && last.iter().any(counts) {
        // grep exits with 1 when it counts nothing, and with 2 when it fails.
        command += " || [ $? = 1 ]";
    }
    benchmark.command = command;
}

fn cargos_own_build(command: &str) -> Option<String> {
    let own_arguments = command.split(" -- ").next().filter(|_| is_one_command(command))?;
    if starts_with_words(command, "cargo bench") {
        Some(format!("{own_arguments} --no-run"))
    } else {
        starts_with_words(command, "cargo run").then(|| own_arguments.replacen("cargo run", "cargo build", 1))
    }
}

/// A command that runs only the benchmark of this name, for the tools whose filters are known.
pub fn focus_on(command: &str, metric: &str) -> Option<String> {
    // Whatever else the name holds, such as a package or a column, is no part of a filter.
    let name =
        metric.split(['/', '.', '[', '#']).find(|part| !command.starts_with("go ") || part.starts_with("Benchmark"))?;
    if !is_one_command(command) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        None
    } else if starts_with_words(command, "go test") && !command.contains(" -args") {
        Some(format!("{command} -bench '^{name}$'"))
    } else if starts_with_words(command, "cargo bench") && !command.contains(" -- ") {
        Some(format!("{command} -- {name}"))
    } else if command.contains("pytest") && !command.contains(" -k") {
        Some(format!("{command} -k {name}"))
    } else {
        None
    }
}

fn starts_with_words(command: &str, words: &str) -> bool {
    command.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn is_one_command(command: &str) -> bool {
    !command.contains(['|', ';', '&', '>'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compiling_moves_to_the_build_and_nothing_else_does() {
        for (given, build, command) in [
            ("make -s bench && ./bench && echo", "make -s bench", "./bench && echo"),
            (
                "cargo bench --bench hex -- decode",
                "cargo bench --bench hex --no-run",
                "cargo bench --bench hex -- decode",
            ),
            ("cargo run --release -- 9", "cargo build --release", "cargo run --release -- 9"),
            ("make bench", "", "make bench"),
            ("cd c && make && ./a", "", "cd c && make && ./a"),
            ("make X='a && b'", "", "make X='a && b'"),
            ("makeup && ./a", "", "makeup && ./a"),
            ("lint | grep -ic error", "", "lint | grep -ic error || [ $? = 1 ]"),
            ("run | grep --color loss", "", "run | grep --color loss"),
        ] {
            let mut benchmark = BenchmarkSettings::default();
            benchmark.command = given.into();
            tidy(&mut benchmark);
            assert_eq!((benchmark.build.as_deref().unwrap_or(""), benchmark.command.as_str()), (build, command));
        }
    }

    #[test]
    fn a_focus_is_made_only_for_a_tool_whose_filter_is_known() {
        assert_eq!(
            focus_on("go test -bench . ./...", "io.BenchmarkCopy/big").unwrap(),
            "go test -bench . ./... -bench '^BenchmarkCopy$'"
        );
        assert_eq!(focus_on("cargo bench", "decode/1k").unwrap(), "cargo bench -- decode");
        assert_eq!([focus_on("sh bench.sh", "a"), focus_on("cargo bench | tee log", "a")], [None, None]);
    }
}
