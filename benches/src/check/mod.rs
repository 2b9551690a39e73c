//! One run that tests and times a graphics card, and the report of it.
//!
//! Each step is a process of its own, so that a driver that crashes or hangs loses only that step.

mod parity;

use std::fmt::Write as _;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use sr_engine::{Adapter, Engine, Precision, adapters};

use crate::limit;

/// The whole run stays under eight minutes.
const TIME_LIMIT: Duration = Duration::from_secs(465);
/// A step may take this multiple of its share of the time that is left, since most end early.
const OVERDRAFT: f64 = 2.5;

struct Step {
    title: String,
    arguments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    OutOfTime,
}

impl Verdict {
    fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "FAILED",
            Self::OutOfTime => "not finished in its time",
        }
    }
}

/// What is most needed comes first.
fn steps(adapter: &Adapter) -> Vec<Step> {
    let step = |title: &str, line: &str| Step {
        title: title.into(),
        arguments: line.split(' ').map(Into::into).collect(),
    };
    let mut steps = Vec::new();
    for precision in adapter.precisions() {
        steps.push(step(
            &format!("Self-tests in {precision}"),
            &format!("--step self-test {precision}"),
        ));
        steps.push(step(
            &format!("Parity with the CPU in {precision}"),
            &format!("--step parity {precision}"),
        ));
    }
    steps.extend([
        step("Tuning", "--step tune auto"),
        step("Discovery", "--exact textbook"),
        step("Kernels", "--exact raw gpu-kernels"),
        step("Dynamic and nonlinear fits", "--exact frols-1k arrhenius many-fits"),
        step("Fits", "--exact greedy greedy-tall weak wide deep quadratic very-wide"),
    ]);
    steps
}

/// Does the step `name`, in this process.
pub fn run_step(name: &str, precision: Precision) -> Result<()> {
    let adapter = adapters().into_iter().next().context("there is no adapter")?;
    match name {
        "self-test" => {
            adapter.self_test(precision)?;
            println!("Every kernel gave its known answers.");
        }
        "parity" => parity::run(&Engine::new().device(adapter.device()).precision(precision))?,
        "tune" => {
            let text = Engine::new().device(adapter.device()).tune()?.to_string();
            // Its last line is a path, which may hold the user's name.
            println!(
                "```text\n{}\n```",
                text.rsplit_once('\n').map_or(&*text, |(rest, _)| rest.trim_end())
            );
        }
        _ => bail!("there is no step {name}"),
    }
    Ok(())
}

/// Its verdict, and all that it printed.
fn run_apart(step: &Step, allowed: Duration, folder: &Path) -> Result<(Verdict, String)> {
    let log = folder.join("log");
    let (file, started) = (File::create(&log)?, Instant::now());
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(&step.arguments)
        .env("SR_CACHE_DIR", folder)
        // Mesa's layer that picks a display's GPU would print errors of Wayland's into the report.
        .env("NODEVICE_SELECT", "1")
        .stdout(file.try_clone()?)
        .stderr(file);
    let mut child = command.spawn()?;
    let (verdict, ending) = loop {
        match child.try_wait()? {
            Some(status) if status.success() => break (Verdict::Passed, String::new()),
            Some(status) => break (Verdict::Failed, format!("\nThe process ended with {status}.")),
            None if started.elapsed() > allowed => {
                child.kill()?;
                child.wait()?;
                break (Verdict::OutOfTime, String::new());
            }
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    };
    Ok((verdict, String::from_utf8_lossy(&fs::read(&log)?).into_owned() + &ending))
}

fn heading(all: &[Adapter]) -> Result<String> {
    let mut text = format!("# GPU check of sr {}\n\n", env!("CARGO_PKG_VERSION"));
    writeln!(text, "- System: {} on {}", std::env::consts::OS, std::env::consts::ARCH)?;
    writeln!(
        text,
        "- CPU: {}, {} threads, {}",
        limit::processor(),
        limit::cores(),
        limit::instruction_set()
    )?;
    for (index, adapter) in all.iter().enumerate() {
        let role = if index == 0 { "Checked" } else { "Also present" };
        let note = if adapter.is_software() {
            ". A SOFTWARE adapter: its times say nothing of a GPU's"
        } else {
            ""
        };
        writeln!(
            text,
            "- {role}: {}, {}, {}{note}",
            adapter.name(),
            adapter.api(),
            adapter.driver()
        )?;
    }
    Ok(text + "\n| Step | Verdict | Seconds |\n|---|---|---|\n")
}

/// Checks the first adapter. The `report` is written anew after each step.
pub fn run(report: &Path) -> Result<()> {
    let (started, all, folder) = (Instant::now(), adapters(), tempfile::tempdir()?);
    let steps = steps(
        all.first().context("no GPU adapter was found; install a Vulkan, Metal or DX12 driver")?,
    );
    let (mut summary, mut details, mut verdicts) = (heading(&all)?, String::new(), Vec::new());
    let write = |text: String| {
        fs::write(report, text).with_context(|| format!("cannot write {}", report.display()))
    };
    write(summary.clone())?;
    for (done, step) in steps.iter().enumerate() {
        let left = TIME_LIMIT.saturating_sub(started.elapsed());
        let (share, began) =
            (OVERDRAFT / (OVERDRAFT + (steps.len() - done - 1) as f64), Instant::now());
        let (verdict, printed) = run_apart(step, left.mul_f64(share), folder.path())?;
        println!("{}: {}", step.title, verdict.words());
        writeln!(
            summary,
            "| {} | {} | {:.0} |",
            step.title,
            verdict.words(),
            began.elapsed().as_secs_f64()
        )?;
        write!(details, "\n## {}\n\n{}\n", step.title, printed.trim())?;
        write(format!("{summary}{details}"))?;
        verdicts.push(verdict);
    }
    println!("The report is {}.", report.display());
    ensure!(!verdicts.contains(&Verdict::Failed), "a step failed");
    Ok(())
}
