//! Two raters' counts of findings: Poisson in number, and beta-binomial in agreement.

use ndarray::{ArrayViewMut2, Axis};
use rand::{Rng, RngExt};
use rand_distr::{Beta, Binomial, Poisson};
use rand_pcg::Pcg64Dxsm;

use super::{CHUNK, stream};
use crate::error::{Error, Result};
use crate::runtime::threads::Threads;

/// Up to so many findings, drawing each is quicker than setting up two binomials.
const FEW_FINDINGS: u64 = 32;

pub struct FindingsModel {
    pub key: u64,
    /// The mean number in a unit.
    pub findings: f64,
    /// The chance that both raters report a finding.
    pub agreement: f64,
    pub icc: f64,
}

impl FindingsModel {
    /// Fills a column for each unit: the findings of only the first rater, only the second, and both.
    pub fn draw(&self, mut counts: ArrayViewMut2<i64>, threads: Threads) -> Result<()> {
        let number = Poisson::new(self.findings).map_err(|_| Error::BadValue)?;
        let size = 1.0 / self.icc - 1.0;
        let beta = Beta::new(size * self.agreement, size * (1.0 - self.agreement))
            .ok()
            .filter(|_| size < 1.0 / f64::EPSILON);
        let chunks = counts.axis_chunks_iter_mut(Axis(1), CHUNK).enumerate();
        threads.each(chunks, &mut (), |(), (index, mut chunk)| {
            let mut rng: Pcg64Dxsm = stream(self.key, 0, index);
            for mut unit in chunk.columns_mut() {
                let findings = rng.sample(number) as u64;
                let chance = match beta {
                    _ if findings == 0 => 0.0,
                    Some(beta) => rng.sample(beta),
                    None if self.icc == 1.0 => f64::from(rng.random_bool(self.agreement)),
                    None => self.agreement,
                };
                let (first, both) = split(findings, chance, &mut rng)?;
                [unit[0], unit[1], unit[2]] =
                    [first, findings - first - both, both].map(|count| count as i64);
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// How many `findings` only the first rater reports, and how many both do.
fn split(findings: u64, chance: f64, rng: &mut impl Rng) -> Result<(u64, u64)> {
    if findings <= FEW_FINDINGS {
        return Ok((0..findings).fold((0, 0), |(first, both), _| {
            let value: f64 = rng.random();
            (
                first + u64::from(2.0 * value >= 1.0 + chance),
                both + u64::from(value < chance),
            )
        }));
    }
    let binomial = |trials, chance| Binomial::new(trials, chance).map_err(|_| Error::BadValue);
    let both = rng.sample(binomial(findings, chance)?);
    Ok((rng.sample(binomial(findings - both, 0.5)?), both))
}
