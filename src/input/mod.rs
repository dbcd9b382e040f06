//! The caller's arrays as integer keys.

mod column;
mod complete;
mod keys;
mod source;
mod text;
mod weights;

pub use self::column::{Column, ColumnView, MAX_ROWS, PIECE, Selection, ViewId};
pub use self::complete::CompleteRows;
pub use self::keys::{Encoding, Number, float_of, unsigned_of};
pub use self::source::Broadcast;
pub use self::text::TextCoder;
pub use self::weights::{Weights, check_weights, scale_of};
