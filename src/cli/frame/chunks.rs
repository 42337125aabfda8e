//! Reading many files within one task: a chunk at a time in parallel, so that few are in memory at once.

use std::path::Path;

use rayon::prelude::*;

use super::task::Task;
use super::warnings::Warnings;
use crate::error::Result;

/// Warnings, each with the file that it is about.
pub type FileWarnings<'a> = Vec<(&'a Path, String)>;

/// Runs `read` on `items`, as many at once as have `max_rows` between them, and hands each result to `take` in order,
/// with its position. A warning that many files share is said once.
pub fn read_in_chunks<'a, I: Sync, T: Send>(
    task: &mut Task,
    items: &'a [I],
    rows: impl Fn(&I) -> u64,
    max_rows: u64,
    read: impl Fn(&'a I, &mut FileWarnings<'a>) -> Result<T> + Sync,
    mut take: impl FnMut(&mut Task, usize, T, &mut FileWarnings<'a>) -> Result<()>,
) -> Result<()> {
    let (gauge, mut all, mut done) = (task.gauge(), Warnings::default(), 0);
    while done < items.len() {
        let mut total = 0;
        let fitting = items[done..].iter().take_while(|item| {
            total += rows(item);
            total <= max_rows
        });
        let results = items[done..][..fitting.count().max(1)].par_iter().map(|item| {
            let mut warnings = Vec::new();
            read(item, &mut warnings).map(|result| (result, warnings))
        });
        for result in results.collect::<Vec<_>>() {
            let (result, mut warnings) = result?;
            take(task, done, result, &mut warnings)?;
            for of_file in warnings.chunk_by(|a, b| a.0 == b.0) {
                all.add(done, of_file[0].0, &Vec::from_iter(of_file.iter().map(|(_, warning)| warning.clone())));
            }
            done += 1;
        }
        gauge.iter().for_each(|gauge| gauge(done as u64, items.len() as u64));
    }
    for (path, warning) in all.take(usize::MAX, true) {
        task.warn_about(&path, [warning]);
    }
    Ok(())
}
