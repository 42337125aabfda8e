//! The verdict on each CUDA library at a path, as text and as JSON.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::cli::folders::{Record, Status};
use crate::cli::frame::{Exit, Globals, console};
use crate::cli::placement::Request;
use crate::doctor::{self, Capability, Fit, Host, Library};
use crate::error::Result;

pub fn run(paths: &[PathBuf], named: &[Capability], globals: &Globals) -> Result<Exit> {
    let hosts = match named {
        [] => doctor::hosts(globals.device.ordinal()),
        _ => Ok(named.iter().map(|&capability| Host { capability, driver: None }).collect()),
    };
    let (hosts, no_hosts) = match hosts {
        Ok(hosts) => (hosts, None),
        Err(error) if matches!(globals.device, Request::Cuda(_)) => return Err(error),
        Err(error) => (Vec::new(), Some(format!("there is no GPU to check against, so name one with --arch: {error}"))),
    };
    let mut exit = Exit::Done;
    for (path, library) in paths.iter().flat_map(|path| doctor::find_libraries(path)) {
        let (mut record, text) = match library {
            Ok(library) => judge(&path, &library, &hosts),
            Err(error) => (Record { error: Some(error.to_string()), ..Record::default() }, None),
        };
        (record.device, record.device_reason) = ("cpu".into(), "libraries are only read".into());
        if record.error.is_some() {
            (record.status, exit) = (Status::Failed, Exit::Failed);
        } else {
            record.warnings.extend(no_hosts.clone());
        }
        match text {
            _ if globals.json => console::print(&console::json(&path, &record))?,
            Some(text) if !globals.quiet => console::print(&text)?,
            _ => record.error.iter().for_each(|error| console::error(error)),
        }
    }
    if no_hosts.is_some() && exit == Exit::Done && !globals.json && !globals.quiet {
        console::note("There is no GPU here to check against. Name one with --arch, such as --arch 7.0 for a V100.");
    }
    Ok(exit)
}

fn judge(path: &Path, library: &Library, hosts: &[Host]) -> (Record, Option<String>) {
    let fits: Vec<_> = hosts.iter().map(|&host| library.fit(host)).collect();
    let (images, stand_in) = (library.images(), doctor::stand_in_for(path));
    let advice = library.advice(path, &fits).map(|advice| match stand_in {
        Some(module) => format!(
            "run your program as `python -m pcproc.compat SCRIPT [ARGS]`, which stands in for {module} \
             with nothing to compile; or {advice}"
        ),
        None => advice,
    });
    let warnings: Vec<_> = fits.iter().filter_map(|fit| fit.warning.clone()).collect();

    let verdicts = fits.iter().map(|fit| fit.verdict.clone());
    let notes = warnings.iter().map(|warning| format!("note: {warning}"));
    let lines = verdicts.chain(notes).chain(advice.iter().map(|advice| format!("what to do: {advice}")));
    let text = lines.fold(console::headline(path, &images.join(" ")), |text, line| format!("{text}\n  {line}"));

    let misfit = fits.iter().find(|fit| fit.image.is_none());
    let error = misfit.zip(advice).map(|(fit, advice)| format!("{}: {}; {advice}", path.display(), fit.verdict));
    let results = [
        ("images", json!(images)),
        ("runs", json!((!fits.is_empty()).then_some(misfit.is_none()))),
        ("gpus", fits.iter().map(fit_json).collect()),
        ("torch_cuda_arch_list", json!(library.arch_list(&fits))),
        ("stand_in", json!(stand_in)),
    ];
    let results = results.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    (Record { error, warnings, results, ..Record::default() }, Some(text))
}

fn fit_json(fit: &Fit) -> Value {
    json!({
        "compute_capability": fit.capability.to_string(),
        "image": fit.image.map(|image| image.to_string()),
        "reason": fit.verdict,
    })
}
