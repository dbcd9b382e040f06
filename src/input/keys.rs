//! Numbers of any type as `i64` keys with the same order and ties.

/// The key of NaN, which no other float has.
pub(super) const MISSING: i64 = i64::MIN;

/// How to turn a key back into its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Float,
    Integer,
    Unsigned64,
}

impl Encoding {
    /// The float nearest to the number behind a key; NaN if that is missing.
    #[inline(always)]
    pub fn number(self, key: i64) -> f64 {
        match self {
            Self::Float if key == MISSING => f64::NAN,
            Self::Float => float_of(key),
            Self::Integer => key as f64,
            Self::Unsigned64 => unsigned_of(key) as f64,
        }
    }
}

pub fn float_of(key: i64) -> f64 {
    f64::from_bits(key.unsigned_abs()).copysign(key as f64)
}

pub fn unsigned_of(key: i64) -> u64 {
    (key ^ i64::MIN) as u64
}

pub trait Number: Copy + Default + Sync {
    const ENCODING: Encoding;
    fn key(self) -> i64;
}

impl Number for f64 {
    const ENCODING: Encoding = Encoding::Float;

    /// Sign times magnitude, which also makes −0.0 tie with 0.0.
    #[inline(always)]
    fn key(self) -> i64 {
        let bits = self.to_bits() as i64;
        let magnitude = bits & i64::MAX;
        let key = if bits < 0 { -magnitude } else { magnitude };
        if self.is_nan() { MISSING } else { key }
    }
}

impl Number for f32 {
    const ENCODING: Encoding = Encoding::Float;

    /// That of the same number as an `f64`. Some libraries set the processor to read subnormal
    /// numbers as 0, so those are widened from their bits.
    #[inline(always)]
    fn key(self) -> i64 {
        const LEAST: f64 = f32::from_bits(1) as f64;
        let magnitude = self.to_bits() as i32 & i32::MAX;
        let subnormals = if magnitude < 1 << 23 { magnitude } else { 0 };
        let wide = f64::from(self);
        // Where the two differ, one of them is 0.
        f64::from_bits(wide.to_bits() | (f64::from(subnormals) * LEAST).to_bits()).key()
    }
}

macro_rules! numbers {
    ($encoding:ident, |$value:ident| $key:expr, $($type:ty),+) => {$(
        impl Number for $type {
            const ENCODING: Encoding = Encoding::$encoding;

            #[inline(always)]
            fn key(self) -> i64 {
                let $value = self;
                $key
            }
        }
    )+};
}
numbers!(
    Integer,
    |value| i64::from(value),
    i8,
    i16,
    i32,
    u8,
    u16,
    u32
);
numbers!(Integer, |value| value, i64);
numbers!(Unsigned64, |value| value as i64 ^ i64::MIN, u64);
