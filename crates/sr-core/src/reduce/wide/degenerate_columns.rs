//! Finding the terms of a wide library that are of no use, by the rules that hold for a narrow one.
//!
//! LibraryPasses only raise suspicions. Every verdict comes from reading the rows of the terms in question.

use std::collections::HashMap;

use sr_model::internal::{Term, cancelled_reading, data_error, quoted};
use sr_model::{Diagnostic, Result};

use super::duplicates::{divide_group, suspected_duplicates};
use super::passes::LibraryPasses;
use super::reader::Reader;
use crate::problem::{
    Findings, UnitColumn, distance, free_candidates, offset_warning, originals, rank,
};
use crate::rows::TermFactor;

/// Terms that are read together. The cost of each grows with their number.
const BATCH: usize = 14;
/// The most terms that are nearly, but not quite, multiples of one another. All are read together.
const MOST_NEAR_DUPLICATES: usize = 1024;
/// A larger group is divided before its terms are compared.
const LARGEST_UNDIVIDED: usize = 128;

pub(super) struct UsableColumns {
    /// The positions of the free candidates, rising.
    pub(super) free: Vec<u32>,
    pub(super) warnings: Vec<Diagnostic>,
}

struct Examination<'a> {
    reader: Reader<'a>,
    first_fault: Vec<Option<usize>>,
    /// 1 for a term that was not read.
    norms: Vec<f64>,
    originals: Vec<Option<usize>>,
}

impl UsableColumns {
    pub(super) fn find(reader: Reader<'_>, passes: &LibraryPasses<'_>) -> Result<Self> {
        let (candidates, count) = (reader.candidates, reader.candidates.terms.len());
        let mut found = Examination {
            reader,
            first_fault: vec![None; count],
            norms: vec![1.0; count],
            originals: vec![None; count],
        };
        let (suspects, sound): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|&position| passes.is_suspect(position));
        let live = found.live_columns(&suspects)?;
        let positions = live.iter().map(|column| column.position).chain(sound).collect();
        let mut groups = Vec::new();
        for group in suspected_duplicates(reader, passes, positions, &live)? {
            match group.len() {
                ..=LARGEST_UNDIVIDED => groups.push(group),
                _ => groups.extend(divide_group(reader, &found.live_columns(&group)?)),
            }
        }
        found.compare(groups)?;

        let Examination { first_fault, norms, originals, .. } = &found;
        let mut warnings = Vec::new();
        let usable = Findings { first_fault, norms, originals }.usable(
            reader.rows,
            candidates,
            reader.settings.ridge > 0.0,
            &mut warnings,
        );
        let spreads = found.spreads(&usable)?;
        warnings.extend(offset_warning(candidates, &usable, |position| spreads[&position]));
        let free = free_candidates(candidates, &usable, reader.settings.intercept, &warnings)?;
        Ok(Self { free: free.into_iter().map(|position| position as u32).collect(), warnings })
    }
}

impl Examination<'_> {
    fn read(&mut self, positions: &[usize]) -> Result<TermFactor> {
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

    /// Reads the terms at `positions`, and returns those that are finite and not zero.
    fn live_columns(&mut self, positions: &[usize]) -> Result<Vec<UnitColumn>> {
        let (candidates, mut live) = (self.reader.candidates, Vec::new());
        for batch in positions.chunks(BATCH) {
            let moments = self.read(batch)?;
            let read = usize::from(!batch.contains(&0))..moments.norms.len() - 1;
            let columns = read.map(|own| UnitColumn::new(candidates, &moments, own, 0.0));
            live.extend(
                columns.filter(|own| self.first_fault[own.position].is_none() && own.norm != 0.0),
            );
        }
        Ok(live)
    }

    /// Finds the true multiples within each group.
    fn compare(&mut self, mut groups: Vec<Vec<usize>>) -> Result<()> {
        let candidates = self.reader.candidates;
        groups
            .iter_mut()
            .for_each(|group| group.sort_by_key(|&position| rank(candidates, position)));
        let numbered = groups.iter().enumerate();
        let queue: Vec<(usize, usize)> = numbered
            .flat_map(|(number, group)| group.iter().map(move |&position| (number, position)))
            .collect();
        let (mut members, mut rest) = (Vec::new(), &queue[..]);
        while let Some(&(next_group, next)) = rest.first() {
            members.retain(|&(group, position): &(usize, usize)| {
                group == next_group && self.originals[position].is_none()
            });
            if members.len() > MOST_NEAR_DUPLICATES {
                let term = quoted(&candidates.terms[next].to_string());
                return Err(data_error(format!(
                    "over {MOST_NEAR_DUPLICATES} candidates are almost multiples of {term}; look for a huge outlier or offset in its columns"
                )));
            }
            let batch;
            (batch, rest) = rest.split_at(members.len().max(BATCH).min(rest.len()));
            members.extend(batch);
            let wanted: Vec<usize> = members.iter().map(|&(_, position)| position).collect();
            let TermFactor { factor, positions, .. } = self.read(&wanted)?;
            let columns: Vec<usize> = (0..positions.len() - 1).collect();
            let found =
                originals(&factor.matrix, &columns, |column| rank(candidates, positions[column]));
            for column in columns {
                self.originals[positions[column]] = found[column].map(|own| positions[own]);
            }
        }
        Ok(())
    }

    /// Each usable variable's distance from the constant.
    fn spreads(&mut self, usable: &[usize]) -> Result<HashMap<usize, f64>> {
        let terms = &self.reader.candidates.terms;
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
