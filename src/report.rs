//! Named numbers on their way to the caller.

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

/// A number that travels as one 64-bit word.
pub trait Value: Copy {
    const KIND: Kind;
    fn word(self) -> u64;
}

impl Value for f64 {
    const KIND: Kind = Kind::Real;

    fn word(self) -> u64 {
        self.to_bits()
    }
}

impl Value for i64 {
    const KIND: Kind = Kind::Count;

    fn word(self) -> u64 {
        self as u64
    }
}

pub trait Report {
    const FIELDS: &'static [Field];

    /// Passes on the values in the order of [`Self::FIELDS`].
    fn write(&self, put: impl FnMut(u64));
}

/// Declares a struct as a [`Report`]. Python knows a field by its name, or by the one after `as`.
macro_rules! report {
    ($(#[$about:meta])* $report:ident {
        $($(#[$doc:meta])* $field:ident: $type:ty $(as $name:literal)?),* $(,)?
    }) => {
        $(#[$about])*
        #[derive(Clone, Copy)]
        pub struct $report {
            $($(#[$doc])* pub $field: $type),*
        }

        impl $crate::report::Report for $report {
            const FIELDS: &'static [$crate::report::Field] = &[$($crate::report::Field {
                name: [$($name,)? stringify!($field)][0],
                kind: <$type as $crate::report::Value>::KIND,
            }),*];

            #[allow(unused_mut, unused_variables, reason = "a report may have no fields")]
            #[inline(always)]
            fn write(&self, mut put: impl FnMut(u64)) {
                $(put($crate::report::Value::word(self.$field));)*
            }
        }
    };
}
pub(crate) use report;
