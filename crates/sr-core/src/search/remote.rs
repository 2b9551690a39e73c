//! A range of a search as a task for another process, and its answer.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Goal, LEAF_SIZE, Node, Search, Worker};
use crate::backend::Devices;
use crate::error::{Result, data_error};
use crate::gram::Projection;
use crate::judge::DependentSets;
use crate::monitor::{Tally, lock};
use crate::problem::Problem;
use crate::shortlist::Shortlist;
use crate::wire;

const TASK: &str = "search task";
const ANSWER: &str = "search answer";

#[derive(Serialize, Deserialize)]
struct Task<P> {
    problem: P,
    goal: Goal,
    top: usize,
    /// A subset of the range holds one of these from `floor` on, and no others.
    candidates: Vec<u32>,
    floor: usize,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    /// The checksum of its task.
    task: u32,
    subsets: Vec<Vec<u32>>,
    tally: Tally,
}

fn are_candidates(subset: &[u32], problem: &Problem) -> bool {
    subset.iter().all(|&own| (own as usize) < problem.free)
}

impl Search<'_> {
    /// The subsets of the pruned `root` whose last candidate stands at one of `branches`.
    pub fn task(&self, root: &Node, branches: Range<usize>) -> Vec<u8> {
        let task = Task {
            problem: self.problem,
            goal: Goal { ceiling: self.threshold(), ..self.goal },
            top: lock(&self.shortlist).top(),
            candidates: root.candidates()[..branches.end].to_vec(),
            floor: branches.start,
        };
        wire::encode(TASK, &task)
    }

    /// Takes in what [`serve`] made of `task`. The judge here fits each subset again.
    pub fn accept(&self, task: &[u8], answer: &[u8]) -> Result<()> {
        let answer: Answer = wire::decode(ANSWER, answer)?;
        let is_sound =
            |own: &Vec<u32>| own.len() == self.goal.size && are_candidates(own, self.problem);
        if answer.task != crc32fast::hash(wire::unseal(TASK, task)?)
            || !answer.subsets.iter().all(is_sound)
        {
            return Err(data_error("the answer belongs to another task"));
        }
        let mut worker = Worker::default();
        answer.subsets.iter().for_each(|subset| self.offer(subset, [], &mut worker));
        worker.tally += answer.tally;
        self.report(&mut worker);
        Ok(())
    }
}

/// Searches the range of a task, and returns the answer.
pub fn serve(bytes: &[u8], Devices { backend, monitor, .. }: Devices<'_>) -> Result<Vec<u8>> {
    let Task::<Problem> { problem, goal, top, candidates, floor } = wire::decode(TASK, bytes)?;
    let fits =
        problem.factor.columns() == problem.columns.len() && problem.free < problem.columns.len();
    if !(fits
        && top > 0
        && (LEAF_SIZE..=candidates.len()).contains(&goal.size)
        && are_candidates(&candidates, &problem))
    {
        return Err(data_error("the search task contradicts itself"));
    }
    let screen = backend.prepare(&Projection::of(&problem, &candidates), monitor)?;
    let (dependent, list) = (DependentSets::new(&problem), Shortlist::new(top, problem.rounding()));
    let search = Search::new(&problem, screen.gram(), &dependent, monitor, goal, list);
    let mut node = Node::new(screen.gram(), Vec::new(), candidates, goal.size);
    (node.floor, node.is_bounded) = (floor, true);
    screen.search(&search, node)?;
    let (list, tally) = search.finish();
    let task = crc32fast::hash(wire::unseal(TASK, bytes)?);
    Ok(wire::encode(ANSWER, &Answer { task, subsets: list.into_subsets(), tally }))
}
