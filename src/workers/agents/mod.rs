use super::{Reply, Task};
use crate::settings::{Agent, WorkerSettings};
use anyhow::{Result, bail};
pub async fn propose(_: Agent, _: &Task<'_>) -> Result<Reply> {
    bail!("unbuilt")
}
pub fn check_ready(_: Agent, _: &WorkerSettings) -> Result<()> {
    Ok(())
}
