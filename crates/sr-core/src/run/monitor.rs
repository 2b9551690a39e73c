//! Stopping a fit, watching it, and recording what ran where.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sr_model::internal::error;
use sr_model::{Diagnostic, Error, ErrorKind, Result};

use super::record::{Choice, Precision, Stage};

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// How long work that has no partial result may go on, once the time limit is noticed.
const GRACE: Duration = Duration::from_millis(700);

/// Stops a fit from another thread. The fit returns its best models so far, unproved.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<AtomicBool>);

impl CancelHandle {
    /// A handle that is not yet cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops every fit that was given this handle or a clone of it, now and later.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How far a long stage of a fit has come.
#[derive(Clone, Debug)]
pub struct Progress {
    stage: &'static str,
    size: Option<usize>,
    fraction: f64,
    rate: f64,
    seconds_left: f64,
    best: Option<String>,
}

impl Progress {
    /// `moments` while rows are read, `scan` while a library is screened, `search` during exact
    /// search, `optimise` while subsets with parameters are tried, `forms` during a discovery, and
    /// `folds` or `bootstrap` while the search is repeated.
    pub fn stage(&self) -> &str {
        self.stage
    }

    /// The size of the models being searched.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// The share of the stage's expected work that is done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        self.fraction
    }

    /// Rows read, subsets scored, forms fitted or searches repeated per second.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The expected seconds until the stage ends. It can exceed what a `Duration` holds.
    pub fn seconds_left(&self) -> f64 {
        self.seconds_left
    }

    /// During a discovery, the right side of the best law so far.
    pub fn best(&self) -> Option<&str> {
        self.best.as_deref()
    }
}

/// Counts of subsets. They are floats so that they cannot wrap.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// Subsets, or rows, that a kernel went through.
    pub scored: f64,
    /// Subsets that a bound or a dependence settled unseen.
    pub pruned: f64,
    /// Counted work, in units of one subset in the search kernel.
    pub work: f64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.scored += other.scored;
        self.pruned += other.pruned;
        self.work += other.work;
    }
}

/// Called with the progress of long stages, from any thread.
pub type ProgressCallback = Arc<dyn Fn(&Progress) + Send + Sync>;

struct Task {
    stage: &'static str,
    size: Option<usize>,
    started: Instant,
    reported: Instant,
    done: Tally,
    /// The work expected of the part in hand and those before it.
    expected: f64,
    /// The work expected of the parts after it.
    later: f64,
}

/// What the parts of a running fit share.
#[derive(Default)]
pub struct Monitor {
    cancel: CancelHandle,
    deadline: Option<Instant>,
    /// When such work first found the fit stopped.
    overrun: Arc<OnceLock<Instant>>,
    is_repetition: bool,
    /// When the present lap began.
    lap: Mutex<Option<Instant>>,
    callback: Option<ProgressCallback>,
    task: Mutex<Option<Task>>,
    stages: Mutex<Vec<Stage>>,
    choices: Mutex<Vec<Choice>>,
    warnings: Mutex<Vec<Diagnostic>>,
}

/// No lock here guards anything that a panic could leave half-done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Monitor {
    /// Starts the clock of `time_limit`.
    pub fn new(
        cancel: CancelHandle,
        time_limit: Option<Duration>,
        callback: Option<ProgressCallback>,
    ) -> Self {
        let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let lap = Mutex::new(Some(Instant::now()));
        Self { cancel, deadline, callback, lap, ..Self::default() }
    }

    /// The seconds since the fit began, or since the last call.
    pub fn lap(&self) -> f64 {
        lock(&self.lap).replace(Instant::now()).map_or(0.0, |began| began.elapsed().as_secs_f64())
    }

    /// Does the `work` of folds or samples under a monitor that stops with this one and shows no
    /// progress, and then takes in all that it recorded.
    pub(crate) fn quietly<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        self.under_quiet_monitor(true, work)
    }

    /// Does other `work` as quietly. Its searches go to workers only if they are long.
    pub(crate) fn aside<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        self.under_quiet_monitor(false, work)
    }

    fn under_quiet_monitor<T>(&self, is_repetition: bool, work: impl FnOnce(&Self) -> T) -> T {
        let quiet = Self { is_repetition, ..self.detached() };
        let result = work(&quiet);
        quiet.take_stages().into_iter().for_each(|stage| stage.join(&mut lock(&self.stages)));
        quiet.take_choices().into_iter().for_each(|choice| self.explain(choice));
        quiet.take_warnings().into_iter().for_each(|warning| self.warn(warning));
        result
    }

    /// A monitor that stops with this one, and records nothing for it.
    pub(super) fn detached(&self) -> Self {
        let (cancel, deadline, overrun) =
            (self.cancel.clone(), self.deadline, self.overrun.clone());
        Self { cancel, deadline, overrun, ..Self::default() }
    }

    /// Whether it watches folds or samples, of which each search goes to a worker whole.
    pub fn is_repetition(&self) -> bool {
        self.is_repetition
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Whether the fit was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Whether the fit was cancelled or is out of time.
    pub fn is_stopped(&self) -> bool {
        self.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Whether the fit has been stopped for a while, so that it cannot finish what its models lack.
    pub fn is_overdue(&self) -> bool {
        self.is_stopped() && self.overrun.get_or_init(Instant::now).elapsed() > GRACE
    }

    /// Whether even work without which there is no model must end.
    pub fn must_abort(&self) -> bool {
        self.is_cancelled() || self.is_overdue()
    }

    /// What stopped it, in words that follow the name of what was stopped.
    pub(crate) fn stop_cause(&self) -> &'static str {
        if self.is_cancelled() { "was cancelled" } else { "reached its time limit" }
    }

    /// The error of work that was stopped before it had anything to give.
    pub fn stop_error(&self) -> Error {
        error(ErrorKind::Cancelled, format!("the fit {} before it had a model", self.stop_cause()))
    }

    /// That error, if even such work [must end](Self::must_abort).
    pub fn check(&self) -> Result<()> {
        if self.must_abort() { Err(self.stop_error()) } else { Ok(()) }
    }

    /// The same at one `step` in many, for steps that take less time than a look at the clock.
    pub fn check_now_and_then(&self, step: usize) -> Result<()> {
        if step.is_multiple_of(1024) { self.check() } else { Ok(()) }
    }

    /// Begins a part of `stage` that is expected to take `work`, with `later` more to follow it.
    pub fn expect(&self, stage: &'static str, size: Option<usize>, work: f64, later: f64) {
        let mut task = lock(&self.task);
        let now = Instant::now();
        let (started, reported, done) = match task.take().filter(|task| task.stage == stage) {
            Some(task) => (task.started, task.reported, task.done),
            None => (now, now, Tally::default()),
        };
        let expected = done.work + work;
        *task = Some(Task { stage, size, started, reported, done, expected, later });
    }

    /// Begins `stage` from nothing, even if it has run before.
    pub(crate) fn restart(&self, stage: &'static str, work: f64) {
        *lock(&self.task) = None;
        self.expect(stage, None, work, 0.0);
    }

    /// Counts finished work, and reports progress if that is due.
    pub fn advance(&self, tally: Tally) {
        self.advance_with(tally, || None);
    }

    /// The same, where `best` writes the best law so far.
    pub(crate) fn advance_with(&self, tally: Tally, best: impl FnOnce() -> Option<String>) {
        let mut guard = lock(&self.task);
        let Some(task) = guard.as_mut() else { return };
        task.done += tally;
        let Some(callback) = &self.callback else { return };
        if task.reported.elapsed() < REPORT_INTERVAL || task.done.work == 0.0 {
            return;
        }
        task.reported = Instant::now();
        // Expected work is an estimate; once it is overrun, guess that as much again is left.
        let left = (task.expected - task.done.work).abs() + task.later;
        let seconds = task.started.elapsed().as_secs_f64();
        let progress = Progress {
            stage: task.stage,
            size: task.size,
            fraction: task.done.work / (task.done.work + left),
            rate: task.done.scored / seconds,
            seconds_left: seconds * left / task.done.work,
            best: best(),
        };
        drop(guard);
        callback(&progress);
    }

    /// Adds the time since `started` to a stage.
    pub fn record(&self, name: &'static str, device: &str, precision: Precision, started: Instant) {
        let (devices, seconds) = (vec![device.to_owned()], started.elapsed().as_secs_f64());
        Stage { name: name.into(), devices, precision, seconds }.join(&mut lock(&self.stages));
    }

    /// Runs `work` as a stage on the CPU.
    pub fn on_cpu<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.record(name, "cpu", Precision::F64, started);
        result
    }

    /// Adds a warning to the report, once.
    pub fn warn(&self, warning: Diagnostic) {
        let mut warnings = lock(&self.warnings);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Adds a choice of devices to the report.
    pub fn explain(&self, choice: Choice) {
        choice.join(&mut lock(&self.choices));
    }

    pub(crate) fn take_choices(&self) -> Vec<Choice> {
        std::mem::take(&mut lock(&self.choices))
    }

    pub(crate) fn take_stages(&self) -> Vec<Stage> {
        std::mem::take(&mut lock(&self.stages))
    }

    pub(crate) fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut lock(&self.warnings))
    }
}
