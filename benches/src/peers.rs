//! Running the peers on the same data.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use sr_engine::internal::duration;
use sr_engine::{Model, Strategy, TableReader};

use crate::data::Data;
use crate::table::median;

/// A slower peer is stopped, and its ratio given as a bound.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct PeerRun {
    pub name: String,
    pub seconds: f64,
    /// Each is an RSS and terms. There are none if the peer was stopped.
    pub models: Vec<(f64, Vec<String>)>,
}

pub fn jaxsr(python: &Path, data: &Data, strategy: &str, max_terms: usize) -> Result<PeerRun> {
    timed(python, include_str!("../peers/jaxsr_fit.py"), data, &[strategy, &max_terms.to_string()])
}

/// `max_terms` does not count the constant.
pub fn leaps(rscript: &Path, data: &Data, max_terms: usize) -> Result<PeerRun> {
    timed(rscript, include_str!("../peers/leaps_fit.R"), data, &[&max_terms.to_string()])
}

/// `numbers` are the largest lags of the output and the inputs, the degree and the size.
pub fn sysidentpy(python: &Path, data: &Data, job: &str, numbers: [usize; 4]) -> Result<PeerRun> {
    let [a, b, c, d] = numbers.map(|number| number.to_string());
    timed(python, include_str!("../peers/sysidentpy_fit.py"), data, &[job, &a, &b, &c, &d])
}

/// Its models are just the sums of squares of the curves, which have `rows` rows each.
pub fn scipy(python: &Path, data: &Data, rows: usize, method: &str) -> Result<PeerRun> {
    timed(python, include_str!("../peers/scipy_fit.py"), data, &[&rows.to_string(), method])
}

/// `size` does not count the constant, and the model's RSS is its deviance.
pub fn abess(python: &Path, data: &Data, size: usize) -> Result<PeerRun> {
    timed(python, include_str!("../peers/abess_fit.py"), data, &[&size.to_string()])
}

pub fn okridge(python: &Path, data: &Data, size: usize, ridge: f64) -> Result<PeerRun> {
    timed(
        python,
        include_str!("../peers/okridge_fit.py"),
        data,
        &[&size.to_string(), &ridge.to_string()],
    )
}

/// A fit of each column as a candidate by another build of the `sr` command, on one thread and by its own clock.
/// It has the best model of each size only if the `strategy` is exhaustive.
pub fn baseline(sr: &Path, data: &Data, strategy: Strategy) -> Result<PeerRun> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, data.csv())?;
    let options = format!(
        "--target y --degree 1 --intercept always --criterion bic --device cpu --threads 1 --json --strategy {strategy} --max-terms {}",
        data.columns.len()
    );
    let (mut seconds, mut report) = (Vec::new(), Value::Null);
    while seconds.iter().sum::<f64>() < 1.0 {
        let output =
            Command::new(sr).arg("fit").arg(file.path()).args(options.split(' ')).output()?;
        ensure!(
            output.status.success(),
            "{} failed: {}",
            sr.display(),
            String::from_utf8_lossy(&output.stderr)
        );
        report = serde_json::from_slice(&output.stdout)?;
        seconds.push(report["seconds"]["fit"].as_f64().context("the report has no time")?);
    }
    let models = match strategy {
        Strategy::Exhaustive => report["models"].as_array().cloned().unwrap_or_default(),
        _ => vec![report["best"].clone()],
    };
    let read = |model: &Value| serde_json::from_value(json!([model["rss"], model["terms"]]));
    let models = models.iter().map(read).collect::<Result<_, _>>()?;
    Ok(PeerRun { name: "baseline".into(), seconds: median(seconds), models })
}

/// The lines that `pysindy_fit.py` prints.
pub fn pysindy(python: &Path, data: &Data, degree: usize) -> Result<String> {
    run(python, include_str!("../peers/pysindy_fit.py"), Some(data), &[&degree.to_string()])
}

/// Operon's name, and its predictions of the second half of `data` after so many `seconds` on the first.
pub fn operon(python: &Path, data: &Data, seconds: u32) -> Result<(String, Vec<f64>)> {
    let printed =
        run(python, include_str!("../peers/operon_fit.py"), Some(data), &[&seconds.to_string()])?;
    let mut lines = printed.lines();
    let name = lines.next().context("Operon printed nothing")?.to_owned();
    Ok((name, lines.map(str::parse).collect::<Result<_, _>>()?))
}

pub fn diabetes(python: &Path) -> Result<Data> {
    let text = run(python, include_str!("../peers/diabetes.py"), None, &[])?;
    Ok(Data::from_table(&TableReader::new().read("diabetes", text.as_bytes())?)?)
}

/// What the script printed before it ended or was stopped.
fn run(program: &Path, script: &str, data: Option<&Data>, arguments: &[&str]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let [script_path, data_path, out, log] =
        ["script", "data.csv", "out", "log"].map(|name| folder.path().join(name));
    fs::write(&script_path, script)?;
    let mut command = Command::new(program);
    command.arg(&script_path).stdout(File::create(&out)?).stderr(File::create(&log)?);
    if let Some(data) = data {
        fs::write(&data_path, data.csv())?;
        command.arg(&data_path);
    }
    let mut child = command
        .args(arguments)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    // The clock starts with the first line, which a peer prints once it has loaded its data.
    let mut deadline = None;
    loop {
        if let Some(status) = child.try_wait()? {
            if !status.success() {
                bail!("{} failed: {}", program.display(), fs::read_to_string(&log)?);
            }
            break;
        }
        if fs::metadata(&out)?.len() > 0
            && Instant::now() > *deadline.get_or_insert(Instant::now() + PATIENCE)
        {
            child.kill()?;
            child.wait()?;
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(fs::read_to_string(&out)?)
}

/// Runs a script that prints its name, its seconds, and then one model a line.
fn timed(program: &Path, script: &str, data: &Data, arguments: &[&str]) -> Result<PeerRun> {
    let output = run(program, script, Some(data), arguments)?;
    let mut lines = output.lines();
    let name = lines.next().context("the peer printed nothing")?.to_owned();
    let seconds = lines.next().map_or(Ok(PATIENCE.as_secs_f64()), str::parse)?;
    let model = |line: &str| {
        let mut words = line.split_whitespace();
        Ok((words.next().unwrap_or_default().parse()?, words.map(str::to_owned).collect()))
    };
    Ok(PeerRun { name, seconds, models: lines.map(model).collect::<Result<_>>()? })
}

impl PeerRun {
    /// The peer's name, its time, that over our `seconds`, and `agreement`.
    pub fn cells(&self, seconds: f64, agreement: String) -> [String; 4] {
        let bound = if self.models.is_empty() { "> " } else { "" };
        let (time, ratio) = (duration(self.seconds), self.seconds / seconds);
        [self.name.clone(), format!("{bound}{time}"), format!("{bound}{ratio:.0}×"), agreement]
    }

    /// Compares with `ours(size)`. A peer's better model is an error, and its worse one is shown.
    pub fn agreement<'a>(&self, ours: impl Fn(usize) -> Option<&'a Model>) -> Result<String> {
        self.agreement_in(ours, Model::rss)
    }

    /// The same, where the peer's RSS is to be compared with `our_rss` of the model.
    pub fn agreement_in<'a>(
        &self,
        ours: impl Fn(usize) -> Option<&'a Model>,
        our_rss: impl Fn(&Model) -> f64,
    ) -> Result<String> {
        if self.models.is_empty() {
            return Ok("peer stopped".to_owned());
        }
        let sorted = |terms: &[String]| {
            let mut terms = terms.to_vec();
            terms.sort();
            terms
        };
        for (rss, terms) in &self.models {
            let (name, size) = (&self.name, terms.len());
            let model = ours(size)
                .with_context(|| format!("{name} has a model of {size} terms, and sr none"))?;
            let (our_terms, our_size, our_rss) = (model.terms(), model.size(), our_rss(model));
            if sorted(&our_terms) != sorted(terms) || (our_rss / rss - 1.0).abs() > 1e-6 {
                if our_size == size && *rss < our_rss {
                    bail!(
                        "{name} found {terms:?} with RSS {rss}, and sr {our_terms:?} with {our_rss}"
                    );
                }
                return Ok(format!(
                    "DIFFER: RSS {our_rss:.6} at {our_size} terms, peer {rss:.6} at {size}"
                ));
            }
        }
        Ok("same".to_owned())
    }
}
