//! Notices a machine that keeps getting faster, too slowly for any one run of the champion to show it.

/// The weight that earlier surprises keep each time that another is added.
const MEMORY: f64 = 0.7;
/// One wild run is not a drift.
const LARGEST_SURPRISE: f64 = 3.0;
const SUSPECT_ABOVE: f64 = 1.4;

/// A moving sum of surprises, scaled so that it has a variance of one on a steady machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Drift(f64);

impl Drift {
    /// `surprise` is how many standard errors a fresh run of the champion lay below its earlier ones.
    pub fn add(&mut self, surprise: f64) {
        if !surprise.is_nan() {
            let weight = (1.0 - MEMORY * MEMORY).sqrt();
            self.0 = MEMORY * self.0 + weight * surprise.clamp(-LARGEST_SURPRISE, LARGEST_SURPRISE);
        }
    }

    /// Whether the champion's old runs make candidates look better than they are.
    pub fn flatters(self) -> bool {
        self.0 > SUSPECT_ABOVE
    }
}
