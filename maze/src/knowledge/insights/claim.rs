//! What a sentence is about, and whether it is for or against that. This reads words, not meaning: a judge does better.

use std::collections::BTreeSet;

use crate::knowledge::categories::approach;
use crate::knowledge::similarity::words;
use crate::text::{self, lists};

const NEGATIONS: &str = "no not never avoid don doesn didn isn won cannot without stop skip";
const HARMS: &str = "hurt hurts hurting worse worsens fail fails failed crash crashes crashed harm harms harmful useless \
    diminishing degrades regresses slower diverges oom overfits bad breaks";
const NEUTRAL: &str = "help helps helped better improve improves improved good works always often usually really do does did t use using try";

#[derive(Clone, Debug)]
pub struct Claim {
    subject: BTreeSet<String>,
    /// Whether it comes down on the side of more of its subject.
    pub favours: bool,
}

impl Claim {
    pub fn of(text: &str) -> Self {
        let mut is_against = false;
        let mut rest = Vec::new();
        let lower = text.to_lowercase();
        for (index, clause) in lower.split([',', ';']).enumerate() {
            let clause: Vec<&str> = text::words(clause).collect();
            // "Clip inputs, never targets" is for clipping.
            if index > 0 && clause.first().is_some_and(|word| ["not", "never"].contains(word)) {
                continue;
            }
            let negation = clause.iter().position(|word| lists(NEGATIONS, word));
            let harm = clause.iter().position(|word| lists(HARMS, word));
            is_against |= match (negation, harm) {
                // "does not hurt" and "avoid crashes by".
                (Some(negation), Some(harm)) => !(negation..negation + 3).contains(&harm),
                (negation, harm) => negation.or(harm).is_some(),
            };
            rest.extend(
                clause.into_iter().filter(|word| ![NEGATIONS, HARMS, NEUTRAL].iter().any(|list| lists(list, word))),
            );
        }
        let is_less = matches!(approach::guess(&rest.join(" ")), "decrease" | "remove");
        rest.retain(|word| !matches!(approach::guess(word), "increase" | "decrease" | "add" | "remove"));
        Self { subject: words(&rest.join(" ")).into_iter().collect(), favours: is_against == is_less }
    }

    /// For the description of a change, whose numbers say which way it went.
    pub fn of_change(description: &str) -> Self {
        Self { favours: !matches!(approach::guess(description), "decrease" | "remove"), ..Self::of(description) }
    }

    /// The cosine between the two sets of words.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.subject.intersection(&other.subject).count() as f64;
        shared / ((self.subject.len() * other.subject.len()).max(1) as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::Claim;

    #[test]
    fn sides_follow_negation_harm_and_direction() {
        let in_favour = [
            "Dropout helps",
            "More dropout does not hurt",
            "Clip inputs, never targets",
            "Removing nothing",
            "Less dropout is worse",
        ];
        let against = [
            "Avoid dropout because it makes training crash",
            "Don't add dropout",
            "With dropout, training diverges",
            "Lower dropout helps",
        ];
        assert_eq!(in_favour.map(|text| Claim::of(text).favours), [true; 5]);
        assert_eq!(against.map(|text| Claim::of(text).favours), [false; 4]);
        assert_eq!(Claim::of("More dropout helps").likeness(&Claim::of("Dropout always hurts")), 1.0);
    }
}
