//! A worker's side of an exact search.

use sr_model::Result;

use super::traits::Backend;
use crate::problem::{DependentSets, Problem, Projection, Shortlist};
use crate::run::{Monitor, contradiction};
use crate::search::{LEAF_SIZE, Node, RangeAnswer, RangeTask, Search};

impl RangeTask<Problem> {
    pub(crate) fn serve(self, backend: &dyn Backend, monitor: &Monitor) -> Result<RangeAnswer> {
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
        Ok(RangeAnswer { subsets: list.into_subsets(), tally, is_finished: !monitor.is_stopped() })
    }
}
