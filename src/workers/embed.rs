//! Embeddings from an OpenAI-compatible endpoint, each fetched once.

use anyhow::{Context, Result, ensure};
use maze_core::knowledge::similarity::Vector;
use maze_core::store::Store;
use maze_core::text;
use serde::Deserialize;
use serde_json::json;

use super::api::client::Client;
use crate::settings::EmbeddingSettings;

const BATCH: usize = 64;
const MOST_CHARS: usize = 1500;

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

pub async fn embed(settings: &EmbeddingSettings, store: &Store, texts: &[&str]) -> Result<Vec<Vector>> {
    let (client, model) = (Client::new(&settings.as_worker())?, &settings.model);
    // Endpoints refuse an empty input.
    let texts: Vec<String> =
        texts.iter().map(|text| text::clip(if text.is_empty() { "-" } else { text }, MOST_CHARS)).collect();
    let stored = |text: &String| store.embedding(model, text);
    let mut missing: Vec<_> = texts.iter().filter(|text| !matches!(stored(text), Ok(Some(_)))).collect();
    missing.sort();
    missing.dedup();
    for batch in missing.chunks(BATCH) {
        let answer = client.post("embeddings", &json!({"model": model, "input": batch})).await?;
        let mut found =
            Vec::<Embedding>::deserialize(&answer["data"]).ok().context("its answer holds no embeddings")?;
        ensure!(found.len() == batch.len(), "it gave {} embeddings for {} texts", found.len(), batch.len());
        found.sort_by_key(|embedding| embedding.index);
        batch.iter().zip(found).try_for_each(|(text, found)| store.set_embedding(model, text, &found.embedding))?;
    }
    texts.iter().map(|text| Ok(Vector::dense(&stored(text)?.unwrap_or_default()))).collect()
}
