//! Finding the terms of a wide library that are of no use, by the rules that hold for a narrow one.
//!
//! Passes only raise suspicions. Every verdict comes from reading the rows of the terms in question.

use std::collections::HashMap;

use sr_model::internal::{Term, data_error, quoted};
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

struct Examination<'a> {
    reader: Reader<'a>,
    first_fault: Vec<Option<usize>>,
    /// 1 for a term that was not read.
    norms: Vec<f64>,
    originals: Vec<Option<usize>>,
}

/// The rising positions of the free candidates, and the warnings about the others.
pub(super) fn usable_columns(passes: &LibraryPasses<'_>) -> Result<(Vec<u32>, Vec<Diagnostic>)> {
    let reader @ Reader { rows, candidates, settings, .. } = passes.reader;
    let count = candidates.terms.len();
    let (first_fault, norms, originals) = (vec![None; count], vec![1.0; count], vec![None; count]);
    let mut examination = Examination { reader, first_fault, norms, originals };
    let (suspects, sound): (Vec<usize>, Vec<usize>) =
        (0..count).partition(|&position| passes.is_suspect(position));
    let live = examination.live_columns(&suspects)?;
    let positions = live.iter().map(|column| column.position).chain(sound).collect();
    let mut groups = Vec::new();
    for group in suspected_duplicates(passes, positions, &live)? {
        match group.len() {
            ..=LARGEST_UNDIVIDED => groups.push(group),
            _ => groups.extend(divide_group(reader, &examination.live_columns(&group)?)),
        }
    }
    examination.compare(groups)?;

    let Examination { first_fault, norms, originals, .. } = &examination;
    let mut warnings = Vec::new();
    let findings = Findings { first_fault, norms, originals };
    let usable = findings.usable(rows, candidates, settings.ridge > 0.0, &mut warnings);
    let spreads = examination.spreads(&usable)?;
    warnings.extend(offset_warning(candidates, &usable, |position| spreads[&position]));
    let free = free_candidates(candidates, &usable, settings.intercept, &warnings)?;
    Ok((free.into_iter().map(|position| position as u32).collect(), warnings))
}

impl Examination<'_> {
    fn read(&mut self, positions: &[usize]) -> Result<TermFactor> {
        self.reader.devices.monitor.check()?;
        let read = self.reader.factor(positions.iter().copied())?;
        for (column, &position) in read.positions[..read.norms.len() - 1].iter().enumerate() {
            self.first_fault[position] = read.factor.survey.first_fault[column];
            self.norms[position] = read.norms[column];
        }
        Ok(read)
    }

    /// Reads the terms at `positions`, and returns those that are finite and not zero.
    fn live_columns(&mut self, positions: &[usize]) -> Result<Vec<UnitColumn>> {
        let (candidates, mut live) = (self.reader.candidates, Vec::new());
        for batch in positions.chunks(BATCH) {
            let factor = self.read(batch)?;
            let read = usize::from(!batch.contains(&0))..factor.norms.len() - 1;
            live.extend(read.map(|column| UnitColumn::new(candidates, &factor, column, 0.0)));
        }
        live.retain(|column| self.first_fault[column.position].is_none() && column.norm != 0.0);
        Ok(live)
    }

    /// Finds the true multiples within each group.
    fn compare(&mut self, groups: Vec<Vec<usize>>) -> Result<()> {
        let candidates = self.reader.candidates;
        let mut queue: Vec<(usize, usize)> = Vec::new();
        for (number, mut group) in groups.into_iter().enumerate() {
            group.sort_by_key(|&position| rank(candidates, position));
            queue.extend(group.into_iter().map(|position| (number, position)));
        }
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
            let by_rank = |column| rank(candidates, positions[column]);
            let originals = originals(&factor.matrix, &columns, by_rank);
            for column in columns {
                self.originals[positions[column]] =
                    originals[column].map(|original| positions[original]);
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
            spreads.extend((1..).zip(batch).map(|(i, &at)| (at, distance(&matrix, 0, i))));
        }
        Ok(spreads)
    }
}
