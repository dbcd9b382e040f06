//! Whole calls: from a batch of columns, tables or findings to its output.

mod by_unit;
mod data;
mod driver;
mod findings;
mod levels;
mod ordinal;
mod output;
mod summary;

pub use self::by_unit::ByUnit;
pub use self::data::{Columns, Data};
pub use self::driver::{Resampling, Study};
pub use self::findings::{FindingStudy, MAX_FINDINGS};
pub use self::ordinal::OrdinalStudy;
pub use self::output::{Layout, Output};
pub use self::summary::{Status, Summary};
