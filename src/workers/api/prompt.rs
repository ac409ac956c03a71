//! What the model is sent, and what goes first when that is too much.

use maze_core::formats::edits::Files;
use maze_core::text;

use super::client::Message;

const HISTORY_HEADING: &str = "\n# What is known\n";
const CLOSING_HEADING: &str = "\n# When you are done\n";
const MAX_NAMES_LEFT_OUT: usize = 20;

pub struct Prompt {
    pub brief: String,
    pub files: Files,
    pub left_out: Vec<String>,
    pub correction: Option<Correction>,
}

/// Only the latest is sent, so that retries do not fill the context.
pub struct Correction {
    pub reply: Option<String>,
    pub fault: String,
}

impl Prompt {
    pub fn messages(&self) -> Vec<Message> {
        let mut request = String::from("# Editable files\n\n");
        for (name, text) in &self.files {
            let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            request += &format!("{name}\n{fence}\n{}\n{fence}\n\n", text.strip_suffix('\n').unwrap_or(text));
        }
        if !self.left_out.is_empty() {
            let names = text::some_of(&self.left_out, MAX_NAMES_LEFT_OUT);
            request += &format!("Not shown, so leave them alone: {names}\n\n");
        }
        let mut turns = vec![("system", include_str!("format.md").into())];
        request += &self.brief;
        if let Some(Correction { reply, fault }) = &self.correction {
            // Some chat templates insist that turns alternate, so without a reply this joins the request.
            if let Some(reply) = reply {
                turns.extend([("user", std::mem::take(&mut request)), ("assistant", reply.clone())]);
            }
            request += &format!("\nYour last reply changed nothing: {fault}. Send the whole change again.");
        }
        turns.push(("user", request));
        turns.into_iter().map(|(role, content)| Message { role, content }).collect()
    }

    /// Returns whether there was anything left to drop.
    pub fn shrink(&mut self) -> bool {
        self.drop_history()
            || self.correction.as_mut().is_some_and(|correction| correction.reply.take().is_some())
            || self.drop_largest_files()
    }

    pub fn drop_history(&mut self) -> bool {
        let bounds = self.brief.rfind(HISTORY_HEADING).zip(self.brief.rfind(CLOSING_HEADING));
        let Some((start, end)) = bounds.filter(|(start, end)| start < end) else { return false };
        self.brief.replace_range(start..end, "");
        true
    }

    /// Drops a third of the text at least, so that many small files do not cost a request each. One file stays.
    fn drop_largest_files(&mut self) -> bool {
        let mut sizes: Vec<_> = self.files.iter().map(|(name, text)| (text.len(), name.clone())).collect();
        sizes.sort();
        let (total, mut dropped) = (sizes.iter().map(|(size, _)| size).sum::<usize>(), 0);
        for (size, name) in sizes.iter().skip(1).rev() {
            self.files.remove(name);
            self.left_out.push(name.clone());
            dropped += size;
            if dropped * 3 >= total {
                break;
            }
        }
        sizes.len() > 1
    }
}
