//! What follows from a measure's estimate and deviations, whichever measure it is.

mod bootstrap;
mod contrast;
mod deviations;
mod random;
mod rows;

pub use self::bootstrap::{CELL_COST, Request, Resampler, Scheme, Statistic};
pub use self::contrast::{Contrast, Pairing, contrast_all};
pub use self::deviations::{Deviations, Jackknife, ROUNDING};
pub use self::random::Streams;
pub use self::rows::{Listed, RowDeviation, delete_rows};
