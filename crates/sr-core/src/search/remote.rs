//! A range of a search as a task for another process, and its answer.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sr_model::Result;

use super::{Goal, Node, Search, Worker};
use crate::run::{Tally, TaskKind, Workers, foreign_answer, lock};

#[derive(Serialize, Deserialize)]
pub(crate) struct RangeTask<P> {
    pub(crate) problem: P,
    pub(crate) goal: Goal,
    pub(crate) top: usize,
    /// A subset of the range holds one of these from `floor` on, and no others.
    pub(crate) candidates: Vec<u32>,
    pub(crate) floor: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RangeAnswer {
    pub(crate) subsets: Vec<Vec<u32>>,
    pub(crate) tally: Tally,
    pub(crate) is_finished: bool,
}

impl Search<'_> {
    /// Has a worker search the subsets of the pruned `root` whose last candidate stands at one of
    /// `branches`, and says whether it came to their end. The judge here fits each subset again.
    pub fn send(&self, root: &Node, branches: Range<usize>, workers: &Workers) -> Result<bool> {
        let task = RangeTask {
            problem: self.problem,
            goal: Goal { ceiling: self.threshold(), ..self.goal },
            top: lock(&self.shortlist).top(),
            candidates: root.candidates()[..branches.end].to_vec(),
            floor: branches.start,
        };
        let answer: RangeAnswer = workers.ask(TaskKind::Range, &task, self.monitor())?;
        let is_sound =
            |subset: &Vec<u32>| subset.len() == self.goal.size && self.problem.has(subset);
        if !answer.subsets.iter().all(is_sound) {
            return Err(foreign_answer());
        }
        let mut worker = Worker::default();
        answer.subsets.iter().for_each(|subset| self.offer(subset, [], &mut worker));
        worker.tally += answer.tally;
        self.report(&mut worker);
        Ok(answer.is_finished)
    }
}
