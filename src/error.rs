//! Why a call can fail. A dataset on which a measure is undefined is a status, not an error.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The Python layer finds the value, and says what is wrong with it.
    #[error("a value is missing or out of range")]
    BadValue,
    #[error("{what} is {value}, above the limit of {limit}; {remedy}")]
    TooLarge {
        what: &'static str,
        value: u128,
        limit: u64,
        remedy: &'static str,
    },
    #[error(
        "average needs each stratum to lie inside one cluster; pass the strata as cluster, or average='pairs'"
    )]
    StrataCrossClusters,
    #[error("not enough memory for this call; pass fewer rows, datasets or resamples at a time")]
    OutOfMemory,
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Refuses a total above its limit.
    pub fn check(what: &'static str, value: u128, limit: u64, remedy: &'static str) -> Result<()> {
        if value > u128::from(limit) {
            return Err(Self::TooLarge {
                what,
                value,
                limit,
                remedy,
            });
        }
        Ok(())
    }
}
