//! Keeps two jobs that share one core in step.

use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Step {
    Preparing,
    Ready,
    Ended,
}

/// One job's hold on the other. Dropping it tells the other not to wait.
pub struct Partner {
    pub cpu: usize,
    own: watch::Sender<Step>,
    other: watch::Receiver<Step>,
}

impl Partner {
    pub fn pair(cpu: usize) -> [Self; 2] {
        let (first, of_first) = watch::channel(Step::Preparing);
        let (second, of_second) = watch::channel(Step::Preparing);
        [Self { cpu, own: first, other: of_second }, Self { cpu, own: second, other: of_first }]
    }

    /// Waits until the other has come as far, or has given up.
    pub async fn meet_at(&self, step: Step) {
        self.own.send_replace(step);
        let _ = self.other.clone().wait_for(|reached| *reached >= step).await;
    }
}
