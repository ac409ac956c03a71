//! What the model is sent, and what goes first when that is too much.

use maze_core::formats::edits::Files;
use maze_core::text;
use serde::{Deserialize, Serialize};

use super::client::Message;

const HISTORY_HEADING: &str = "\n# What is known\n";
const CLOSING_HEADING: &str = "\n# When you are done\n";
const MAX_NAMES_LEFT_OUT: usize = 20;

pub struct Prompt {
    pub brief: String,
    pub files: Files,
    pub left_out: Vec<String>,
    pub correction: Option<Correction>,
    /// The earlier turns, and the news that then takes the place of the brief.
    pub continuation: Option<(Earlier, String)>,
}

/// What a conversation has held so far.
#[derive(Default, Serialize, Deserialize)]
pub struct Earlier {
    pub messages: Vec<Message>,
    /// The files as the model knows them.
    pub files: Files,
}

/// Only the latest is sent, so that retries do not fill the context.
pub struct Correction {
    pub reply: Option<String>,
    pub fault: String,
}

impl Prompt {
    /// The message that asks for this turn's change. It holds only the files that the model has not seen as they are.
    pub fn request(&self) -> String {
        let known = self.continuation.as_ref().map(|(earlier, _)| &earlier.files);
        let mut request = String::from(if known.is_some() {
            "# Editable files that have changed\n\n"
        } else {
            "# Editable files\n\n"
        });
        let unseen = self.files.iter().filter(|(name, text)| known.is_none_or(|known| known.get(*name) != Some(text)));
        for (name, content) in unseen {
            request += &format!("{name}\n{}\n\n", text::fenced(content));
        }
        if !self.left_out.is_empty() {
            let names = text::some_of(&self.left_out, MAX_NAMES_LEFT_OUT);
            request += &format!("Not shown, so leave them alone: {names}\n\n");
        }
        request + self.continuation.as_ref().map_or(&self.brief, |(_, news)| news)
    }

    pub fn messages(&self) -> Vec<Message> {
        let mut turns = vec![Message::new("system", include_str!("format.md").into())];
        turns.extend(self.continuation.iter().flat_map(|(earlier, _)| earlier.messages.clone()));
        let mut request = self.request();
        if let Some(Correction { reply, fault }) = &self.correction {
            // Some chat templates insist that turns alternate, so without a reply this joins the request.
            if let Some(reply) = reply {
                turns.push(Message::new("user", std::mem::take(&mut request)));
                turns.push(Message::new("assistant", reply.clone()));
            }
            request += &format!("\nYour last reply changed nothing: {fault}. Send the whole change again.");
        }
        turns.push(Message::new("user", request));
        turns
    }

    /// Returns whether there was anything left to drop.
    pub fn shrink(&mut self) -> bool {
        self.drop_history()
            || self.correction.as_mut().is_some_and(|correction| correction.reply.take().is_some())
            || self.drop_largest_files()
    }

    /// First the earlier turns go, and then what the brief says of other experiments.
    pub fn drop_history(&mut self) -> bool {
        if self.continuation.take().is_some() {
            return true;
        }
        let bounds = self.brief.rfind(HISTORY_HEADING).zip(self.brief.rfind(CLOSING_HEADING));
        let Some((start, end)) = bounds.filter(|(start, end)| start < end) else { return false };
        self.brief.replace_range(start..end, "");
        true
    }

    /// Drops a third of the text at least, so that many small files do not cost a request each. One file stays.
    fn drop_largest_files(&mut self) -> bool {
        let mut sizes: Vec<_> = self.files.iter().map(|(name, text)| (text.len(), name.clone())).collect();
        sizes.sort();
        let total = sizes.iter().map(|(size, _)| size).sum::<usize>();
        let mut dropped = 0;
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
