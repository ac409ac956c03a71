//! What the `usage` of a chat completion shows: what it cost, and whether the server read the whole prompt.

use maze_core::model::experiment::Usage;
use serde_json::Value;

use crate::settings::Price;

/// Ollama keeps at least half of a context of 2,048. A lower count is a server's placeholder.
const FEWEST_TOKENS_KEPT: u64 = 1024;

pub fn read(usage: &Value, price: Option<Price>) -> Usage {
    let [input, written, all] = ["prompt_tokens", "completion_tokens", "total_tokens"].map(|name| usage[name].as_u64());
    let read = input.unwrap_or(0);
    // Some providers count thinking as part of the completion, and others only in the total.
    let output = written.unwrap_or(0).max(all.unwrap_or(0).saturating_sub(read));
    let priced = price.zip(input).map(|(price, input)| price.of(input, output));
    Usage { tokens: read.saturating_add(output), usd: reported_cost(usage).or(priced) }
}

/// With the user's own key behind a gateway, `cost` is only the gateway's fee, often 0, and the provider bills the rest.
fn reported_cost(usage: &Value) -> Option<f64> {
    let paid = |amount: &Value| amount.as_f64().filter(|&usd| usd > 0.0);
    let cost = paid(&usage["cost"]);
    match usage["is_byok"].as_bool() {
        Some(true) => Some(paid(&usage["cost_details"]["upstream_inference_cost"])? + cost.unwrap_or(0.0)),
        Some(false) if usage["cost"].as_f64() == Some(0.0) => Some(0.0),
        _ => cost,
    }
}

/// The count of the prompt's tokens, if it is too low for these texts.
pub fn prompt_cut_to<'a>(usage: &Value, texts: impl Iterator<Item = &'a str>) -> Option<u64> {
    let counted = usage["prompt_tokens"].as_u64().filter(|&count| count >= FEWEST_TOKENS_KEPT)?;
    let pieces: usize = texts.flat_map(str::split_whitespace).map(fewest_tokens).sum();
    (counted < pieces as u64).then_some(counted)
}

/// Tokenizers start a token at each run of letters or digits, and at the punctuation that ends a word.
fn fewest_tokens(word: &str) -> usize {
    let runs = word.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()).count();
    runs + usize::from(!word.ends_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PRICE: Option<Price> = Some(Price { input: 1e6, output: 2e6 });

    #[test]
    fn thinking_is_paid_for_once_wherever_it_is_counted() {
        for written in [10, 50] {
            let usage = json!({"prompt_tokens": 100, "completion_tokens": written, "total_tokens": 150});
            assert_eq!(read(&usage, PRICE), Usage { tokens: 150, usd: Some(200.0) });
        }
    }

    #[test]
    fn a_cost_of_zero_is_unknown_unless_the_gateway_paid_the_provider() {
        let upstream = json!({"upstream_inference_cost": 2.0});
        let cases = [
            (json!({"cost": 0}), None),
            (json!({"cost": 0, "is_byok": true}), None),
            (json!({"cost": 0.5, "is_byok": true}), None),
            (json!({"cost": 0.5, "is_byok": true, "cost_details": upstream}), Some(2.5)),
            (json!({"cost": 2.0, "is_byok": false, "cost_details": upstream}), Some(2.0)),
            (json!({"cost": 0, "is_byok": false}), Some(0.0)),
        ];
        for (usage, usd) in cases {
            assert_eq!(read(&usage, None).usd, usd, "{usage}");
        }
        assert_eq!(read(&json!({"cost": 0, "prompt_tokens": 3}), PRICE).usd, Some(3.0));
    }

    #[test]
    fn padding_does_not_look_like_a_cut_prompt() {
        let cut_to = |line: &str| prompt_cut_to(&json!({"prompt_tokens": 2050}), [line; 1000].into_iter());
        assert_eq!(cut_to("total = add(total, step)"), Some(2050));
        assert_eq!(cut_to(&format!("{:90}{}", "", "-".repeat(90))), None);
    }
}
