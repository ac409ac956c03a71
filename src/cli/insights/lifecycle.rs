//! The commands that change an insight. None deletes one.

use anyhow::Result;
use maze_core::knowledge::insights::{Insight, InsightStatus, MERGED};
use maze_core::store::Author;

use super::{find, line, parse_id};
use crate::cli::notes::{author, tidy};
use crate::cli::print;
use crate::cli::reader::Reader;
use crate::error::refuse;

#[derive(clap::Args)]
pub struct Target {
    #[arg(value_parser = parse_id)]
    id: String,
    /// Why, for the changelog
    #[arg(long)]
    reason: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Reword an insight
    Edit {
        #[command(flatten)]
        target: Target,
        /// The new wording
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Make a proposed insight active
    Accept(Target),
    /// Take an insight out of briefs, because it no longer holds
    #[command(mut_arg("reason", |reason| reason.required(true)))]
    Deprecate {
        #[command(flatten)]
        target: Target,
        /// The insight that takes its place
        #[arg(long, value_name = "ID", value_parser = parse_id)]
        superseded_by: Option<String>,
    },
    /// Take an insight out of briefs, because it never held
    Reject(Target),
    /// Make a deprecated or rejected insight active again
    Restore(Target),
    /// Fold insights into the first one, which takes over their evidence
    Merge {
        #[command(flatten)]
        target: Target,
        #[arg(required = true, value_name = "OTHER", value_parser = parse_id)]
        others: Vec<String>,
        /// A new wording for the one that stays
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
}

fn set_status(insight: &mut Insight, status: InsightStatus, reason: Option<&str>, successor: Option<&String>) {
    insight.status = status;
    insight.reason = reason.map(Into::into);
    insight.superseded_by = successor.cloned();
    insight.testing &= insight.is_live();
}

pub fn apply(reader: &mut Reader, action: Action, json: bool) -> Result<()> {
    let (Action::Edit { target, .. }
    | Action::Accept(target)
    | Action::Deprecate { target, .. }
    | Action::Reject(target)
    | Action::Restore(target)
    | Action::Merge { target, .. }) = &action;
    let id = &target.id;
    let reason = target.reason.as_deref().map(tidy).transpose()?;
    let (replaced, successor, wording) = match &action {
        Action::Edit { text, .. } => (&[][..], None, Some(text)),
        Action::Deprecate { superseded_by, .. } => (std::slice::from_ref(id), superseded_by.as_ref(), None),
        Action::Merge { others, text, .. } => (&others[..], Some(id), text.as_ref()),
        _ => (&[][..], None, None),
    };
    let wording = wording.map(|text| tidy(text)).transpose()?;
    let mut ids = vec![id.as_str()];
    ids.extend(replaced.iter().map(String::as_str).filter(|other| other != id));
    let found: Vec<Insight> = ids.iter().map(|id| find(reader, id)).collect::<Result<_>>()?;
    if let Some(successor) = successor {
        if replaced.contains(successor) {
            refuse!("{successor} cannot take its own place. Name another insight");
        } else if !find(reader, successor)?.is_live() {
            refuse!("{successor} is itself out of use. Bring it back first: maze insights restore {successor}");
        }
    }
    let any_active = found.iter().any(|insight| insight.status == InsightStatus::Active);
    let change = |insight: &mut Insight| {
        match &action {
            Action::Merge { .. } if insight.id != *id => {
                return set_status(insight, InsightStatus::Deprecated, Some(MERGED), successor);
            }
            Action::Merge { .. } if any_active => insight.status = InsightStatus::Active,
            Action::Accept(_) | Action::Restore(_) => set_status(insight, InsightStatus::Active, None, None),
            Action::Deprecate { .. } => set_status(insight, InsightStatus::Deprecated, reason.as_deref(), successor),
            Action::Reject(_) => set_status(insight, InsightStatus::Rejected, reason.as_deref(), None),
            Action::Edit { .. } | Action::Merge { .. } => {}
        }
        insight.text = wording.clone().unwrap_or(insight.text.clone());
    };
    reader.store.update_insights(Author { who: &author(), reason: reason.as_deref() }, &ids, change)?;
    let changed: Vec<Insight> = ids.iter().map(|id| find(reader, id)).collect::<Result<_>>()?;
    print::either(json, &changed[0], changed.iter().map(line).collect::<Vec<_>>().join("\n"))
}

pub fn set_testing(reader: &mut Reader, id: &str, testing: bool) -> Result<()> {
    if !find(reader, id)?.is_for_briefs() && testing {
        refuse!("{id} is in no brief, so it cannot be withheld. See why: maze insights show {id}");
    }
    Ok(reader
        .store
        .update_insights(Author { who: &author(), reason: None }, &[id], |insight| insight.testing = testing)?)
}
