//! The random streams of the bootstrap. Changing anything here changes users' seeded results.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rand_pcg::Pcg64Dxsm;

/// The streams of one dataset.
#[derive(Clone, Copy)]
pub struct Streams {
    pub key: u64,
    pub dataset: usize,
}

impl Streams {
    /// Each resample has a stream to itself, whichever thread draws it.
    pub fn of(self, resample: usize) -> Stream {
        let place = (self.dataset as u64) << 32 | resample as u64;
        Stream(Pcg64Dxsm::seed_from_u64(self.key ^ place))
    }
}

pub struct Stream(Pcg64Dxsm);

impl Stream {
    /// Draws `units` times with replacement from `0..units`, exactly uniformly.
    ///
    /// This is Lemire's multiply-and-reject method, on both halves of each random word.
    #[inline(always)]
    pub fn draw_units(&mut self, units: u32, mut take: impl FnMut(usize)) {
        let threshold = units.wrapping_neg() % units.max(1);
        let mut left = units;
        while left > 0 {
            let word = self.0.next_u64();
            for half in [word as u32, (word >> 32) as u32] {
                let scaled = u64::from(half) * u64::from(units);
                if scaled as u32 >= threshold && left > 0 {
                    take((scaled >> 32) as usize);
                    left -= 1;
                }
            }
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.0);
    }

    /// How many of `draws` hit a `part` of a `whole`.
    pub fn binomial(&mut self, draws: u64, part: u64, whole: u64) -> u64 {
        let chance = part as f64 / whole as f64;
        Binomial::new(draws, chance).map_or(0, |binomial| binomial.sample(&mut self.0))
    }
}
