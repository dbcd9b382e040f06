//! Shares tasks among one call's threads, and stops them all on an error or an interrupt.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};
use crate::runtime::pool::Helpers;

/// Rows in one task of a simple pass: enough to hide the hand-over, few enough to stay in cache.
pub const BLOCK: usize = 1 << 14;

/// Below about this many rows, waking a helper takes longer than the work it would take over.
pub const PARALLEL_ROWS: usize = 1 << 15;

/// The most tasks that are made ahead of time.
const WINDOW: usize = 1024;

/// `0..len` in pieces of `size`.
pub fn blocks(len: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..len.div_ceil(size)).map(move |block| block * size..len.min((block + 1) * size))
}

#[derive(Clone, Copy)]
pub struct Threads<'a> {
    helpers: Option<&'a Helpers>,
    interrupted: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Threads<'a> {
    /// The calling thread alone, never interrupted.
    pub const ALONE: Threads<'static> = Threads {
        helpers: None,
        interrupted: &|| false,
    };

    /// Every thread calls `interrupted` between its tasks.
    pub fn new(helpers: Option<&'a Helpers>, interrupted: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            helpers,
            interrupted,
        }
    }

    /// These threads if `parallel`, else the current thread alone.
    #[must_use]
    pub fn only_if(self, parallel: bool) -> Self {
        let helpers = self.helpers.filter(|_| parallel);
        Self { helpers, ..self }
    }

    pub fn workers(self) -> usize {
        1 + self.helpers.map_or(0, |helpers| helpers.count)
    }

    pub fn check(self) -> Result<()> {
        if (self.interrupted)() {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    /// Runs every task, in any order. This thread works with `state`; each helper starts from a
    /// default state, and those are returned.
    pub fn each<T: Send, W: Default + Send>(
        self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        state: &mut W,
        work: impl Fn(&mut W, T) -> Result<()> + Sync,
    ) -> Result<Vec<W>> {
        if let Some(helpers) = self.helpers.filter(|_| tasks.len() > 1) {
            return self.distribute(helpers, tasks, state, &work);
        }
        for (index, task) in tasks.enumerate() {
            if index > 0 {
                self.check()?;
            }
            work(state, task)?;
        }
        Ok(Vec::new())
    }

    /// Maps every task and merges the answers in task order, so that rounding never depends on
    /// the threads. Merging with `start` must change nothing.
    pub fn reduce<T: Send, R: Send>(
        self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        start: R,
        map: impl Fn(T) -> Result<R> + Sync,
        merge: impl Fn(R, R) -> R,
    ) -> Result<R> {
        if tasks.len() <= 1 {
            return match { tasks }.next() {
                Some(only) => map(only),
                None => Ok(start),
            };
        }
        let mut answers = Vec::new();
        crate::runtime::memory::refill(&mut answers, (0..tasks.len()).map(|_| None))?;
        self.each(tasks.zip(&mut answers), &mut (), |(), (task, answer)| {
            *answer = Some(map(task)?);
            Ok(())
        })?;
        Ok(answers.into_iter().flatten().fold(start, merge))
    }

    #[inline(never)]
    fn distribute<T: Send, W: Default + Send>(
        self,
        helpers: &Helpers,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        state: &mut W,
        work: &(dyn Fn(&mut W, T) -> Result<()> + Sync),
    ) -> Result<Vec<W>> {
        let wanted = helpers.count.min(tasks.len() - 1);
        // This thread works from the front and the helpers from the back, so that in pass after pass
        // each meets the rows that its own cache holds.
        let queue = Mutex::new((VecDeque::with_capacity(tasks.len().min(WINDOW)), tasks));
        let next = |is_helper: bool| {
            let (window, rest) = &mut *locked(&queue);
            if window.is_empty() {
                window.extend(rest.take(WINDOW));
            }
            if is_helper {
                window.pop_back()
            } else {
                window.pop_front()
            }
        };
        let (failed, failure) = (AtomicBool::new(false), Mutex::new(None));
        let drain = |state: &mut W, is_helper| {
            while !failed.load(Relaxed) {
                let Some(task) = next(is_helper) else {
                    break;
                };
                if let Err(error) = work(state, task).and_then(|()| self.check()) {
                    locked(&failure).get_or_insert(error);
                    failed.store(true, Relaxed);
                }
            }
        };
        let states = Mutex::new(Vec::with_capacity(wanted));
        let help = || {
            let mut state = W::default();
            drain(&mut state, true);
            locked(&states).push(state);
        };
        helpers.run(wanted, &help, &mut || drain(state, false));
        let failure = locked(&failure).take();
        failure.map_or_else(|| Ok(std::mem::take(&mut *locked(&states))), Err)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the first `len` elements off a slice, for one task to own.
#[allow(clippy::mut_mut, reason = "it shortens the caller's slice")]
pub fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len)
        .expect("the tasks share out no more than there is")
}
