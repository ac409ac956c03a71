//! Picks the built-in set that suits a log.

use super::tokens::Tokens;
use super::{CategorySet, classify, rules};
use crate::model::metric::Metric;

const ML_METRICS: &str = "loss error err accuracy acc auc auroc roc f1 rmse rmsle mse mae mape smape r2 bpb bpc perplexity ppl \
    logloss nll brier precision recall map ndcg mrr iou miou dice bleu rouge wer cer psnr fid val valid reward top1";
const PERFORMANCE_METRICS: &str = "time runtime latency duration elapsed ms us ns sec secs seconds size bytes kb mb kib mib \
    memory rss alloc allocs allocations throughput ops qps rps fps gflops tflops cycles instructions speedup p50 p95 p99";

/// Enough to tell the field, however long the log.
const SAMPLE: usize = 200;
/// Fewer descriptions than this say less than the metric's name does.
const FEWEST: usize = 5;
/// The metric's name counts as a phrase of this weight in every description.
const NAME_WEIGHT: f32 = 2.5;
/// The same for `general` when the name says nothing; its vocabulary is the smallest.
const OPAQUE_NAME_WEIGHT: f32 = 1.0;

pub fn choose<'a>(metric: &Metric, descriptions: impl Iterator<Item = &'a str>) -> CategorySet {
    let by_name = by_name(metric);
    let sample: Vec<_> = descriptions.take(SAMPLE).map(Tokens::new).collect();
    if sample.len() < FEWEST {
        return by_name;
    }
    let name_weight = if by_name == CategorySet::General { OPAQUE_NAME_WEIGHT } else { NAME_WEIGHT };
    let sets = [
        (CategorySet::Ml, &rules::ML),
        (CategorySet::Performance, &rules::PERFORMANCE),
        (CategorySet::General, &rules::GENERAL),
    ];
    let scored = sets.into_iter().map(|(set, rules)| {
        let mean = sample.iter().map(|tokens| classify::evidence(rules, tokens)).sum::<f32>() / sample.len() as f32;
        (mean + if set == by_name { name_weight } else { 0.0 }, set)
    });
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(CategorySet::General, |(_, set)| set)
}

fn by_name(metric: &Metric) -> CategorySet {
    let name = Tokens::new(&metric.name);
    let uses = |words: &str| words.split(' ').any(|word| (0..name.list.len()).any(|at| name.text(at) == word));
    if metric.is_named_like_a_timing() {
        CategorySet::Performance
    } else if uses(ML_METRICS) {
        CategorySet::Ml
    } else if uses(PERFORMANCE_METRICS) {
        CategorySet::Performance
    } else {
        CategorySet::General
    }
}
