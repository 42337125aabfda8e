//! Signs of life on standard error: a bar or a spinner on a terminal, and an occasional line in a log.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::console::{self, count, duration};
use crate::parallel::lock;

/// Work that ends sooner than this shows no progress.
const PATIENCE: Duration = Duration::from_millis(300);
/// The wait for a log's next line doubles from the first to the second.
const LOG_INTERVALS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(120)];

pub struct Progress {
    bar: ProgressBar,
    /// When the next plain line is due, if standard error is a log.
    next_line: Option<Mutex<Instant>>,
}

impl Progress {
    /// Names the stage that one file is in.
    pub fn spinner(input: &Path) -> Self {
        let progress = Self::new("{spinner} {msg} {prefix} ({elapsed})", true);
        progress.bar.set_prefix(console::shown(input));
        Self { next_line: None, ..progress }
    }

    /// Counts files, with their rate and the time left.
    pub fn bar(wanted: bool) -> Self {
        Self::new("{wide_bar} {msg}", wanted)
    }

    fn new(template: &str, wanted: bool) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::hidden().with_style(style);
        let is_terminal = std::io::stderr().is_terminal();
        if wanted && is_terminal {
            let bar = bar.clone();
            let _ = std::thread::Builder::new().spawn(move || {
                std::thread::sleep(PATIENCE);
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            });
        }
        Self { bar, next_line: (wanted && !is_terminal).then(|| Mutex::new(Instant::now() + LOG_INTERVALS[0])) }
    }

    pub fn set_stage(&self, stage: &'static str) {
        self.bar.set_message(stage);
    }

    /// Shows how much of a file has been read.
    pub fn gauge(&self) -> Option<crate::io::Progress> {
        let bar = self.bar.clone();
        let show = move |read: u64, size: u64| bar.set_message(format!("read {}% of", 100 * read / size.max(1)));
        std::io::stderr().is_terminal().then(|| Arc::new(show) as _)
    }

    pub fn set_total(&self, files: usize) {
        self.bar.set_length(files as u64);
        self.bar.reset_elapsed();
    }

    pub fn advance(&self, done: usize, failed: usize) {
        let (total, elapsed) = (self.bar.length().unwrap_or(0) as usize, self.bar.elapsed());
        let mut text = format!("{} of {} files", count(done), count(total));
        if failed > 0 {
            text += &format!(", {} failed", count(failed));
        }
        if done > 0 {
            let left = elapsed.mul_f64(total.saturating_sub(done) as f64 / done as f64);
            text += &format!(", {:.1} a second, {} left", done as f64 / elapsed.as_secs_f64(), duration(left));
        }
        if let Some(mut due) = self.next_line.as_ref().map(lock)
            && *due <= Instant::now()
        {
            *due = Instant::now() + elapsed.clamp(LOG_INTERVALS[0], LOG_INTERVALS[1]);
            console::note(&text);
        }
        self.bar.set_position(done as u64);
        self.bar.set_message(text);
    }

    /// Lets `print` write without tearing the bar.
    pub fn around<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
