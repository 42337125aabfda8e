//! Whether someone else's CUDA library runs on given GPUs, and what to do if not.

use std::collections::BTreeSet;

use super::fatbin::Part;
use super::target::{Capability, Code, Host, Target, torch_arch_list};
use crate::gpu::version_name;

/// CUDA 13 compiles for nothing older.
const OLDEST_FOR_CUDA_13: Capability = Capability(75);

/// A file that holds CUDA code.
pub struct Library {
    parts: Vec<Part>,
    targets: BTreeSet<Target>,
}

/// How a library fares on one GPU.
pub struct Fit {
    pub capability: Capability,
    /// What the driver would run, if anything.
    pub image: Option<Target>,
    /// The same in words, with the reason if it does not run.
    pub verdict: String,
    pub warning: Option<String>,
}

impl Library {
    /// `None` if there is no code.
    pub(super) fn new(parts: Vec<Part>) -> Option<Self> {
        let targets: BTreeSet<_> = parts.iter().flatten().copied().collect();
        (!targets.is_empty()).then_some(Self { parts, targets })
    }

    /// Cubins from the oldest architecture to the newest, then PTX.
    pub fn images(&self) -> Vec<String> {
        let mut targets = Vec::from_iter(&self.targets);
        targets.sort_by_key(|target| (target.code != Code::Cubin, target.built_for, target.reach));
        let mut names: Vec<_> = targets.into_iter().map(Target::to_string).collect();
        names.dedup();
        names
    }

    pub(crate) fn fit(&self, host: Host) -> Fit {
        let (capability, image) = (host.capability, self.best(host));
        let verdict = match (image, self.best(Host { driver: None, ..host })) {
            (Some(image @ Target { code: Code::Cubin, .. }), _) => format!("runs on {capability}, as {image}"),
            (Some(image), _) => format!("runs on {capability}, once the driver has compiled {image}"),
            (None, Some(image @ Target { code: Code::Ptx { driver }, .. })) => {
                let version = version_name(driver);
                format!("does not run on {capability} until the driver is updated: {image} needs CUDA {version}")
            }
            (None, _) => format!("does not run on {capability}: \"no kernel image is available\""),
        };
        // Large libraries keep separate kernels for each generation, so a gap alone is no proof of a fault.
        let gaps = self.parts.iter().filter(|part| !part.iter().any(|target| target.runs_on(host))).count();
        let warning = (image.is_some() && gaps > 0).then(|| {
            format!(
                "{gaps} of its {} source files have no code for {capability}; that is usual in a library that picks \
                 kernels by GPU, but if it fails, delete its build folder and build again",
                self.parts.len()
            )
        });
        Fit { capability, image, verdict, warning }
    }

    /// The `TORCH_CUDA_ARCH_LIST` that keeps what it has and adds the GPUs on which it does not run, if there are any.
    pub(crate) fn arch_list(&self, fits: &[Fit]) -> Option<String> {
        unserved(fits).next().map(|_| torch_arch_list(self.targets.iter().copied(), unserved(fits)))
    }

    pub(crate) fn advice(&self, fits: &[Fit]) -> Option<String> {
        let needs_older_toolkit = unserved(fits).any(|capability| capability < OLDEST_FOR_CUDA_13);
        let toolkit = if needs_older_toolkit { ", and a toolkit older than CUDA 13" } else { "" };
        let list = self.arch_list(fits)?;
        Some(format!("delete its build folder and rebuild it with TORCH_CUDA_ARCH_LIST=\"{list}\"{toolkit}"))
    }

    /// As the driver chooses: a cubin before PTX, and then the newest.
    fn best(&self, host: Host) -> Option<Target> {
        let runnable = self.targets.iter().copied().filter(|target| target.runs_on(host));
        runnable.max_by_key(|target| (target.code == Code::Cubin, target.built_for, target.reach))
    }
}

fn unserved(fits: &[Fit]) -> impl Iterator<Item = Capability> {
    fits.iter().filter(|fit| fit.image.is_none()).map(|fit| fit.capability)
}
