//! How a node's subsets are laid out over workgroups.

use std::ops::Range;

use sr_core::internal::{LEAF_SIZE, Node, binomial, unrank};
use sr_shaders::{SIDE, TILE, TILE_THREADS};

use crate::numbers::{triangle, unpacked};

/// The kernel runs one workgroup for each prefix and tile here, and each goes through `firsts`.
/// Places fall: the prefix, then a, i and j.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    /// The node's place in its batch.
    pub(super) node: usize,
    /// The smallest place of the prefix, if there is a prefix.
    pub(super) last_member: usize,
    /// Of the prefix's other members, among the places above the last.
    pub(super) ranks: Range<usize>,
    pub(super) tiles: Range<usize>,
    /// The places of a.
    pub(super) firsts: Range<usize>,
}

impl Segment {
    /// Segments that cover `node`, its most promising subsets first.
    pub(super) fn cover(index: usize, node: &Node) -> Vec<Self> {
        let (branches, members) = (node.branches(), node.remaining() - LEAF_SIZE);
        let segment = |last_member, ranks, firsts: Range<usize>| {
            let tiles = 0..triangle((firsts.end - 1).div_ceil(TILE as usize));
            Self { node: index, last_member, ranks, tiles, firsts }
        };
        if members == 0 {
            return vec![segment(0, 0..1, branches)];
        }
        let ending_in = |last: usize| {
            let others =
                |below: usize| binomial(below.saturating_sub(last + 1), members - 1) as usize;
            // The largest member must not be below the floor.
            let ranks = if members == 1 {
                0..usize::from(last >= branches.start)
            } else {
                others(branches.start)..others(branches.end)
            };
            (!ranks.is_empty()).then(|| segment(last, ranks, LEAF_SIZE - 1..last))
        };
        (LEAF_SIZE..branches.end).rev().filter_map(ending_in).collect()
    }

    pub(super) fn groups(&self) -> usize {
        self.ranks.len() * self.tiles.len()
    }

    /// Each row of tiles, with how many of its tiles are here and the a that they go through.
    fn rows(&self) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
        let ((first, _), (last, _)) = (unpacked(self.tiles.start), unpacked(self.tiles.end - 1));
        (first..=last).map(|row| {
            let columns = self.tiles.start.max(triangle(row)) - triangle(row)
                ..self.tiles.end.min(triangle(row + 1)) - triangle(row);
            (row, columns, self.firsts.start.max(row * TILE as usize + 1)..self.firsts.end)
        })
    }

    /// The kernel's work: one step is one a on one tile.
    pub(super) fn steps(&self) -> u64 {
        let steps = self.rows().map(|(_, columns, firsts)| (columns.len() * firsts.len()) as u64);
        self.ranks.len() as u64 * steps.sum::<u64>()
    }

    /// The number of subsets that it covers.
    pub(super) fn subsets(&self) -> f64 {
        let side = TILE as usize;
        let in_row = |(row, columns, firsts): (usize, Range<usize>, Range<usize>)| {
            let diagonal = usize::from(columns.contains(&row));
            let pairs = |height: usize| {
                (columns.len() - diagonal) * height * side + diagonal * triangle(height - 1)
            };
            // Only an a within the tile's own rows cuts it short.
            let full = firsts.start.max((row + 1) * side)..firsts.end;
            let partial = firsts.start..firsts.end.min(full.start);
            (full.len() * pairs(side) + partial.map(|a| pairs(a - row * side)).sum::<usize>())
                as f64
        };
        self.ranks.len() as f64 * self.rows().map(in_row).sum::<f64>()
    }

    /// Cuts off and returns a first part of at most about `steps`, unless this cannot be divided.
    pub(super) fn split_off(&mut self, steps: u64) -> Option<Self> {
        let (share, mut first) = (steps as f64 / self.steps() as f64, self.clone());
        let dimensions = [
            (&mut first.ranks, &mut self.ranks),
            (&mut first.tiles, &mut self.tiles),
            (&mut first.firsts, &mut self.firsts),
        ];
        let (head, tail) = dimensions.into_iter().find(|(range, _)| range.len() > 1)?;
        head.end = head.start + ((head.len() as f64 * share) as usize).clamp(1, head.len() - 1);
        tail.start = head.end;
        Some(first)
    }

    /// Calls `visit` with the falling places of each subset behind one of the kernel's records.
    pub(super) fn visit(
        &self,
        node: &Node,
        group: usize,
        a_and_thread: usize,
        mut visit: impl FnMut(&[usize]),
    ) {
        let (members, tile, side) = (node.remaining() - LEAF_SIZE, TILE as usize, SIDE as usize);
        let mut places = Vec::with_capacity(node.remaining());
        if members > 0 {
            let (above, mut others) = (self.last_member + 1, vec![0; members - 1]);
            let rank = self.ranks.start + group / self.tiles.len();
            unrank(rank as u64, node.candidates().len() - above, &mut others);
            places.extend(others.iter().map(|&other| above + other as usize));
            places.push(self.last_member);
        }
        let (a, thread) =
            (a_and_thread / TILE_THREADS as usize, a_and_thread % TILE_THREADS as usize);
        let (row, column) = unpacked(self.tiles.start + group % self.tiles.len());
        let first_i = row * tile + thread / (tile / side) * side;
        let first_j = column * tile + thread % (tile / side) * side;
        for i in first_i..a.min(first_i + side) {
            for j in first_j..i.min(first_j + side) {
                places.truncate(members);
                places.extend([a, i, j]);
                visit(&places);
            }
        }
    }
}
