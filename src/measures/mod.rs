//! What is particular to each measure.

mod abreast;
mod bsa;
pub mod cuts;
pub mod kappa;
mod pk;
mod sweep;

pub use self::bsa::{Bsa, WeightedBsa};
pub use self::pk::{Pk, WeightedPk};
use fearless_simd::Simd;

use crate::error::Result;
use crate::inference::{Jackknife, Statistic};
use crate::report::Report;
use crate::runtime::threads::Team;
use crate::sample::{Abreast, Clusters, Design, Sample};

pub struct Fit<R> {
    /// NaN where the measure is undefined.
    pub estimate: f64,
    /// With rows as the units.
    pub jackknife: Jackknife,
    pub report: R,
}

/// A measure of agreement between an indicator and an ordinal outcome.
/// A value of the type is scratch space, which remembers the sample last fitted.
pub trait Measure: Statistic + Default + Send + Sync {
    /// What only this measure reports.
    type Report: Report;

    fn fit(&mut self, sample: &Sample, team: Team) -> Result<Fit<Self::Report>>;

    /// Gives `take` each lane's fit of eight datasets, if the measure has a quicker way to them than
    /// one by one, and tells whether it has. Every bit must be that of [`Self::fit`].
    #[inline(always)]
    fn fit_abreast<S: Simd>(
        &mut self,
        _: S,
        _: &Abreast,
        _take: impl FnMut(usize, &Sample, Fit<Self::Report>, Design),
    ) -> Result<bool> {
        Ok(false)
    }

    /// Writes the deviation of a row at each position to that position's place.
    fn delete_rows(&self, sample: &Sample, places: &[u32], deviations: &mut [f64]);

    /// Finds each cluster's deviation, and returns their noise.
    fn delete_clusters(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64>;

    /// Without clusters, rows are the units.
    fn design(&self, sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design>;
}
