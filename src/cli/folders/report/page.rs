//! `index.html`: the template, with the report inside it as JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Averages, Report, thumbnail};
use crate::cli::folders::names;
use crate::cli::folders::record::{Record, Status};
use crate::error::Result;
use crate::io::atomic;

/// So many previews travel with the page. The others are loaded from beside it when they come into view.
const EMBEDDED_PREVIEWS: usize = 200;

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    status: Status,
    device: &'a str,
    /// An index into the page's list of reasons, which are long and mostly alike.
    reason: usize,
    ms: [f64; 3],
    /// One for each of the page's columns.
    values: Vec<Option<f64>>,
    notes: Vec<&'a str>,
    preview: Option<String>,
    thumbnail: Option<String>,
}

pub fn write(report: &Report, table: Option<&Path>) -> Result<PathBuf> {
    let mut columns = Vec::new();
    for (key, _) in report.files.iter().flat_map(|(_, record)| &record.results).filter(|(_, value)| value.is_number()) {
        if !columns.contains(&key) {
            columns.push(key);
        }
    }

    let mut reasons = BTreeMap::new();
    let mut rows = Vec::with_capacity(report.files.len());
    for (name, record) in &report.files {
        let (timings, next_reason) = (record.timings_ms, reasons.len());
        rows.push(Row {
            name,
            status: record.status,
            device: if record.status == Status::Ok { &record.device } else { "" },
            reason: *reasons.entry(&record.device_reason).or_insert(next_reason),
            ms: [timings.read, timings.compute, timings.write].map(|ms| (ms * 100.0).round() / 100.0),
            values: columns.iter().map(|&key| record.results.get(key).and_then(Value::as_f64)).collect(),
            notes: record.error.iter().chain(&record.warnings).map(String::as_str).collect(),
            preview: preview(record).map(|path| link(report, path)),
            thumbnail: None,
        });
    }
    let previews = rows.iter_mut().zip(&report.files).filter_map(|(row, (_, record))| Some((row, preview(record)?)));
    let embedded: Vec<_> = previews.take(EMBEDDED_PREVIEWS).collect();
    embedded.into_par_iter().for_each(|(row, path)| row.thumbnail = thumbnail::data_url(path));

    let run = json!({
        "folder": names::folder_name(&report.folder).unwrap_or_default().to_string_lossy(),
        "command": report.recipe.to_string(),
        "shards": report.shards,
        "unfinished": report.unfinished_shards(),
        "unpaired": report.unpaired.as_ref().map_or(0, Vec::len),
        "averaged": report.averages.is_some(),
        "categories": report.averages.as_ref().is_some_and(Averages::has_categories),
        "columns": columns,
        "reasons": reasons.into_iter().map(|(text, index)| (index, text)).collect::<BTreeMap<_, _>>(),
        "table": table.map(|path| link(report, path)),
    });
    let path = report.folder.join("index.html");
    atomic::write(&path, |out| {
        // With no `<` left in it, no name or message can end the element that holds the data.
        let data = serde_json::to_string(&(run, &rows))?.replace('<', r"\u003c");
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        write!(out, include_str!("page.html"), style = style, script = script, data = data)
    })?;
    Ok(path)
}

/// A preview is written after the output that it shows, which may be a picture too.
fn preview(record: &Record) -> Option<&Path> {
    let is_picture = |path: &&PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    record.outputs.iter().rfind(is_picture).map(PathBuf::as_path)
}

/// The URL of `path` from the page, in which nothing can be taken for a scheme, a query or another host.
fn link(report: &Report, path: &Path) -> String {
    let name = names::encode(path.strip_prefix(&report.folder).unwrap_or(path));
    let spell = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    names::bytes(&name).into_iter().map(spell).fold("./".to_owned(), |url, letter| url + &letter)
}
