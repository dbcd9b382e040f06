//! What is particular to each measure.

mod bsa;
pub mod cuts;
pub mod kappa;
mod pk;
mod sweep;

pub use self::bsa::Bsa;
pub use self::pk::{Pk, Swept};
use crate::error::Result;
use crate::inference::{Jackknife, ROUNDING, Request, Resampler, Scheme};
use crate::report::{Field, Report};
use crate::runtime::lanes::{Lanes, powers};
use crate::runtime::sums::{Formula, Items, Values};
use crate::runtime::threads::Team;
use crate::sample::{Clusters, Design, Sample};

pub struct Fit<T, R> {
    /// NaN where the measure is undefined.
    pub estimate: T,
    pub jackknife: Jackknife<T>,
    pub design: Design<T>,
    pub report: R,
}

/// The place of each position's deviation, and those deviations.
pub type Listed<'a, T> = (&'a [<T as Lanes>::Index], &'a mut [T]);

/// What the jackknife deletes, and where their deviations go.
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
        team: Team,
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
    peers: sweep::PeerTable<T>,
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
            peers: sweep::PeerTable::default(),
            trees: pk::Trees::default(),
        }
    }
}

/// A row's deviation, the size of its terms, and two more values whose squares are to be summed.
trait RowDeviation<const C: usize, const K: usize> {
    /// `weight` is `None` for a row that weighs 1.
    fn of<V: Lanes>(constants: &[V; C], weight: Option<V>, figures: [V; K]) -> [V; 4];
}

/// The sums over all rows at a position, from their count and weight before its other figures.
/// Where those two are `ONES`, it takes a third less time to know so.
struct RowSums<D, const ONES: bool, const K: usize>(D);

impl<D: RowDeviation<C, K>, const ONES: bool, const C: usize, const K: usize> Formula<C, 5, 6>
    for RowSums<D, ONES, K>
{
    #[inline(always)]
    fn terms<V: Lanes>(constants: &[V; C], [count, weight, rest @ ..]: [V; 5]) -> (V, [V; 6]) {
        let (mut figures, count) = ([rest[0]; K], if ONES { count.splat(1.0) } else { count });
        figures.copy_from_slice(&rest[..K]);
        let [deviation, size, one, other] = D::of(constants, (!ONES).then_some(weight), figures);
        let [first, second, third] = powers(deviation, count);
        (
            deviation,
            [
                first,
                second,
                third,
                count * size * size,
                count * one * one,
                count * other * other,
            ],
        )
    }
}

/// The jackknife over rows, and the sums of the two further squares. With `listed` comes a buffer.
#[inline(always)]
fn delete_rows<T: Lanes, const C: usize, const K: usize>(
    sample: &Sample<T>,
    deviation: impl RowDeviation<C, K>,
    (constants, own): ([T; C], [Values<T>; K]),
    listed: Option<(Listed<T>, &mut Vec<T>)>,
    team: Team,
) -> Result<(Jackknife<T>, [T; 2])> {
    let (zero, len) = (sample.rows.zero, sample.rows.entries.len());
    let mut figures = [Values::Same(zero); 5];
    figures[2..2 + K].copy_from_slice(&own);
    let ((places, values), by_position) = match listed {
        Some((listed, buffer)) => (listed, zero.resized(buffer, len)?),
        None => Default::default(),
    };
    let mut items = Items {
        len,
        count: sample.filled(),
        constants,
        figures,
    };
    let [sums @ .., sizes, one, other] = if sample.are_ones() {
        items.sum(RowSums::<_, true, K>(deviation), by_position, team)?
    } else {
        items.figures[0] = Values::or_one(sample.counts, zero);
        items.figures[1] = Values::or_one(sample.weights, zero);
        items.sum(RowSums::<_, false, K>(deviation), by_position, team)?
    };
    for (&place, &deviation) in places.iter().zip(&*by_position) {
        T::scatter(values.as_chunks_mut().0, place, 0, [deviation]);
    }
    Ok((
        Jackknife::from_powers(sample.n, zero, sums, sizes.sqrt() * ROUNDING),
        [one, other],
    ))
}
