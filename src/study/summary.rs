//! What every measure reports of a dataset.

use crate::inference::Jackknife;
use crate::report::{Kind, Value, report};
use crate::sample::Design;

/// Below so many degrees of freedom, a result says why.
const FEW_DF: f64 = 5.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok,
    Degenerate,
    NoSe,
    Undefined,
}

impl Value for Status {
    const KIND: Kind = Kind::Count;

    fn word(self) -> u64 {
        self as u64
    }
}

report! {
    Summary {
        estimate: f64,
        se: f64,
        jackknife_estimate: f64,
        df: f64,
        n: i64,
        n_omitted: i64,
        status: Status,
        acceleration: f64 as "_acceleration",
        units: i64 as "_units",
        comparisons: i64 as "_comparisons",
        unit_share: f64 as "_unit_share",
        row_share: f64 as "_row_share",
        cluster_share: f64 as "_cluster_share",
        confined_share: f64 as "_confined_share",
        /// A level's key, until the call's levels are known; then 1 more than its place among those.
        scarce_level: i64 as "_scarce_level",
        /// Its units; negative while no level is meant.
        scarce_units: i64 as "_scarce_units",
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
        Self::with_levels(estimate, jackknife, design, rows, omitted, |_| 0)
    }

    #[inline(always)]
    pub fn with_levels(
        estimate: f64,
        jackknife: &Jackknife,
        design: &Design,
        rows: usize,
        omitted: usize,
        level_key: impl Fn(usize) -> i64,
    ) -> Self {
        let (scarce_level, scarce_units) = match design.scarce {
            _ if design.df >= FEW_DF || estimate.is_nan() => (0, 0),
            (Some(level), units) => (level_key(level), units as i64),
            (None, units) => (0, -(units as i64)),
        };
        let status = match jackknife.se {
            _ if estimate.is_nan() => Status::Undefined,
            se if se.is_nan() => Status::NoSe,
            0.0 => Status::Degenerate,
            _ => Status::Ok,
        };
        let if_defined = |value| if estimate.is_nan() { f64::NAN } else { value };
        Self {
            estimate,
            se: if_defined(jackknife.se),
            jackknife_estimate: jackknife.debiased(estimate),
            df: if_defined(design.df),
            n: rows as i64,
            n_omitted: omitted as i64,
            status,
            acceleration: if_defined(jackknife.acceleration),
            units: jackknife.units as i64,
            comparisons: design.comparisons as i64,
            unit_share: design.unit_share,
            row_share: design.row_share,
            cluster_share: design.cluster_share,
            confined_share: design.confined_share,
            scarce_level,
            scarce_units,
        }
    }
}
