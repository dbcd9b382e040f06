//! What every measure reports of a dataset.

use crate::inference::Jackknife;
use crate::report::{Kind, Value, report};
use crate::sample::Design;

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
        }
    }
}
