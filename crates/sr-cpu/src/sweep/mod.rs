//! The last three levels of the search: every triple of a node, tile by tile.

mod kernel;

use std::ops::Range;

use pulp::Arch;
use sr_core::internal::{Node, Search, Worker};

use kernel::{Packed, Sweep};

/// A tile of this side stays in the second-level cache, and its panel in the first.
const TILE: usize = 256;
/// The work, in subsets, of finding that f64 discards a triple that f32 kept.
const FALSE_ALARM_WORK: f64 = 500.0;
/// False alarms are forgiven up to this work, so that a few cannot end the use of f32.
const FORGIVEN_WORK: f64 = 1e5;

/// The triples `a > i > j` with `i` and `j` in these ranges.
pub(crate) struct Tile {
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Tile {
    pub(crate) fn all(node: &Node) -> impl Iterator<Item = Self> + use<> {
        let count = node.candidates().len();
        let span = move |start: usize| start..count.min(start + TILE);
        let tile = move |row, column| Self { rows: span(row), columns: span(column) };
        let across = move |row| (0..=row).step_by(TILE).map(move |column| tile(row, column));
        (0..count).step_by(TILE).flat_map(across)
    }

    /// The number of its triples whose first member is `a`.
    fn triples(&self, a: usize) -> usize {
        let rows = self.rows.end.min(a).saturating_sub(self.rows.start);
        let is_diagonal = self.rows == self.columns;
        if is_diagonal { rows * rows.saturating_sub(1) / 2 } else { rows * self.columns.len() }
    }
}

/// One thread's buffers, and its running count of whether f32 pays.
pub(crate) struct Sweeper<'a> {
    search: &'a Search<'a>,
    f64_only: bool,
    pub(crate) single: Packed<f32>,
    pub(crate) double: Packed<f64>,
}

impl<'a> Sweeper<'a> {
    pub(crate) fn new(search: &'a Search<'a>, f64_only: bool) -> Self {
        Self { search, f64_only, single: Packed::default(), double: Packed::default() }
    }

    pub(crate) fn sweep_tile(&mut self, node: &Node, tile: &Tile, worker: &mut Worker) {
        let search = self.search;
        let mut firsts = node.branches().start.max(tile.rows.start + 1)..node.branches().end;
        while !firsts.is_empty() && !search.should_stop(worker) {
            // f32 saves about one unit of work a subset. Work in f64 earns it another try.
            let allowance = FORGIVEN_WORK + self.single.swept + self.double.swept / 16.0;
            let tolerated = (allowance / FALSE_ALARM_WORK) as usize;
            let (arch, firsts) = (Arch::new(), &mut firsts);
            if self.f64_only || self.single.false_alarms >= tolerated {
                let (packed, tolerated) = (&mut self.double, usize::MAX);
                arch.dispatch(Sweep { search, node, tile, firsts, worker, packed, tolerated });
            } else {
                let packed = &mut self.single;
                arch.dispatch(Sweep { search, node, tile, firsts, worker, packed, tolerated });
            }
        }
    }
}
