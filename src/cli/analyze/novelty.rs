//! Gets each idea a rating: from the cache, or else from the judge.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use maze_core::model::experiment::{ExperimentId, Usage};
use maze_core::store::Store;
use maze_core::studies::analysis::RunAnalysis;
use maze_core::studies::analysis::judging::{MOST_IDEA_CHARS, Rating, Scoring, Subject, Verifying};
use maze_core::studies::analysis::rubric::{Rubric, SHIPPED};
use maze_core::text::{count, some_of};

use super::sources::Source;
use crate::cli::{input, print};
use crate::error::{BadInput, refuse};
use crate::evidence;
use crate::workers::judge::Judge;

const MOST_RUBRIC_KB: u64 = 32;
const MOST_ANCHOR_KB: u64 = 100;

pub fn rubric_source(name: &str) -> Result<String> {
    match SHIPPED.iter().find(|(shipped, _)| *shipped == name) {
        Some((_, source)) => Ok(source.to_string()),
        None if Path::new(name).exists() => input::read("rubric", Path::new(name), MOST_RUBRIC_KB),
        None => {
            refuse!("there is no rubric {name:?}. Name a file, or one of: {}", SHIPPED.map(|(name, _)| name).join(", "))
        }
    }
}

pub fn load_rubric(name: &str, anchor: Option<&Path>) -> Result<Rubric> {
    let advice = "Start from a copy of one that works: maze analyze --print-rubric";
    let rubric = Rubric::parse(&rubric_source(name)?)
        .map_err(|why| BadInput(format!("the rubric {name} is not valid: {why}.\n{advice}")))?;
    let anchor = anchor.map(|path| input::read("anchor", path, MOST_ANCHOR_KB)).transpose()?;
    match (rubric.uses_anchor, anchor.as_ref().filter(|catalogue| !catalogue.trim().is_empty())) {
        (true, None) => {
            refuse!("the rubric {name} needs a catalogue of this task's known techniques. Pass one with --anchor FILE")
        }
        (false, Some(_)) => refuse!("the rubric {name} uses no anchor. Leave --anchor out, or pass --rubric anchored"),
        _ => Ok(Rubric { anchor, ..rubric }),
    }
}

pub struct Rater<'a> {
    pub store: &'a Store,
    pub rubric: &'a Rubric,
    pub judge: Option<&'a Judge>,
    pub force: bool,
}

/// What came of asking the judge this time.
#[derive(Default)]
pub struct Asked {
    pub usage: Usage,
    /// Whether there were questions, and it answered none.
    pub was_in_vain: bool,
}

impl Rater<'_> {
    pub async fn rate(&self, sources: &[Source], runs: &mut [RunAnalysis]) -> Result<Asked> {
        let mut subjects = Vec::new();
        for (source, run) in sources.iter().zip(&*runs) {
            subjects.push(subjects_of(source, run).await);
        }
        let mut seen = BTreeSet::new();
        let distinct: Vec<Subject> = subjects
            .iter()
            .flatten()
            .map(|(_, subject)| subject.clone())
            .filter(|subject| seen.insert(subject.key()))
            .collect();
        let mut asked = Asked::default();
        if let Some(judge) = self.judge {
            asked = self.ask(judge, &distinct).await?;
        }
        for (run, subjects) in runs.iter_mut().zip(subjects) {
            let rating = |(id, subject): &(ExperimentId, Subject)| Ok((*id, self.cached(subject)?));
            let ratings: HashMap<ExperimentId, Option<Rating>> = subjects.iter().map(rating).collect::<Result<_>>()?;
            run.rate(self.rubric, |id| ratings.get(&id).cloned().flatten());
        }
        Ok(asked)
    }

    fn cached(&self, subject: &Subject) -> Result<Option<Rating>> {
        Ok(self.store.rating(&self.rubric.key(), &subject.key())?)
    }

    async fn ask(&self, judge: &Judge, subjects: &[Subject]) -> Result<Asked> {
        let key = self.rubric.key();
        let name = judge.name();
        let scoring = Scoring { rubric: self.rubric, subjects, judge: &name, can_search: judge.can_search() };
        let save = |index: usize, rating: Rating| Ok(self.store.set_rating(&key, &subjects[index].key(), &rating)?);
        let ratings = || subjects.iter().map(|subject| self.cached(subject)).collect::<Result<Vec<_>>>();

        let known = ratings()?;
        let new: Vec<usize> = (0..subjects.len()).filter(|&index| self.force || known[index].is_none()).collect();
        print::aside(format!(
            "Asking {name} to rate {} ({} already rated)",
            count(new.len(), "idea"),
            subjects.len() - new.len()
        ));
        let to_rate = new.len();
        let mut first = judge.ask_all(self.store, &format!("rate {key}"), &scoring, new, save).await?;
        print::unanswered(&first, "idea", "were not rated");

        let is_claim = |rating: &Rating| self.rubric.is_novel(rating.score) && rating.verification.is_none();
        let claims: Vec<_> = ratings()?
            .into_iter()
            .enumerate()
            .filter_map(|(index, rating)| Some((index, rating.filter(is_claim)?)))
            .collect();
        let verifying = Verifying { scoring, claims: &claims };
        let all = (0..claims.len()).collect();
        let second = judge
            .ask_all(self.store, &format!("verify {key}"), &verifying, all, |claim, rating| {
                save(claims[claim].0, rating)
            })
            .await?;
        print::unanswered(&second, "claim", "of novelty stay unverified");
        first.usage += second.usage;
        let questions = to_rate + claims.len();
        Ok(Asked {
            usage: first.usage,
            was_in_vain: questions > 0 && first.unanswered + second.unanswered == questions,
        })
    }
}

async fn subjects_of(source: &Source, run: &RunAnalysis) -> Vec<(ExperimentId, Subject)> {
    let wanted: BTreeSet<ExperimentId> = run.ideas.iter().filter(|idea| !idea.baseline).map(|idea| idea.id).collect();
    let experiments: Vec<_> = source.experiments.iter().filter(|experiment| wanted.contains(&experiment.id)).collect();
    let diffs = match &source.project {
        Some(project) => evidence::diffs(project, &experiments, &source.experiments, MOST_IDEA_CHARS).await,
        None => vec![None; experiments.len()],
    };
    experiments
        .iter()
        .zip(diffs)
        .map(|(experiment, diff)| (experiment.id, Subject::new(experiment, diff.as_deref())))
        .collect()
}

/// Says who rated, or that nobody did.
pub fn note(runs: &[RunAnalysis], rubric: Option<&Rubric>) -> String {
    let found: Vec<_> = runs.iter().filter_map(|run| run.novelty.as_ref()).collect();
    let Some(rubric) = rubric.filter(|_| !found.is_empty()) else {
        return "Novelty was not rated. That takes --rubric and a judge that answers, such as --judge claude.".into();
    };
    let judges = Vec::from_iter(found.iter().flat_map(|novelty| &novelty.judges).collect::<BTreeSet<_>>());
    let unrated = runs.iter().flat_map(|run| &run.ideas).filter(|idea| !idea.baseline && idea.rating.is_none()).count();
    format!(
        "Novelty scores are model-labelled, by {} with the rubric {}. The judge could {}search for prior art.{}",
        some_of(&judges, 5),
        rubric.name,
        if found.iter().all(|novelty| novelty.could_search) { "" } else { "not " },
        if unrated > 0 { format!(" Left unrated: {}.", count(unrated, "idea")) } else { String::new() }
    )
}
