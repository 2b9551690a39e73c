//! Progress on standard error: a bar on a terminal, and anywhere a notice of a very long search.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use sr_engine::Progress;
use sr_engine::internal::{count, duration, printable};

const STEPS: u64 = 1000;
/// A search that is expected to take longer says so.
const LONG_SECONDS: f64 = 60.0;
/// The rate of the first moments is no guide.
const SETTLING: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct ProgressDisplay {
    bar: ProgressBar,
    started: Instant,
    notice_due: Arc<AtomicBool>,
}

impl ProgressDisplay {
    pub fn new(unlimited: bool) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:24} {percent:>3}%  {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            bar: ProgressBar::new(STEPS).with_style(style),
            started: Instant::now(),
            notice_due: Arc::new(AtomicBool::new(unlimited)),
        }
    }

    pub fn show(&self, progress: &Progress) {
        let left = duration(progress.seconds_left());
        let (prefix, unit) = match progress.size() {
            Some(size) if progress.stage() == "scan" => {
                (format!("screening for size {size}"), "terms")
            }
            Some(size) => (format!("searching size {size}"), "subsets"),
            None if progress.stage() == "forms" => ("discovering".to_owned(), "forms"),
            None if progress.stage() == "folds" => ("cross-validating".to_owned(), "folds"),
            None if progress.stage() == "bootstrap" => ("bootstrapping".to_owned(), "samples"),
            None => ("reading rows".to_owned(), "rows"),
        };
        let is_long = progress.size().is_some()
            && progress.seconds_left() > LONG_SECONDS
            && self.started.elapsed() > SETTLING;
        if is_long && self.notice_due.swap(false, Ordering::Relaxed) {
            let advice = "Ctrl-C or --time-limit gives the best models so far, and a lower --max-terms is much quicker";
            let notice = format!("this search is expected to take about {left}; {advice}");
            self.bar.suspend(|| crate::output::tell("warning", notice));
        }
        self.bar.set_prefix(prefix);
        let best = progress.best().map(|law| format!(": {}", printable(law))).unwrap_or_default();
        self.bar.set_message(format!("{} {unit}/s, {left} left{best}", count(progress.rate())));
        self.bar.set_position((progress.fraction() * STEPS as f64) as u64);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
