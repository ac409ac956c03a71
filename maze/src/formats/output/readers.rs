//! Gives each line to the readers, and takes the word of the one that knows its layout best.

use super::benchmark_tables::BenchmarkTables;
use super::go::GoRows;
use super::mention::Mention;
use super::mitata::MitataRows;
use super::pairs::Pairs;
use super::quantity::{self, Quantity};
use super::sentences;
use super::tables::Tables;

#[derive(Default)]
pub struct Readers {
    go: GoRows,
    mitata: MitataRows,
    benchmark_tables: BenchmarkTables,
    tables: Tables,
    pairs: Pairs,
}

impl Readers {
    pub fn read(&mut self, line: &str) -> Vec<Mention> {
        // Each sees every line, since any may be a header for it, or the end of its table.
        let of_tools =
            [self.go.read(line), self.mitata.read(line), sentences::read(line), self.benchmark_tables.read(line)];
        let in_table = self.tables.read(line);
        let mut mentions = of_tools.into_iter().flatten().next().unwrap_or(in_table);
        let row = mentions.iter().find(|mention| mention.is_headline).map(|mention| mention.subject.clone());
        // One field of a longer JSON text may be one of many in a list.
        let mut in_pairs = if line.trim_start().starts_with('"') { Vec::new() } else { self.pairs.read(line) };
        // A row's own name may hold a pair, as `BenchmarkParse/size=10` does.
        in_pairs.retain(|pair| row.iter().flatten().all(|part| !part.contains(&pair.measure)));
        for pair in in_pairs {
            mentions.push(Mention { subject: row.clone().unwrap_or(pair.subject), ..pair });
        }
        if !line.is_empty() {
            mentions.push(Mention::without_subject("", bare_number(line.trim_start())));
        }
        mentions
    }
}

/// A line that is one number, with at most a word after it: its unit, or the file that was measured.
fn bare_number(line: &str) -> Option<Quantity> {
    let (quantity, rest) =
        quantity::leading(line).or_else(|| Some((Quantity::UNREADABLE, "")).filter(|_| quantity::is_missing(line)))?;
    let word = rest.trim_start();
    let is_one_word =
        word.len() < rest.len() && !word.contains([' ', '\t', '=', ':']) && quantity::whole(word).is_none();
    match word {
        "" => Some(quantity),
        unit if is_one_word && quantity.unit.is_empty() && unit.chars().all(char::is_alphabetic) => {
            Some(Quantity { unit: unit.into(), ..quantity })
        }
        _ => is_one_word.then_some(quantity),
    }
}
