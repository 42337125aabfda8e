//! Printing, and the spelling of what is printed. Nothing here panics when a pipe closes.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::exit::Exit;
use crate::cli::folders::{Means, Record};
use crate::error::{Error, Result};
pub use crate::words::{count, counted};

/// Prints a line or more on standard output.
pub fn print(text: &str) -> Result<()> {
    stream(|out| out.write_all(format!("{text}\n").as_bytes()))
}

/// Lets `write` fill standard output. If the reader has gone, as `head` does, the process ends without a word.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = io::stdout().lock();
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Exit::ReaderGone.now(),
        result => result.map_err(|error| Error::writing(Path::new("standard output"), error)),
    }
}

/// Prints a line or more on standard error.
pub fn note(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn warn(input: &Path, warning: &str) {
    note(&format!("warning: {}: {}", shown(input), plain(warning)));
}

pub fn error(message: &str) {
    note(&format!("error: {}", plain(message)));
}

/// Text from a file or its name, with the control characters that would command a terminal spelled out.
pub fn plain(text: &str) -> String {
    let spell = |letter: char| if letter.is_control() { letter.escape_default().collect() } else { letter.to_string() };
    text.chars().map(spell).collect()
}

pub fn shown(path: &Path) -> String {
    plain(&path.to_string_lossy())
}

/// A command's summary after the name of its input.
pub fn headline(input: &Path, summary: &str) -> String {
    format!("{}: {summary}", shown(input))
}

/// The line that `--json` gives for one input.
pub fn json(input: &Path, record: &Record) -> String {
    let rounded = |milliseconds: f64| (milliseconds * 1000.0).round() / 1000.0;
    let timings = &record.timings_ms;
    let mut line = json!({
        "input": input.to_string_lossy(),
        "status": record.status,
        "error": record.error,
        "warnings": record.warnings,
        "outputs": record.outputs.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "device": record.device,
        "device_reason": record.device_reason,
        "timings_ms": {"read": rounded(timings.read), "compute": rounded(timings.compute), "write": rounded(timings.write)},
    });
    if let Value::Object(keys) = &mut line {
        keys.extend(record.results.clone());
    }
    line.to_string()
}

/// Six significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded != 0.0 && rounded.abs() < 1e-4 { format!("{rounded:e}") } else { rounded.to_string() }
}

pub fn duration(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{} ms", span.as_millis().max(1)),
        1..100 => format!("{:.1} s", span.as_secs_f64()),
        seconds @ 100..6000 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Indented names and values in two columns, each on a new line.
pub fn table<N: AsRef<str>>(rows: impl IntoIterator<Item = (N, String)>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = rows.iter().map(|(name, _)| name.as_ref().chars().count()).max().unwrap_or(0);
    rows.iter().map(|(name, value)| format!("\n  {:width$}  {value}", name.as_ref())).collect()
}

/// Indented rows, each on a new line, with the first column aligned left and the others right.
pub fn grid(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()).collect();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let cell = |(column, cell): (usize, &String)| {
        let padding = " ".repeat(widths[column] - cell.chars().count());
        if column == 0 { format!("  {cell}{padding}") } else { format!("  {padding}{cell}") }
    };
    rows.iter().map(|row| format!("\n{}", row.iter().enumerate().map(cell).collect::<String>().trim_end())).collect()
}

pub fn means(means: &Means) -> String {
    table(means.iter().map(|(key, mean)| (format!("mean {key}"), number(mean))))
}

/// A heading over the first few of `total` items, each on a new line. Empty if there are none.
pub fn list(heading: &str, items: &[String], total: usize) -> String {
    let more = (total > items.len()).then(|| format!("and {} more", count(total - items.len())));
    let lines: String = items.iter().chain(&more).map(|item| format!("\n  {item}")).collect();
    if total == 0 { lines } else { format!("\n{heading}:{lines}") }
}
