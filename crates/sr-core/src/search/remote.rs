//! A range of a search as a task for another process, and its answer.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sr_model::Result;

use super::node::Node;
use super::{Goal, LEAF_SIZE, Search, Worker};
use crate::backend::Backend;
use crate::gram::Projection;
use crate::judge::DependentSets;
use crate::monitor::{Monitor, Tally, lock};
use crate::problem::Problem;
use crate::shortlist::Shortlist;
use crate::workers::{Task, Workers, contradiction, foreign_answer};

#[derive(Serialize, Deserialize)]
pub(crate) struct RangeTask<P> {
    problem: P,
    goal: Goal,
    top: usize,
    /// A subset of the range holds one of these from `floor` on, and no others.
    candidates: Vec<u32>,
    floor: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    subsets: Vec<Vec<u32>>,
    tally: Tally,
    is_finished: bool,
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
        let answer: Answer = workers.ask(&Task::Range(task), self.monitor())?;
        let is_sound = |own: &Vec<u32>| own.len() == self.goal.size && self.problem.has(own);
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

impl RangeTask<Problem> {
    pub(crate) fn serve(self, (backend, monitor): (&dyn Backend, &Monitor)) -> Result<Answer> {
        let Self { problem, goal, top, candidates, floor } = self;
        if !(problem.is_sound()
            && top > 0
            && (LEAF_SIZE..=candidates.len()).contains(&goal.size)
            && problem.has(&candidates))
        {
            return Err(contradiction());
        }
        let screen = backend.prepare(&Projection::of(&problem, &candidates), monitor)?;
        let dependent = DependentSets::new(&problem);
        let list = Shortlist::new(top, problem.rounding());
        let search = Search::new(&problem, screen.gram(), &dependent, monitor, goal, list);
        let mut node = Node::new(screen.gram(), Vec::new(), candidates, goal.size);
        (node.floor, node.is_bounded) = (floor, true);
        screen.search(&search, node)?;
        let (list, tally) = search.finish();
        Ok(Answer { subsets: list.into_subsets(), tally, is_finished: !monitor.is_stopped() })
    }
}
