//! How many measurements run at once, and the GPUs and CPUs of each.

use std::num::NonZeroUsize;
use std::process::Stdio;

use anyhow::Result;

use crate::error::refuse;
use crate::process::affinity;
use crate::settings::{Runner, Settings};

const CUDA_DEVICES: &str = "CUDA_VISIBLE_DEVICES";
/// ROCm reads CUDA's variable too, but only if this one is not set.
const HIP_DEVICES: &str = "HIP_VISIBLE_DEVICES";
const CUDA_ORDER: &str = "CUDA_DEVICE_ORDER";
/// How the name of an instance of a partitioned GPU starts.
const MIG: &str = "MIG-";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slot {
    pub devices: Option<String>,
    pub cpus: Vec<usize>,
}

impl Slot {
    /// The variables that confine a command to this slot's GPUs.
    pub fn variables(&self) -> Vec<(&'static str, &str)> {
        let Some(devices) = self.devices.as_deref() else { return Vec::new() };
        let is_set = |name| std::env::var_os(name).is_some();
        let mut variables = vec![(CUDA_DEVICES, devices)];
        variables.extend(is_set(HIP_DEVICES).then_some((HIP_DEVICES, devices)));
        // Left alone, CUDA numbers the fastest GPU first, which nvidia-smi does not.
        variables.extend((!is_set(CUDA_ORDER)).then_some((CUDA_ORDER, "PCI_BUS_ID")));
        variables
    }
}

pub struct Slots {
    pub all: Vec<Slot>,
    /// What is left for workers when measurements are pinned. Empty for any.
    pub spare_cpus: Vec<usize>,
}

impl Slots {
    pub async fn new(settings: &Settings) -> Result<Self> {
        let benchmark = &settings.benchmark;
        let by_default = benchmark.devices.is_empty()
            && (benchmark.gpus.is_some() || (benchmark.slots.is_none() && !settings.is_timing()));
        let wants_gpus = benchmark.runner == Runner::Local && (benchmark.devices == ["all"] || by_default);
        let found = if wants_gpus { find_gpus().await } else { Vec::new() };
        let allowed = if benchmark.cpus.is_some() { affinity::allowed() } else { Vec::new() };
        let all = plan(settings, found, &allowed)?;
        let spare_cpus = allowed.into_iter().filter(|cpu| !all.iter().any(|slot| slot.cpus.contains(cpu))).collect();
        Ok(Self { all, spare_cpus })
    }

    pub fn are_alike(&self) -> bool {
        self.all.iter().all(|slot| *slot == self.all[0])
    }
}

/// Those that maze itself was confined to, or else all that the driver knows.
async fn find_gpus() -> Vec<String> {
    let ids = |list: &str| -> Vec<String> {
        let ids = list.split([',', '\n']).map(str::trim);
        ids.take_while(|id| !id.is_empty() && !id.starts_with('-')).map(Into::into).collect()
    };
    if let Ok(list) = std::env::var(HIP_DEVICES).or_else(|_| std::env::var(CUDA_DEVICES)) {
        return ids(&list);
    }
    // Trainings would otherwise share the one GPU that every such Mac has.
    if cfg!(all(target_os = "macos", target_arch = "aarch64")) {
        return vec!["0".into()];
    }
    let indexes = ids(&nvidia_smi(&["--query-gpu=index", "--format=csv,noheader"]).await);
    if indexes.is_empty() { indexes } else { with_mig_instances(indexes, &nvidia_smi(&["-L"]).await) }
}

/// What it prints, or nothing if it is missing or fails.
async fn nvidia_smi(arguments: &[&str]) -> String {
    let output = tokio::process::Command::new("nvidia-smi").args(arguments).stdin(Stdio::null()).output().await;
    let output = output.ok().filter(|output| output.status.success());
    output.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default()
}

/// Replaces each partitioned GPU with its instances, which `listing` shows indented below it.
fn with_mig_instances(indexes: Vec<String>, listing: &str) -> Vec<String> {
    let devices_of = |index: String| {
        let below = listing.lines().skip_while(|line| !line.starts_with(&format!("GPU {index}:"))).skip(1);
        let uuids = below.map_while(|line| line.split_once("(UUID: ")?.1.split(')').next());
        let instances: Vec<String> = uuids.take_while(|uuid| uuid.starts_with(MIG)).map(Into::into).collect();
        if instances.is_empty() { vec![index] } else { instances }
    };
    indexes.into_iter().flat_map(devices_of).collect()
}

fn plan(settings: &Settings, found_gpus: Vec<String>, allowed_cpus: &[usize]) -> Result<Vec<Slot>> {
    let benchmark = &settings.benchmark;
    let usual = if settings.is_timing() { 1 } else { settings.worker_count() };
    if benchmark.runner != Runner::Local {
        if !benchmark.devices.is_empty() {
            refuse!("on a cluster the scheduler chooses the devices. Replace benchmark.devices with benchmark.gpus");
        }
        return Ok(vec![Slot::default(); benchmark.slots.unwrap_or(usual)]);
    } else if benchmark.memory.is_some() {
        refuse!(
            "benchmark.memory is a request to a cluster. To cap a local run, use metric.limits or benchmark.wrapper"
        );
    }
    let gpus = if benchmark.devices.is_empty() || benchmark.devices == ["all"] {
        found_gpus
    } else {
        benchmark.devices.clone()
    };
    let groups: Vec<String> =
        gpus.chunks_exact(benchmark.gpus.map_or(1, NonZeroUsize::get)).map(|group| group.join(",")).collect();
    if groups.is_empty() && (benchmark.gpus.is_some() || !benchmark.devices.is_empty()) {
        refuse!(
            "{} GPUs were found, too few for benchmark.devices or benchmark.gpus. Check nvidia-smi, or list them: devices = [0, 1]",
            gpus.len()
        );
    }
    if groups.iter().any(|group| group.contains(',') && group.contains(MIG)) {
        refuse!(
            "maze gives a measurement at most one MIG instance. Remove benchmark.gpus, or list whole GPUs in benchmark.devices"
        );
    }
    let cpu_sets: Vec<&[usize]> =
        benchmark.cpus.map_or(Vec::new(), |each| allowed_cpus.rchunks_exact(each.get()).collect());
    let is_timed_alone = settings.is_timing() && benchmark.devices.is_empty();
    let by_default = if groups.is_empty() || is_timed_alone { usual } else { groups.len() };
    let count = benchmark.slots.unwrap_or(if benchmark.cpus.is_some() {
        by_default.min(cpu_sets.len()).max(1)
    } else {
        by_default
    });
    match benchmark.cpus {
        Some(_) if allowed_cpus.is_empty() => refuse!("only Linux can pin CPUs. Remove benchmark.cpus"),
        Some(each) if count > cpu_sets.len() => {
            refuse!(
                "{count} slots of {each} CPUs need more than the {} here. Lower benchmark.slots or benchmark.cpus",
                allowed_cpus.len()
            )
        }
        _ => {}
    }
    let slot = |index: usize| Slot {
        devices: groups.get(index % groups.len().max(1)).cloned(),
        cpus: cpu_sets.get(index).copied().unwrap_or_default().into(),
    };
    Ok((0..count).map(slot).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(metric: &str, benchmark: &str, gpus: usize) -> Result<String> {
        let settings =
            toml::from_str(&format!("workers.count = 3\nmetric.name = '{metric}'\n[benchmark]\n{benchmark}"))?;
        let slots = plan(&settings, (0..gpus).map(|id| id.to_string()).collect(), &[0, 1, 2, 3, 4])?;
        Ok(slots
            .iter()
            .map(|slot| format!("{}{:?}", slot.devices.as_deref().unwrap_or(""), slot.cpus))
            .collect::<Vec<_>>()
            .join(" "))
    }

    #[test]
    fn a_partitioned_gpu_counts_as_its_instances_and_no_slot_gets_two() {
        let listing = "GPU 0: A100 (UUID: GPU-a)\n  MIG 3g.20gb  Device  0: (UUID: MIG-b)\n  \
                       MIG 1g.5gb  Device  1: (UUID: MIG-c)\nGPU 1: A100 (UUID: GPU-d)\nGPU 2: A100 (UUID: GPU-e)\n  \
                       MIG 7g.40gb Device 0: (UUID: MIG-GPU-e/1/0)\n";
        let found = with_mig_instances(["0", "1", "2"].map(Into::into).into(), listing);
        assert_eq!(found, ["MIG-b", "MIG-c", "1", "MIG-GPU-e/1/0"]);
        assert!(planned("loss", "gpus = 2\ndevices = ['MIG-b', 'MIG-c']", 0).is_err());
    }

    #[test]
    fn slots_follow_the_metric_the_gpus_and_the_cpus() {
        let cases = [
            ("loss", "", 0, "[] [] []"),
            ("wall_s", "", 0, "[]"),
            ("loss", "", 2, "0[] 1[]"),
            ("loss", "gpus = 2", 5, "0,1[] 2,3[]"),
            ("wall_s", "devices = [4, '7']\nslots = 3", 0, "4[] 7[] 4[]"),
            ("loss", "cpus = 2", 0, "[3, 4] [1, 2]"),
            ("loss", "runner = 'ray'\ncpus = 64", 0, "[] [] []"),
        ];
        cases.iter().for_each(|(metric, benchmark, gpus, slots)| {
            assert_eq!(planned(metric, benchmark, *gpus).unwrap(), *slots)
        });
        assert!(
            ["devices = 'all'", "cpus = 2\nslots = 3", "cpus = 6", "memory = '1G'"]
                .iter()
                .all(|flaw| planned("loss", flaw, 0).is_err())
        );
    }
}
