use super::{Reply, Task};
use crate::settings::WorkerSettings;
use anyhow::{Result, bail};
pub async fn propose(_: &Task<'_>) -> Result<Reply> {
    bail!("unbuilt")
}
pub fn check_ready(_: &WorkerSettings) -> Result<()> {
    Ok(())
}
