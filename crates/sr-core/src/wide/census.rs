//! Finding the terms of a wide library that are of no use, by the rules that hold for a narrow one.
//!
//! Passes only raise suspicions. Every verdict comes from reading the rows of the terms in question.

use std::collections::HashMap;

use super::passes::Passes;
use super::reader::Reader;
use crate::candidates::{Findings, distance, free_candidates, offset_warning, originals, rank};
use crate::error::{Result, cancelled_reading, data_error};
use crate::judge::DEPENDENT;
use crate::linalg::{dot, norm};
use crate::moments::Moments;
use crate::problem::{MAX_STORED, rounding};
use crate::term::Term;
use crate::text::quoted;

/// Terms that are read together. The cost of each grows with their number.
const BATCH: usize = 14;
/// The most terms that are nearly, but not quite, multiples of one another. All are read together.
const MOST_LOOKALIKES: usize = MAX_STORED / 2;

pub(super) struct Census {
    /// The positions of the free candidates, rising.
    pub(super) free: Vec<u32>,
    pub(super) warnings: Vec<String>,
}

struct Examination<'a> {
    reader: Reader<'a>,
    first_fault: Vec<Option<usize>>,
    /// 1 for a term that was not read.
    norms: Vec<f64>,
    originals: Vec<Option<usize>>,
}

impl Census {
    /// `to_target` holds each unit column's product with the unit target.
    pub(super) fn take(reader: Reader<'_>, passes: &Passes<'_>, to_target: &[f64]) -> Result<Self> {
        let (data, count) = (reader.data, reader.data.terms.len());
        let mut found = Examination {
            reader,
            first_fault: vec![None; count],
            norms: vec![1.0; count],
            originals: vec![None; count],
        };
        let (suspects, sound): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|&position| passes.is_suspect(position));
        let mut shadows = to_target.to_vec();
        for batch in suspects.chunks(BATCH) {
            let Moments { factor, positions, .. } = found.read(batch)?;
            let (matrix, target) = (&factor.matrix, positions.len() - 1);
            for (column, &position) in positions[..target].iter().enumerate() {
                shadows[position] = dot(matrix.column(column), matrix.column(target));
            }
        }
        let is_live = |&position: &usize| {
            found.first_fault[position].is_none() && found.norms[position] != 0.0
        };
        let live: Vec<usize> = suspects.into_iter().filter(is_live).chain(sound).collect();

        // Multiples cast shadows of one length on any direction.
        let reach = 4.0 * DEPENDENT + 2.0 * (passes.error + 2.0 * rounding(data.rows));
        let mut groups = alike(live, &shadows, reach);
        if groups.iter().any(|group| group.len() > BATCH) {
            // In a designed experiment many terms are orthogonal to the target.
            let shadows = passes.correlate(random_direction(data.rows))?;
            let split = |group: Vec<usize>| match group.iter().any(|&own| passes.is_suspect(own)) {
                true => vec![group],
                false => alike(group, &shadows, reach),
            };
            groups = groups.into_iter().flat_map(split).collect();
        }
        found.compare(groups)?;

        let Examination { first_fault, norms, originals, .. } = &found;
        let mut warnings = Vec::new();
        let usable = Findings { first_fault, norms, originals }.usable(
            data,
            reader.settings.ridge > 0.0,
            &mut warnings,
        );
        let spreads = found.spreads(&usable)?;
        warnings.extend(offset_warning(data, &usable, |position| spreads[&position]));
        let free = free_candidates(&usable, reader.settings.intercept, &warnings)?;
        Ok(Self { free: free.into_iter().map(|position| position as u32).collect(), warnings })
    }
}

impl Examination<'_> {
    fn read(&mut self, positions: &[usize]) -> Result<Moments> {
        if self.reader.monitor.is_cancelled() {
            return Err(cancelled_reading());
        }
        let moments = self.reader.moments(positions.iter().copied())?;
        for (column, &position) in moments.positions[..moments.norms.len() - 1].iter().enumerate() {
            self.first_fault[position] = moments.factor.survey.first_fault[column];
            self.norms[position] = moments.norms[column];
        }
        Ok(moments)
    }

    /// Finds the true multiples within each group.
    fn compare(&mut self, mut groups: Vec<Vec<usize>>) -> Result<()> {
        let data = self.reader.data;
        groups.iter_mut().for_each(|group| group.sort_by_key(|&position| rank(data, position)));
        let numbered = groups.iter().enumerate();
        let queue: Vec<(usize, usize)> = numbered
            .flat_map(|(number, group)| group.iter().map(move |&position| (number, position)))
            .collect();
        let (mut members, mut rest) = (Vec::new(), &queue[..]);
        while let Some(&(next_group, next)) = rest.first() {
            members.retain(|&(group, position): &(usize, usize)| {
                group == next_group && self.originals[position].is_none()
            });
            if members.len() > MOST_LOOKALIKES {
                let term = quoted(&data.terms[next].to_string());
                return Err(data_error(format!(
                    "over {MOST_LOOKALIKES} candidates are almost multiples of {term}; look for a huge outlier or offset in its columns"
                )));
            }
            let batch;
            (batch, rest) = rest.split_at(members.len().max(BATCH).min(rest.len()));
            members.extend(batch);
            let wanted: Vec<usize> = members.iter().map(|&(_, position)| position).collect();
            let Moments { factor, positions, .. } = self.read(&wanted)?;
            let columns: Vec<usize> = (0..positions.len() - 1).collect();
            let found = originals(&factor.matrix, &columns, |column| rank(data, positions[column]));
            for column in columns {
                self.originals[positions[column]] = found[column].map(|own| positions[own]);
            }
        }
        Ok(())
    }

    /// Each usable variable's distance from the constant.
    fn spreads(&mut self, usable: &[usize]) -> Result<HashMap<usize, f64>> {
        let terms = &self.reader.data.terms;
        let is_variable = |&position: &usize| matches!(terms[position], Term::Variable(_));
        let variables: Vec<usize> = usable.iter().copied().filter(is_variable).collect();
        let mut spreads = HashMap::new();
        for batch in variables.chunks(BATCH / 2) {
            let matrix = self.read(batch)?.factor.matrix;
            spreads.extend((1..).zip(batch).map(|(own, &at)| (at, distance(&matrix, 0, own))));
        }
        Ok(spreads)
    }
}

/// The groups of two or more `positions` whose shadows are, link by link, within `reach`.
fn alike(mut positions: Vec<usize>, shadows: &[f64], reach: f64) -> Vec<Vec<usize>> {
    let length = |&position: &usize| shadows[position].abs();
    positions.sort_unstable_by(|a, b| length(a).total_cmp(&length(b)));
    let groups = positions.chunk_by(|a, b| length(b) - length(a) <= reach);
    groups.filter(|group| group.len() > 1).map(<[usize]>::to_vec).collect()
}

fn random_direction(rows: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(0);
    let direction: Vec<f64> = (0..rows).map(|_| random.f64() - 0.5).collect();
    let length = norm(&direction);
    direction.into_iter().map(|value| value / length).collect()
}
