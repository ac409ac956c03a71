//! Whether noisy metrics stay within their bounds, allowing for how many there are.

use super::Evidence;
use crate::stats;

/// The chance that noise alone takes any of the metrics that are just within their bounds out of them: at each look, and
/// when no more pairs can be had.
const CHANCE_AT_A_LOOK: f64 = 0.005;
const CHANCE_AT_THE_END: f64 = 0.16;

#[derive(Debug, PartialEq)]
pub enum Finding {
    Within,
    /// The position of the bound that is broken by most.
    Broken(usize),
    InDoubt,
}

/// Each evidence is of the room that is left before one bound.
pub fn judge(rooms: &[Evidence], is_last_look: bool) -> Finding {
    let chance = if is_last_look { CHANCE_AT_THE_END } else { CHANCE_AT_A_LOOK } / rooms.len() as f64;
    let is_broken = |room: &Evidence| {
        room.gain.0 < 0.0
            && -room.gain.0 > room.standard_error() * stats::t_exceeded_with(chance, room.degrees_of_freedom)
    };
    let broken = rooms.iter().enumerate().filter(|(_, room)| is_broken(room));
    match broken.min_by(|(_, a), (_, b)| a.gain.0.total_cmp(&b.gain.0)) {
        Some((position, _)) => Finding::Broken(position),
        None if is_last_look || rooms.iter().all(|room| room.gain.0 >= room.margin()) => Finding::Within,
        None => Finding::InDoubt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::scale::Gain;

    /// Its standard error is `pair_sd`.
    fn room(gain: f64, pair_sd: f64) -> Evidence {
        Evidence { gain: Gain(gain), pair_sd, pairs: 1, degrees_of_freedom: 100.0 }
    }

    #[test]
    fn exact_values_are_judged_at_once_and_may_touch_their_bound() {
        assert_eq!(judge(&[room(0.0, 0.0)], false), Finding::Within);
        assert_eq!(judge(&[room(-1.0, 0.0), room(1.0, 0.0), room(-2.0, 0.0)], false), Finding::Broken(2));
    }

    #[test]
    fn a_noisy_value_near_its_bound_needs_more_pairs() {
        let findings = [5.0, 3.0, -5.0, -6.0].map(|gain| judge(&[room(gain, 2.0)], false));
        assert_eq!(findings, [Finding::Within, Finding::InDoubt, Finding::InDoubt, Finding::Broken(0)]);
    }

    #[test]
    fn at_the_end_one_of_many_may_be_further_out_than_a_single_one() {
        let many = [vec![room(-2.0, 1.0)], vec![room(3.0, 1.0); 29]].concat();
        assert_eq!((judge(&many[..1], true), judge(&many, true)), (Finding::Broken(0), Finding::Within));
    }
}
