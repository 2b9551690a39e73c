//! Rows that lie in other processes. Each pass is a question in bytes, which every partition
//! answers where it is.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sr_model::internal::PortableTerms;
use sr_model::{Result, Table};

use super::moments::{Columns, RowMoments};
use super::passes::{Passes, Reading, Slopes};
use super::{Recipe, changed, check_streamable};
use crate::backend::Devices;
use crate::data::{Layout, RowBlocks};
use crate::estimate::Probe;
use crate::report::Report;
use crate::settings::Settings;
use crate::wire;

const QUESTION: &str = "partition question";
const ANSWER: &str = "partition answer";

/// The partitions of a table.
pub struct Partitions<'a> {
    /// Some of its first rows.
    pub first: &'a Table<'a>,
    /// Has each partition [`answer`](Recipe::answer) a question, and [`combine_answers`] in order.
    pub ask: &'a dyn Fn(&[u8]) -> Result<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
enum Question {
    Moments(PortableTerms),
    /// The terms, scales and coefficients of each probe.
    Slopes(Vec<(PortableTerms, Vec<f64>, Vec<f64>)>),
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Moments(Vec<u8>, Layout),
    Slopes(Slopes),
}

impl Answer {
    fn of_reading(Reading { moments, needed }: Reading) -> Self {
        Self::Moments(moments.to_bytes(), needed)
    }

    fn into_reading(self) -> Result<Reading> {
        let Self::Moments(moments, needed) = self else { return Err(changed()) };
        Ok(Reading { moments: RowMoments::from_bytes(&moments)?, needed })
    }
}

/// The answer of two neighbouring runs of partitions together.
pub fn combine_answers(earlier: &[u8], later: &[u8]) -> Result<Vec<u8>> {
    let answer = match (wire::decode(ANSWER, earlier)?, wire::decode(ANSWER, later)?) {
        (Answer::Slopes(mut total), Answer::Slopes(later)) => {
            total.add(&later);
            Answer::Slopes(total)
        }
        (earlier, later) => {
            let mut total = earlier.into_reading()?;
            total.add(later.into_reading()?)?;
            Answer::of_reading(total)
        }
    };
    Ok(wire::encode(ANSWER, &answer))
}

impl Partitions<'_> {
    fn answer_to(&self, layout: &Layout, question: &Question) -> Result<Answer> {
        wire::decode(ANSWER, &(self.ask)(&wire::encode(QUESTION, &(layout, question)))?)
    }
}

impl Passes for Partitions<'_> {
    fn device(&self) -> &'static str {
        "worker"
    }

    fn first(&self) -> &Table<'_> {
        self.first
    }

    fn read(&mut self, layout: &Layout, columns: Arc<Columns>) -> Result<Reading> {
        let question = Question::Moments(PortableTerms::new(&columns.terms));
        self.answer_to(layout, &question)?.into_reading()
    }

    fn slopes(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Slopes>> {
        let portable = |Probe { terms, scales, scaled }: &Probe| {
            (PortableTerms::new(terms), scales.clone(), scaled.clone())
        };
        match self.answer_to(layout, &Question::Slopes(probes.iter().map(portable).collect()))? {
            Answer::Slopes(slopes) if slopes.gradients.len() == probes.len() => Ok(Some(slopes)),
            _ => Err(changed()),
        }
    }
}

impl Recipe<'_> {
    /// Finds the best models of all `partitions`, which must answer by the same recipe.
    pub fn fit_partitions(
        self,
        mut partitions: Partitions<'_>,
        settings: &Settings,
        devices: Devices<'_>,
    ) -> Result<Report> {
        check_streamable(settings)?;
        self.fit_in_passes(&mut partitions, (settings, devices, Instant::now()))
    }

    /// What one `partition` answers.
    pub fn answer(
        self,
        question: &[u8],
        partition: &Table<'_>,
        devices: Devices<'_>,
    ) -> Result<Vec<u8>> {
        let (layout, question): (Layout, _) = wire::decode(QUESTION, question)?;
        let answer = match question {
            Question::Moments(terms) => {
                let (target, levels) = (layout.target.clone(), layout.levels.clone());
                let columns = Arc::new(Columns { target, terms: terms.parsed()?, levels });
                let factor = |rows: &dyn RowBlocks| devices.host.factor(rows, devices.monitor);
                Answer::of_reading(self.read_part(partition, (&layout, columns), factor)?)
            }
            Question::Slopes(probes) => {
                let probe = |(terms, scales, scaled): (PortableTerms, _, _)| {
                    Ok(Probe { terms: terms.parsed()?, scales, scaled })
                };
                let probes = probes.into_iter().map(probe).collect::<Result<Vec<_>>>()?;
                Answer::Slopes(self.probe_part(partition, &layout, &probes)?)
            }
        };
        Ok(wire::encode(ANSWER, &answer))
    }
}
