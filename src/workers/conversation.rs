//! What an agent needs to go on with its conversation. It is kept among the caches, since a lost one is only a fresh start.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::files::Durability;
use maze_core::search::Turn;
use serde::{Deserialize, Serialize};

use crate::disk;

/// Some 200,000 tokens. Every later request pays for all of it again, and agents would start to summarise it.
const LARGEST_BYTES: usize = 800_000;

pub struct Conversation {
    /// For the agent's own files.
    pub folder: PathBuf,
}

/// What maze notes about a conversation, out of its worker's reach.
#[derive(Default, Serialize, Deserialize)]
pub struct Memo {
    /// What the agent calls it.
    pub session: Option<String>,
    /// The latest of the totals that the agent reports for the whole conversation.
    pub charged: Totals,
    /// How much has been said in it.
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usd: f64,
}

impl Totals {
    /// A total that has fallen was reset, and is all new.
    pub fn since(self, earlier: Self) -> Self {
        if self.input_tokens < earlier.input_tokens || self.usd < earlier.usd {
            return self;
        }
        Self {
            input_tokens: self.input_tokens - earlier.input_tokens,
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            usd: self.usd - earlier.usd,
        }
    }
}

impl Conversation {
    /// `home` holds only one worker's present conversation.
    pub fn open(home: &Path, turn: &Turn) -> Result<Self> {
        let conversation = Self { folder: home.join(turn.conversation.to_string()) };
        if !turn.is_continued || !conversation.folder.is_dir() {
            conversation.start_afresh()?;
        }
        Ok(conversation)
    }

    pub fn start_afresh(&self) -> Result<()> {
        self.folder.parent().map_or(Ok(()), disk::remove)?;
        std::fs::create_dir_all(&self.folder).with_context(|| format!("cannot create {}", self.folder.display()))
    }

    pub fn memo(&self) -> Memo {
        let json = std::fs::read(self.memo_file()).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub fn save(&self, memo: &Memo) -> Result<()> {
        disk::replace(&self.memo_file(), &serde_json::to_vec(memo)?, Durability::Cached)
    }

    pub fn is_too_large(&self) -> bool {
        self.memo().bytes > LARGEST_BYTES
    }

    fn memo_file(&self) -> PathBuf {
        self.folder.with_extension("json")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_growth_of_a_total_is_new_unless_it_fell() {
        let totals = |input_tokens, output_tokens, usd| Totals { input_tokens, output_tokens, usd };
        assert_eq!(totals(30, 5, 0.75).since(totals(10, 2, 0.25)), totals(20, 3, 0.5));
        assert_eq!(totals(0, 0, 0.25).since(totals(0, 0, 0.75)), totals(0, 0, 0.25));
        assert_eq!(totals(5, 1, 0.0).since(totals(10, 2, 0.0)), totals(5, 1, 0.0));
    }
}
