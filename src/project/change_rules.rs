//! Works out from the settings what a change may hold.

use std::path::Path;

use anyhow::Result;

use super::Project;
use super::benchmark_files::shell_words;
use crate::git::ChangeRules;

const INTERPRETERS: [&str; 7] = ["sh", "bash", "python", "python3", "node", "ruby", "perl"];

impl Project {
    pub fn change_rules(&self) -> Result<ChangeRules> {
        let prefix = self.repo()?.prefix.clone();
        Ok(ChangeRules {
            edit: self.settings.edit.clone(),
            bookkeeping: self.bookkeeping().0,
            checks_script: self.checks_script().map(|script| prefix.join(script)),
            prefix,
        })
    }

    /// The file that the checks run as a program. One that the benchmark runs too, or that tests itself with doctests, is
    /// the code under study.
    fn checks_script(&self) -> Option<&str> {
        let checks = self.settings.benchmark.checks.as_ref()?;
        let script = self.script_of(checks)?;
        let before = shell_words(checks).take_while(|word| word.trim_start_matches("./") != script);
        let runner = before.filter(|word| !word.is_empty() && !word.starts_with('-') && !word.contains('=')).last();
        let is_run = runner.is_none_or(|runner| INTERPRETERS.iter().any(|name| Path::new(runner).ends_with(name)));
        let is_measured = self.script_of(&self.settings.benchmark.command) == Some(script);
        let has_doctests = std::fs::read_to_string(self.folder.join(script)).is_ok_and(|text| text.contains(">>> "));
        (is_run && !is_measured && !has_doctests).then_some(script)
    }
}
