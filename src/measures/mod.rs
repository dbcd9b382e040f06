//! What is particular to each measure.

mod bsa;
pub mod cuts;
pub mod kappa;
mod pk;

pub use self::bsa::Bsa;
pub use self::pk::{Pk, Swept};
use crate::error::Result;
use crate::inference::{Jackknife, Listed, Request, Resampler, Scheme};
use crate::report::{Field, Report};
use crate::runtime::lanes::Lanes;
use crate::runtime::threads::Threads;
use crate::sample::{Clusters, Design, Sample};
use crate::sweep::PeerTable;

pub struct Fit<T, R> {
    /// NaN where the measure is undefined.
    pub estimate: T,
    pub jackknife: Jackknife<T>,
    pub design: Design<T>,
    pub report: R,
}

/// What the jackknife deletes, and where their influences go.
pub enum Units<'a, T: Lanes> {
    /// `None` if only their sums are wanted.
    Rows(Option<Listed<'a, T>>),
    Clusters(&'a Clusters<'a, T>, &'a mut [T]),
}

/// A measure of agreement between an indicator and an ordinal outcome.
pub trait Measure: Sync {
    /// Whether the levels are part of the definition. If so, a dataset must hold them all, and
    /// rows are resampled within them.
    const FIXED_LEVELS: bool;
    /// Whether it takes clusters as [`Runs`](crate::sample::Runs).
    const TAKES_RUNS: bool = false;
    /// What only this measure reports.
    type Report<T: Lanes>: Report;

    /// The fields of that report, for samples that are [simple](Sample::is_simple) or not.
    fn fields(is_simple: bool) -> &'static [Field];

    fn fit<T: Swept>(
        sample: &Sample<T>,
        units: Units<T>,
        scratch: &mut Scratch<T>,
        threads: Threads,
    ) -> Result<Fit<T, Self::Report<T>>>;

    /// Fills the request with the measure on resamples of the sample last fitted.
    fn resample(
        sample: &Sample,
        scheme: Scheme,
        scratch: &Scratch<f64>,
        resampler: &mut Resampler,
        request: Request,
    ) -> Result<()>;
}

/// Buffers that are reused from sample to sample.
pub struct Scratch<T> {
    /// By position.
    scores: Vec<T>,
    partners: Vec<T>,
    listed: Vec<T>,
    /// By level.
    level_weights: Vec<T>,
    levels: [Vec<T>; 2],
    /// By cluster.
    clusters: Vec<T>,
    /// By stratum.
    factors: Vec<T>,
    worker: Worker<T>,
}

/// One thread's.
pub struct Worker<T> {
    /// By position in a span.
    scores: [Vec<T>; 2],
    segments: Vec<u32>,
    peers: PeerTable<T>,
    trees: pk::Trees,
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            scores: Vec::new(),
            partners: Vec::new(),
            listed: Vec::new(),
            level_weights: Vec::new(),
            levels: Default::default(),
            clusters: Vec::new(),
            factors: Vec::new(),
            worker: Worker::default(),
        }
    }
}

impl<T> Default for Worker<T> {
    fn default() -> Self {
        Self {
            scores: Default::default(),
            segments: Vec::new(),
            peers: PeerTable::default(),
            trees: pk::Trees::default(),
        }
    }
}
