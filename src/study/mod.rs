//! Whole calls: from a batch of columns, tables or findings to its output.

mod batched;
mod by_unit;
mod cuts;
mod data;
mod driver;
mod findings;
mod finished;
mod levels;
mod ordinal;
mod output;
mod raters;
mod split;
mod summary;
mod tallies;

pub use self::by_unit::ByUnit;
pub use self::cuts::{CutPoints, cut_points};
pub use self::data::{Columns, Data};
pub use self::driver::{Resampling, Study};
pub use self::findings::FindingStudy;
pub use self::finished::{Finished, contrasts};
pub use self::ordinal::OrdinalStudy;
pub use self::output::{Layout, Output};
pub use self::split::{Sizes, Split};
pub use self::summary::{Status, Summary};
pub use self::tallies::{MAX_FINDINGS, Tallies};
