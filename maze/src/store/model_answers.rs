//! Ratings and embeddings, kept so that no model is asked twice, and a record of each request to a judge.

use rusqlite::OptionalExtension;
use xxhash_rust::xxh3::xxh3_64;

use super::{Result, Store};
use crate::model::experiment::{Millis, Usage};
use crate::studies::analysis::judging::Rating;

pub struct JudgeRequest<'a> {
    pub at: Millis,
    pub task: &'a str,
    pub judge: &'a str,
    pub asked: usize,
    pub answered: usize,
    pub usage: Usage,
    pub fault: Option<&'a str>,
}

impl Store {
    pub fn rating(&self, rubric: &str, idea: &str) -> Result<Option<Rating>> {
        let mut query = self.db.prepare_cached("SELECT rating FROM ratings WHERE rubric = ? AND idea = ?")?;
        let json: Option<String> = query.query_row([rubric, idea], |row| row.get(0)).optional()?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn set_rating(&self, rubric: &str, idea: &str, rating: &Rating) -> Result<()> {
        self.db.execute(
            "INSERT OR REPLACE INTO ratings VALUES (?, ?, ?)",
            (rubric, idea, serde_json::to_string(rating)?),
        )?;
        Ok(())
    }

    pub fn record_judge_request(&self, request: &JudgeRequest) -> Result<()> {
        let JudgeRequest { at, task, judge, asked, answered, usage, fault } = *request;
        let row = (at, task, judge, asked as i64, answered as i64, usage.tokens as i64, usage.usd, fault);
        Ok(self.db.execute("INSERT INTO judge_attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)?)
    }

    pub fn embedding(&self, model: &str, text: &str) -> Result<Option<Vec<f32>>> {
        let mut query = self.db.prepare_cached("SELECT vector FROM embeddings WHERE model = ? AND text = ?")?;
        let bytes: Option<Vec<u8>> =
            query.query_row((model, xxh3_64(text.as_bytes()) as i64), |row| row.get(0)).optional()?;
        Ok(bytes.map(|bytes| bytes.as_chunks().0.iter().map(|&four| f32::from_le_bytes(four)).collect()))
    }

    pub fn set_embedding(&self, model: &str, text: &str, vector: &[f32]) -> Result<()> {
        let bytes: Vec<u8> = vector.iter().flat_map(|component| component.to_le_bytes()).collect();
        self.db.execute(
            "INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)",
            (model, xxh3_64(text.as_bytes()) as i64, bytes),
        )?;
        Ok(())
    }
}
