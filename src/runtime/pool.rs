//! The process's private pool of helper threads.
//!
//! The calling thread always works too, so a call on `w` threads borrows `w − 1` helpers.

use std::hint::black_box;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// More threads than this cannot help, and a typo must not start thousands.
const MOST_THREADS_PER_CORE: usize = 4;

/// Helpers are usually one short task from done, which is less than it takes to sleep and wake.
const PATIENCE: Duration = Duration::from_micros(200);

/// The address space that must be free to start threads: more than the allocator ever keeps at
/// hand, and twice each stack.
const HEADROOM: usize = 80 << 20;
const THREAD_ROOM: usize = 4 << 20;

struct Process {
    id: u32,
    cores: usize,
    pool: Option<Arc<Pool>>,
}

static PROCESS: Mutex<Option<Process>> = Mutex::new(None);

struct Pool {
    threads: ThreadPool,
    idle: AtomicUsize,
}

/// The helpers that one call may use.
pub struct Helpers {
    pool: Arc<Pool>,
    pub(crate) count: usize,
}

impl Helpers {
    /// Helpers for a call on `workers` threads; `None` if it needs none, or none can be started.
    ///
    /// This takes a lock and reads the environment. Call it while holding the GIL, so that no
    /// other Python thread forks or sets a variable meanwhile.
    pub fn acquire(workers: Option<usize>) -> Option<Self> {
        let mut guard = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
        let id = std::process::id();
        // A forked child has the pool but not its threads, and dropping it could hang.
        std::mem::forget(guard.take_if(|process| process.id != id));
        let process = guard.get_or_insert_with(|| Process {
            id,
            cores: std::thread::available_parallelism().map_or(1, NonZero::get),
            pool: None,
        });
        let workers = match workers {
            Some(asked) => asked.min(MOST_THREADS_PER_CORE * process.cores),
            None => process.cores.min(environment_cap().unwrap_or(usize::MAX)),
        };
        let count = workers.checked_sub(1).filter(|&count| count > 0)?;
        let started = process.pool.as_ref();
        if started.is_none_or(|pool| pool.threads.current_num_threads() < count) {
            // A thread that gets its stack, but not its first allocation, aborts the process.
            black_box(&mut Vec::<u8>::new())
                .try_reserve(HEADROOM + count * THREAD_ROOM)
                .ok()?;
            let threads = ThreadPoolBuilder::new()
                .num_threads(count)
                .thread_name(|index| format!("agreement-{index}"))
                .build()
                .ok()?;
            let idle = AtomicUsize::new(count);
            process.pool = Some(Arc::new(Pool { threads, idle }));
        }
        let pool = process.pool.clone()?;
        Some(Self { pool, count })
    }

    /// Runs `job` on this thread and on up to `wanted` helpers at once.
    ///
    /// Only idle helpers are taken, so a short call never waits behind another thread's long one.
    pub(crate) fn run(&self, wanted: usize, job: &(dyn Fn() + Sync), own_job: &mut dyn FnMut()) {
        let idle = &self.pool.idle;
        let taken = idle
            .fetch_update(Relaxed, Relaxed, |idle| Some(idle.saturating_sub(wanted)))
            .map_or(0, |idle| idle.min(wanted));
        let working = AtomicUsize::new(taken);
        self.pool.threads.in_place_scope(|scope| {
            for _ in 0..taken {
                scope.spawn(|_| {
                    job();
                    idle.fetch_add(1, Relaxed);
                    working.fetch_sub(1, Relaxed);
                });
            }
            own_job();
            let since = Instant::now();
            while working.load(Relaxed) > 0 && since.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        });
    }
}

fn environment_cap() -> Option<usize> {
    ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"]
        .into_iter()
        .find_map(|name| {
            // OpenMP allows a list, one number for each depth of nesting.
            let value = std::env::var(name).ok()?;
            let threads: NonZero<usize> = value.split(',').next()?.trim().parse().ok()?;
            Some(threads.get())
        })
}
