use proptest::prelude::*;

use super::CategorySet::{self, General, Ml, Performance};
use super::OTHER;
use crate::model::metric::Metric;

fn tags(description: &str) -> String {
    let labels = Ml.label(description);
    let pairs = labels.techniques.iter().zip(labels.configurations);
    pairs.map(|(tag, value)| format!("{tag}={}", value.unwrap_or_default())).collect::<Vec<_>>().join(" ")
}

#[test]
fn rule_files_load_and_every_tag_finds_itself() {
    for (set, count) in [(Ml, 11), (Performance, 11), (General, 9)] {
        assert_eq!((set.names().len(), set.shifts().len() >= 3), (count, true));
        for name in set.names() {
            let category = set.built_in(&name).unwrap();
            assert!(set.covers(&name).is_some() && !category.techniques.is_empty());
            for &tag in &category.techniques {
                let labels = set.label(tag);
                assert_eq!((&labels.category, labels.techniques), (&name, vec![tag.to_owned()]));
            }
        }
    }
}

#[test]
fn conditions_name_only_kinds_and_techniques_that_exist() {
    for rules in CategorySet::Custom(Vec::new()).rules() {
        let known = Vec::from_iter(rules.categories.iter().flat_map(|category| &category.techniques));
        for technique in rules.kinds.iter().flat_map(|kind| &kind.techniques) {
            assert!(known.contains(&technique), "{technique}");
        }
        for condition in rules.categories.iter().flat_map(|category| &category.conditions) {
            assert!(rules.kinds.iter().any(|kind| kind.name == condition.trim_start_matches("not ")), "{condition}");
        }
    }
}

#[test]
fn descriptions_are_sorted_by_what_they_change() {
    for (set, description, category) in [
        (Ml, "exp12: MATRIX_LR 0.04 -> 0.05 — worse, needs more dropout", "hyperparameters"),
        (Ml, "swap RMSNorm for LayerNorm", "architecture"),
        (Ml, "fit the log target", "target"),
        (Ml, "switch to CatBoost", "algorithm"),
        (Ml, "oh well", OTHER),
        (Ml, "change 12", OTHER),
        (Ml, "spread 0.3", "hyperparameters"),
        (Ml, "alpha 1 -> 3", "hyperparameters"),
        (Ml, "ridge + xgboost", "ensemble"),
        (Ml, "stride 2, training loss 5.2", "architecture"),
        (Performance, "memoise the width of each glyph", "caching"),
        (Performance, "return early for blank lines", "fast-paths"),
        (Performance, "FANOUT 8 -> 16", "tuning"),
        (General, "two worked examples", "examples"),
    ] {
        assert_eq!(set.label(description).category, category, "{description}");
    }
}

#[test]
fn a_row_is_read_in_the_light_of_the_rows_before_it() {
    let trees = [("tree-count", "500"), ("leaf-count", "31")];
    for (description, alone, before, after) in [
        ("depth=4", "architecture", &trees[..], "hyperparameters"),
        ("rooms by floor", OTHER, &trees, "features"),
        ("dropout 0.1, gelu", "regularization", &[("dropout", "0.1")], "architecture"),
        ("dropout 0.2, gelu", "regularization", &[("dropout", "0.1")], "regularization"),
    ] {
        assert_eq!(Ml.label(description).category, alone);
        assert_eq!(Ml.label_after(description, &before.iter().copied().collect()).category, after, "{description}");
    }
}

#[test]
fn words_with_one_stem_keep_their_own_meanings() {
    let techniques = |description| Performance.label(description).techniques;
    assert!(!techniques("vectorize").is_empty());
    assert_eq!(techniques("vectorizing"), techniques("vectorize"));
    assert_ne!(techniques("vectors"), techniques("vectorize"));
}

#[test]
fn tags_carry_the_setting_that_was_tried() {
    for (description, expected) in [
        ("dropout 0.1", "dropout=0.1"),
        ("Dropout 0.05 -> 0.10", "dropout=0.1"),
        ("exp3: try dropout=0.1 again", "dropout=0.1"),
        ("add dropout #12", "dropout="),
        ("dropout, attempt 12", "dropout="),
        ("lr from 1e-3 to 3e-4 (less dropout)", "learning-rate=0.0003"),
        ("DEPTH 4 → 7, min_words=4", "depth=7 min-words=4"),
        ("12 layers", "depth=12"),
        ("change 12", ""),
        ("features=12", ""),
    ] {
        assert_eq!(tags(description), expected, "{description}");
    }
}

#[test]
fn a_custom_set_uses_its_own_words_and_borrows_rules() {
    let set: CategorySet = "shader tricks, Caching, params".parse().unwrap();
    assert_eq!(set.label("simpler shaders").category, "shader tricks");
    assert_eq!(set.label("precompute the normals").category, "Caching");
    assert_eq!(set.label("max_bounces=3").category, "params");
    assert_eq!(set.label("dropout 0.2").techniques, ["dropout"]);
    assert_eq!(set.shifts().iter().map(|shift| &*shift.category).collect::<Vec<_>>(), ["shader tricks", "Caching"]);
}

#[test]
fn the_set_follows_the_metric_until_descriptions_say_more() {
    let choose = |name: &str, descriptions: &[&str]| {
        CategorySet::choose(&Metric { name: name.into(), ..Metric::default() }, descriptions.iter().copied())
    };
    for (name, set) in [("val_bpb", Ml), ("wall_s", Performance), ("allocations", Performance), ("sum_radii", General)]
    {
        assert_eq!(choose(name, &[]), set, "{name}");
    }
    assert_eq!(choose("score", &["lr 0.1", "dropout 0.2", "huber loss", "longer warmup", "mixup"]), Ml);
    assert_eq!(choose("score", &["memoise", "use rayon", "unroll", "fewer allocations", "enable LTO"]), Performance);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_text_gets_a_category_of_the_set(text in "(lr|dropout|a_B|to|->|→|—|1e-|0.5|[ =():#*.-]|\\PC){0,30}") {
        for set in [Ml, Performance, General, "io, größe".parse().unwrap()] {
            let labels = set.label(&text);
            prop_assert!(labels.category == OTHER || set.names().contains(&labels.category));
            prop_assert_eq!(labels.techniques.len(), labels.configurations.len());
        }
    }
}
