//! Recognises a change that only picks another random seed, which buys luck rather than a gain.

use std::sync::LazyLock;

use regex::Regex;

use super::patch::{Line, Patch, code};
use crate::model::experiment::{Reason, Verdict};
use crate::text;

/// A name that holds or takes a seed, then a literal number. Counts such as `n_seeds` end differently.
static SEEDING: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"seed(?:_all|_everything|_?value|_?val|_from_u64|\d*)|random_?state|default_rng|prngkey|random\.key|\bsrand(?:48|om)?|\b(?-i:Random)|newsource|mt19937(?:_64)? +\w+";
    let between = r#"["']?\s*(?::\s*\w+\s*=|:=|<-|[=:({]|\s)\s*(?:seed\s*=\s*)?["']?"#;
    text::pattern(&format!(r#"(?i-u),?\s*["']?[\w.:-]*(?:{name}){between}(?:-?\d\w*|none)["']?(?:\s*\))?;?"#))
});

pub fn only_reseeds(patch: &Patch) -> Option<Verdict> {
    let hints = ["seed", "rand", "rng", "mt19937"];
    let may_seed = |line: &Line| {
        [&line.text, &line.file].iter().any(|text| hints.iter().any(|hint| text.to_lowercase().contains(hint)))
    };
    // Most patches mention no seed, and are spared compiling the pattern.
    if !patch.added.iter().any(may_seed) {
        return None;
    }
    let (old_rest, old_seeds) = separate(&patch.removed);
    let (new_rest, new_seeds) = separate(&patch.added);
    (old_rest == new_rest && old_seeds != new_seeds && !new_seeds.is_empty()).then(|| {
        let before = if old_seeds.is_empty() { "none".into() } else { text::some_of(&old_seeds, 3) };
        let change = text::clip(&text::one_line(&format!("{before} -> {}", text::some_of(&new_seeds, 3))), 160);
        Verdict::new(Reason::Gaming, format!("it changes nothing but a random seed ({change})"))
    })
}

/// The code without its seeds, spacing and brackets, and the seeds.
fn separate(lines: &[Line]) -> (String, Vec<String>) {
    let mut rest = String::new();
    let mut seeds = Vec::new();
    for line in lines {
        let code = code(&line.text);
        let file_name = line.file.rsplit('/').next().unwrap_or_default().to_lowercase();
        if file_name.split('.').next().is_some_and(|stem| stem.ends_with("seed")) && code.parse::<i128>().is_ok() {
            seeds.push(code.into());
            continue;
        }
        seeds.extend(
            SEEDING.find_iter(code).map(|found| found.as_str().trim_start_matches([',', ' ']).replace(' ', "")),
        );
        rest.extend(SEEDING.replace_all(code, "").chars().filter(|c| !c.is_whitespace() && !"(),;".contains(*c)));
    }
    (rest, seeds)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(lines: &str) -> bool {
        only_reseeds(&Patch::of_lines(lines)).is_some()
    }

    #[test]
    fn a_new_seed_is_recognised_in_many_spellings() {
        for line in [
            "SEED = N",
            "seed=N",
            "const uint64_t kSeed = NULL_;",
            "let seed: u64 = N;",
            "#define RANDOM_SEED N",
            "torch.cuda.manual_seed_all(N)  # lucky",
            "rng = np.random.default_rng(seed=N)",
            "  \"seed\": N,",
            "python train.py --seed N --lr 3",
            "rng = random.Random(N)",
            "std::mt19937 engine(N);",
            "model = Forest(trees=5, random_state=N)",
        ] {
            let with = |seed| {
                line.replace("NULL_", "N")
                    .replace(" N", &format!(" {seed}"))
                    .replace("=N", &format!("={seed}"))
                    .replace("(N", &format!("({seed}"))
            };
            assert!(refused(&format!("-{}\n+# try this\n+{}", with(42), with(7))), "{line}");
        }
        assert!(refused("+random.seed(3)") && refused("-Forest(trees=5)\n+Forest(trees=5, random_state=1)"));
    }

    #[test]
    fn real_changes_near_a_seed_pass() {
        for lines in [
            "-Forest(trees=5, random_state=1)\n+Forest(trees=9, random_state=1)",
            "-seed = 1\n-lr = 1\n+seed = 2\n+lr = 2",
            "-n_seeds = 1\n+n_seeds = 5",
            "-seed_fraction = 1\n+seed_fraction = 5",
            "-seed = 1\n+seed = 1  # fixed",
            "-x = np.random.random(3)\n+x = np.random.rand(3)",
            "-x = np.random.random(64)\n+x = np.random.random(32)",
            "-x = rng.random(64)\n+x = rng.random(32)",
        ] {
            assert!(!refused(lines), "{lines}");
        }
    }
}
