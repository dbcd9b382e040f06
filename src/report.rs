//! Named numbers on their way to the caller.

use crate::runtime::lanes::Lanes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Real,
    Count,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
}

/// A number that travels as one 64-bit word for each dataset.
pub trait Value: Copy {
    const KIND: Kind;
    fn words(&self) -> &[u64];
}

impl<T: Lanes> Value for T {
    const KIND: Kind = Kind::Real;

    #[inline(always)]
    fn words(&self) -> &[u64] {
        bytemuck::cast_slice(self.lanes())
    }
}

/// An `i64` for each lane, held in the bits of its float.
#[derive(Clone, Copy)]
pub struct Count<T = f64>(pub T);

impl<T: Lanes> Count<T> {
    #[inline(always)]
    pub fn of(whole: T) -> Self {
        Self(whole.integer_bits())
    }

    #[inline(always)]
    pub fn exact(zero: T, value: impl Fn(usize) -> i64) -> Self {
        Self(zero.by_lane(|lane| f64::from_bits(value(lane) as u64)))
    }
}

impl<T: Lanes> Value for Count<T> {
    const KIND: Kind = Kind::Count;

    #[inline(always)]
    fn words(&self) -> &[u64] {
        self.0.words()
    }
}

impl Value for i64 {
    const KIND: Kind = Kind::Count;

    #[inline(always)]
    fn words(&self) -> &[u64] {
        std::slice::from_ref(bytemuck::cast_ref(self))
    }
}

pub trait Report {
    const FIELDS: &'static [Field];

    /// Passes on the values in the order of [`Self::FIELDS`].
    fn write(&self, put: impl FnMut(&[u64]));
}

/// Declares a struct as a [`Report`]. Python knows a field by its name, or by the one after `as`.
macro_rules! report {
    ($(#[$about:meta])* $report:ident $(<$($generic:ident: $bound:path),+>)? {
        $($(#[$doc:meta])* $field:ident: $type:ty $(as $name:literal)?),* $(,)?
    }) => {
        $(#[$about])*
        #[derive(Clone, Copy)]
        pub struct $report $(<$($generic = f64),+>)? {
            $($(#[$doc])* pub $field: $type),*
        }

        impl $(<$($generic: $bound),+>)? $crate::report::Report for $report $(<$($generic),+>)? {
            const FIELDS: &'static [$crate::report::Field] = &[$($crate::report::Field {
                name: [$($name,)? stringify!($field)][0],
                kind: <$type as $crate::report::Value>::KIND,
            }),*];

            #[inline(always)]
            fn write(&self, mut put: impl FnMut(&[u64])) {
                $(put($crate::report::Value::words(&self.$field));)*
            }
        }
    };
}
pub(crate) use report;
