//! Shares the datasets of a call among its threads.

use super::levels::LevelsMet;
use super::output::Sink;
use super::{ByUnit, Layout, Output, Sizes};
use crate::error::Result;
use crate::inference::{Request, Streams};
use crate::runtime::memory::extend;
use crate::runtime::simd::WIDTH;
use crate::runtime::threads::{BLOCK, Threads};

/// A dataset that costs more rows than this takes all threads for itself. That bounds both the
/// memory in use and the time that an interrupt goes unseen.
const HEAVY: usize = 1 << 22;

#[derive(Clone, Copy, Default)]
pub struct Resampling {
    pub resamples: usize,
    pub key: u64,
}

impl Resampling {
    /// `None` unless resamples were asked for.
    pub(super) fn request<'a>(
        self,
        sink: &'a mut Sink,
        dataset: usize,
        indicator: usize,
        threads: Threads<'a>,
    ) -> Option<Request<'a>> {
        (self.resamples > 0).then(|| Request {
            streams: Streams {
                key: self.key,
                dataset,
            },
            values: sink.part.resamples(dataset, indicator),
            threads,
        })
    }
}

/// What one thread keeps from task to task.
#[derive(Default)]
struct Worker<S> {
    scratch: S,
    levels: LevelsMet,
    batched: usize,
    /// With the first dataset of each.
    by_unit: Vec<(usize, ByUnit)>,
}

pub trait Study: Sync {
    /// One thread's buffers, reused from dataset to dataset.
    type Scratch: Default + Send;

    fn layout(&self) -> Layout;

    /// The work on one dataset, in rows.
    fn cost(&self) -> Sizes;

    /// Analyses the datasets of the sink, in order.
    fn analyse(&self, scratch: &mut Self::Scratch, sink: &mut Sink, threads: Threads)
    -> Result<()>;

    /// Applies what is only known once all datasets are done.
    fn finish(&self, _output: &mut Output) -> Result<()> {
        Ok(())
    }

    /// Analyses every dataset: side by side if they are many and light, else one after another
    /// with the threads inside.
    fn run(&self, threads: Threads) -> Result<Output> {
        let (
            layout,
            Sizes {
                mean: cost,
                largest,
            },
        ) = (self.layout(), self.cost());
        let mut output = Output::new(layout)?;
        let many = layout.datasets >= 4 * threads.workers() || cost < 8 * BLOCK;
        let side_by_side = layout.datasets > 1 && many && largest <= HEAVY;
        let (across, inside) = (
            threads.only_if(side_by_side),
            threads.only_if(!side_by_side),
        );
        // Whole vectors of datasets, if they are short.
        let per_task = match BLOCK / (cost + 16) / WIDTH {
            0 if largest <= BLOCK && layout.datasets >= 16 * WIDTH => WIDTH,
            0 => 1,
            // Each task sets up its vectors anew, so they are longer while there are plenty.
            vectors => (layout.datasets / (16 * WIDTH)).clamp(vectors, 4 * vectors) * WIDTH,
        };
        let mut all = Worker::<Self::Scratch>::default();
        let others = across.each(output.parts(per_task), &mut all, |worker, part| {
            let mut sink = Sink {
                part,
                by_unit: ByUnit::default(),
                levels: &mut worker.levels,
                batched: &mut worker.batched,
            };
            self.analyse(&mut worker.scratch, &mut sink, inside)?;
            let listed = (!sink.by_unit.sizes.is_empty())
                .then(|| (sink.part.datasets().start, sink.by_unit));
            extend(&mut worker.by_unit, listed.into_iter())
        })?;
        drop(all.scratch);
        for other in others {
            all.levels.merge(other.levels)?;
            all.batched += other.batched;
            extend(&mut all.by_unit, other.by_unit.into_iter())?;
        }
        all.by_unit.sort_unstable_by_key(|&(first, _)| first);
        output.by_unit = ByUnit::joined(all.by_unit.into_iter().map(|(_, part)| part).collect())?;
        (output.levels, output.batched) = (all.levels.keys()?, all.batched);
        self.finish(&mut output)?;
        output.place_scarce_levels();
        Ok(output)
    }
}
