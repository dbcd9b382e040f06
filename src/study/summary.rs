//! What every measure reports of a dataset.

use crate::inference::Jackknife;
use crate::report::{Count, report};
use crate::runtime::lanes::{Lanes, inlined};
use crate::sample::Design;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok,
    Degenerate,
    NoSe,
    Undefined,
}

report! {
    Summary<T: Lanes> {
        estimate: T,
        se: T,
        jackknife_estimate: T,
        df: T,
        n: Count<T>,
        n_omitted: Count<T>,
        status: Count<T>,
        acceleration: T as "_acceleration",
        units: Count<T> as "_units",
        comparisons: Count<T> as "_comparisons",
        row_fraction: T as "_row_share",
        cluster_fraction: T as "_cluster_share",
        confined_proportion: T as "_confined_share",
        /// A level's key, until the call's levels are known; then 1 more than its place among those.
        scarce_level: Count<T> as "_scarce_level",
        /// Its units; negative while no level is meant.
        scarce_units: Count<T> as "_scarce_units",
    }
}

impl Summary {
    #[inline(always)]
    pub fn new(
        estimate: f64,
        jackknife: &Jackknife,
        design: &Design,
        rows: usize,
        omitted: usize,
    ) -> Self {
        let [rows, omitted] = [rows, omitted].map(|count| Count::exact(0.0, |_| count as i64));
        Self::with_levels(estimate, jackknife, design, [rows, omitted], &[])
    }
}

impl<T: Lanes> Summary<T> {
    #[inline(always)]
    pub fn with_levels(
        estimate: T,
        jackknife: &Jackknife<T>,
        design: &Design<T>,
        [n, n_omitted]: [Count<T>; 2],
        level_keys: &[i64],
    ) -> Self {
        let (zero, se, is_defined) = (estimate.splat(0.0), jackknife.se, estimate.equals(estimate));
        let code = inlined!(|status: Status| zero.splat(f64::from(status as u8)));
        let status = T::select(se.equals(zero), code(Status::Degenerate), code(Status::Ok));
        let status = T::select(se.equals(se), status, code(Status::NoSe));
        let units = design.scarce_units.only_if(is_defined);
        let mut scarce = [Count(zero); 2];
        if T::any(units.is_above(0.0)) {
            let is_level = units.is_above(0.0) & design.scarce_level.is_above(-1.0);
            let key = inlined!(|lane: usize| level_keys
                .get(design.scarce_level.lanes()[lane] as usize)
                .map_or(0, |&key| key));
            scarce = [
                Count(Count::exact(zero, key).0.only_if(is_level)),
                Count::of(T::select(is_level, units, -units)),
            ];
        }
        Self {
            estimate,
            se: se.defined_if(is_defined),
            jackknife_estimate: jackknife.debiased(estimate),
            df: design.df.defined_if(is_defined),
            n,
            n_omitted,
            status: Count::of(T::select(is_defined, status, code(Status::Undefined))),
            acceleration: jackknife.acceleration.defined_if(is_defined),
            units: Count::of(jackknife.units),
            comparisons: Count::of(design.comparisons),
            row_fraction: design.row_fraction,
            cluster_fraction: design.cluster_fraction,
            confined_proportion: design.confined_proportion,
            scarce_level: scarce[0],
            scarce_units: scarce[1],
        }
    }
}
