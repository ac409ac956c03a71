//! Settles the default number of workers, which depends on the GPUs that are found.

use crate::measure::Slots;
use crate::settings::Settings;

pub async fn fit_to_slots(settings: &mut Settings) {
    // Settings that allow no slots are refused later, in their turn.
    if settings.check_complete().is_ok()
        && let Ok(slots) = Slots::new(settings).await
    {
        settings.workers.fit_to_slots(slots.all.len());
    }
}
