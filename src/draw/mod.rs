//! Random datasets whose true measure is known. Changing anything here changes users' seeded draws.

mod findings;
mod ordinal;

use rand::SeedableRng;

pub use self::findings::FindingsModel;
pub use self::ordinal::OrdinalModel;

/// The values of one task. The batch is cut up end to end, whatever its datasets and threads.
const CHUNK: usize = 2048;

/// The stream at an `index` of one of a call's series of streams.
fn stream<R: SeedableRng>(key: u64, series: usize, index: usize) -> R {
    // The complement keeps them apart from the streams of a bootstrap that has the same seed.
    R::seed_from_u64(!key ^ ((series as u64) << 32 | index as u64))
}
