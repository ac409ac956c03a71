//! Reads Go's benchmark format, whose rows explain themselves: `BenchmarkSort-8  460000  1520 ns/op`.

use std::sync::LazyLock;

use regex::Regex;

use super::cells::{self, Cell};
use super::mention::{Mention, Row};
use crate::text::pattern;

#[derive(Default)]
pub struct GoRows {
    package: Vec<String>,
    /// A name whose results have not come yet. What a benchmark prints goes between the two.
    running: Option<String>,
    /// What Go put after the first benchmark's name: the number of CPUs.
    cpus: Option<String>,
}

impl GoRows {
    /// `None` for a line that holds no results.
    pub fn read(&mut self, line: &str) -> Option<Vec<Mention>> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Benchmark\S*$|Benchmark\S* *\t"));
        static RESULTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9] *\t *([0-9][0-9.e+]* \S+/op.*)"));
        if let Some(package) = line.strip_prefix("pkg: ") {
            self.package = package.split('/').map(String::from).collect();
        }
        if line.trim_start().starts_with("Benchmark")
            && let [name, count, results @ ..] = &cells::between_spaces(line)[..]
            && count.text.parse::<u64>().is_ok()
            && results.first().is_some_and(|result| result.quantity.is_some())
        {
            self.running = None;
            return Some(self.mentions(&name.text, results));
        }
        if let Some(name) = NAME.find(line) {
            self.running = Some(name.as_str().trim_end().into());
        }
        let results = self.running.as_ref().and_then(|_| RESULTS.captures(line))?;
        let name = self.running.take()?;
        Some(self.mentions(&name, &cells::between_spaces(&results[1])))
    }

    fn mentions(&mut self, printed_name: &str, results: &[Cell]) -> Vec<Mention> {
        let name = self.without_cpus(printed_name);
        let row = Row {
            group: self.package.clone(),
            parameters: Vec::new(),
            is_repeat: true,
            // With one CPU Go adds nothing, so the `-10` of `size-10` may have been taken for it.
            uncut_subject: (name != printed_name).then(|| printed_name.into()),
        };
        let named_by_unit = |(index, cell): (usize, &Cell)| {
            let quantity = cell.quantity.clone()?;
            // A unit of the benchmark's own is a cell by itself.
            let unit = if quantity.unit.is_empty() { &results.get(index + 1)?.text } else { &quantity.unit };
            let mention = Mention::new(&[name], unit, Some(quantity.clone()));
            Some(Mention { is_headline: index == 0, row: Some(row.clone()), ..mention })
        };
        results.iter().enumerate().filter_map(named_by_unit).collect()
    }

    /// That number depends on the machine. Where several are tried, the later ones stay to tell the rows apart.
    fn without_cpus<'a>(&mut self, name: &'a str) -> &'a str {
        let (stem, cpus) = name.rsplit_once('-').filter(|(_, cpus)| cpus.parse::<u16>().is_ok()).unwrap_or((name, ""));
        if self.cpus.get_or_insert_with(|| cpus.into()) == cpus { stem } else { name }
    }
}
