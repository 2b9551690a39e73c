//! Rows that lie in other processes. Each pass is a question in bytes, which every partition
//! answers where it is.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::internal::PortableTerms;
use sr_model::{Result, Table};

use super::layout::{Layout, Observed};
use super::moments::{MomentColumns, RowMoments};
use super::passes::{Gradients, Passes, Reading, changed};
use crate::rows::{Probe, Processor, Recipe, RowBlocks};
use crate::run::{Monitor, decode, encode};

const QUESTION: &str = "partition question";
const ANSWER: &str = "partition answer";

/// The partitions of a table.
pub struct Partitions<'a> {
    /// Some of its first rows.
    pub first: &'a Table<'a>,
    /// Has each partition [`answer`](answer_partition) a question, and [`combine_answers`] in order.
    pub ask: &'a dyn Fn(&[u8]) -> Result<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
enum Question {
    Moments(PortableTerms),
    /// The terms, scales and coefficients of each probe.
    Gradients(Vec<(PortableTerms, Vec<f64>, Vec<f64>)>),
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Moments(Vec<u8>, Observed),
    Gradients(Gradients),
}

impl Answer {
    fn of_reading(Reading { moments, observed }: Reading) -> Self {
        Self::Moments(moments.to_bytes(), observed)
    }

    fn into_reading(self) -> Result<Reading> {
        let Self::Moments(moments, observed) = self else { return Err(changed()) };
        Ok(Reading { moments: RowMoments::from_bytes(&moments)?, observed })
    }
}

/// The answer of two neighbouring runs of partitions together.
pub fn combine_answers(earlier: &[u8], later: &[u8]) -> Result<Vec<u8>> {
    let answer = match (decode(ANSWER, earlier)?, decode(ANSWER, later)?) {
        (Answer::Gradients(total), Answer::Gradients(later)) => Answer::Gradients(total.add(later)),
        (total, later) => Answer::of_reading(total.into_reading()?.add(later.into_reading()?)?),
    };
    Ok(encode(ANSWER, &answer))
}

impl Partitions<'_> {
    fn answer_to(&self, layout: &Layout, question: &Question) -> Result<Answer> {
        decode(ANSWER, &(self.ask)(&encode(QUESTION, &(layout, question)))?)
    }
}

impl Passes for Partitions<'_> {
    fn device(&self) -> &'static str {
        "worker"
    }

    fn first(&self) -> &Table<'_> {
        self.first
    }

    fn read(&mut self, layout: &Layout, columns: Arc<MomentColumns>) -> Result<Reading> {
        let question = Question::Moments(PortableTerms::new(&columns.terms));
        self.answer_to(layout, &question)?.into_reading()
    }

    fn gradients(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Gradients>> {
        let portable = |Probe { terms, scales, scaled }: &Probe| {
            (PortableTerms::new(terms), scales.clone(), scaled.clone())
        };
        match self.answer_to(layout, &Question::Gradients(probes.iter().map(portable).collect()))? {
            Answer::Gradients(gradients) if gradients.gradients.len() == probes.len() => {
                Ok(Some(gradients))
            }
            _ => Err(changed()),
        }
    }
}

/// What one `partition` answers.
pub fn answer_partition(
    recipe: &Recipe,
    question: &[u8],
    partition: &Table<'_>,
    host: &dyn Processor,
    monitor: &Monitor,
) -> Result<Vec<u8>> {
    let (layout, question): (Layout, _) = decode(QUESTION, question)?;
    let answer = match question {
        Question::Moments(terms) => {
            let (target, levels) = (layout.target.clone(), layout.levels.clone());
            let columns = Arc::new(MomentColumns { target, terms: terms.parsed()?, levels });
            let factor = |rows: &dyn RowBlocks| host.factor(rows, monitor);
            Answer::of_reading(layout.read_part(partition, recipe, columns, factor)?)
        }
        Question::Gradients(probes) => {
            let probe = |(terms, scales, scaled): (PortableTerms, _, _)| {
                Ok(Probe { terms: terms.parsed()?, scales, scaled })
            };
            let probes = probes.into_iter().map(probe).collect::<Result<Vec<_>>>()?;
            Answer::Gradients(layout.probe_part(partition, recipe, &probes)?)
        }
    };
    Ok(encode(ANSWER, &answer))
}
