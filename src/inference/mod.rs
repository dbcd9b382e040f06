//! What follows from a measure's estimate and influences, whichever measure it is.

mod bootstrap;
mod contrast;
mod jackknife;
mod random;
mod rows;

pub use self::bootstrap::{CELL_COST, Request, Resampler, Scheme, Statistic};
pub use self::contrast::{Contrast, Pairing, contrast_all};
pub use self::jackknife::{Influences, Jackknife, ROUNDING};
pub use self::random::Streams;
pub use self::rows::{Listed, RowInfluence, delete_rows};
