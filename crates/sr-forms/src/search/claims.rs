//! Keeps each island with one thread, in whose cache its forms are. No result depends on that.

use std::sync::Mutex;
use std::thread::{ThreadId, current};

use super::{GROUP, lock};

/// The thread that last ran each island of a group.
pub(super) type Homes = [Option<ThreadId>; GROUP];

/// The homes of the last round, and those of this one so far.
pub(super) struct Claims(Homes, Mutex<Homes>);

impl Claims {
    pub(super) fn new(before: Homes) -> Self {
        Self(before, Mutex::default())
    }

    /// An island that no thread has taken yet, and one of this thread's if it can be.
    pub(super) fn next(&self) -> usize {
        let (here, mut homes) = (Some(current().id()), lock(&self.1));
        let free = (0..GROUP).filter(|&island| homes[island].is_none());
        let island =
            free.max_by_key(|&island| self.0[island] == here).expect("each claims just one");
        homes[island] = here;
        island
    }

    pub(super) fn homes(&self) -> Homes {
        *lock(&self.1)
    }
}
