//! Picks the lines that matter out of a worker's output, in bounded memory.

use maze_core::output::Stream;
use maze_core::text;

const MAX_LINE: usize = 300;

#[derive(Default)]
pub struct Said {
    declared: Option<String>,
    last_on_stdout: Option<String>,
    last_on_stderr: Option<String>,
}

impl Said {
    /// What a model's reply says.
    pub fn of(reply: &str) -> Self {
        let mut said = Self::default();
        said.read(reply, Stream::Stdout);
        said
    }

    pub fn read(&mut self, lines: &str, stream: Stream) {
        let tidy = |line: &str| Some(text::clip(&text::one_line(line), MAX_LINE)).filter(|line| !line.is_empty());
        if lines.contains("DESCRIPTION") {
            let declared = text::printable(lines).lines().rev().find_map(|line| tidy(labelled(line, "DESCRIPTION")?));
            self.declared = declared.or(self.declared.take());
        }
        let last = if stream == Stream::Stdout { &mut self.last_on_stdout } else { &mut self.last_on_stderr };
        *last = lines.rsplit(['\n', '\r']).find_map(tidy).or(last.take());
    }

    /// Its `DESCRIPTION:` line, or else its last line.
    pub fn description(&self) -> Option<&str> {
        self.declared.as_deref().or(self.last_on_stdout.as_deref()).or(self.last_on_stderr.as_deref())
    }
}

/// The text after `LABEL:`, which models like to wrap in Markdown emphasis.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim();
    let line = line.strip_prefix('`').map_or(line, |quoted| quoted.trim_end_matches('`'));
    let after = line.trim_start_matches([' ', '*', '-', '#']).strip_prefix(label)?;
    let text = after.trim_start_matches('*').strip_prefix(':')?.trim_start_matches('*').trim();
    // A worker that echoes its brief repeats the placeholder.
    Some(text).filter(|text| {
        !(text.starts_with('<') && text.ends_with('>') && text.matches('<').count() == 1 && !text.contains('='))
    })
}
