//! Rows in indicator order, as a sweep sees them.

use std::ops::Range;

use crate::order::{TIE_STRIDE, TIED, any_tied};
use crate::runtime::lanes::{Indices, Lanes, added, inlined, mapped};

/// Options are data: a missing or padding row has no mass, and a stratum or cluster is a segment.
#[derive(Clone, Copy)]
pub struct Rows<'a, T: Lanes = f64> {
    pub zero: T,
    /// Tagged with the outcome level.
    pub entries: &'a [T::Index],
    /// The weight of all rows at each position, unless it is 1.
    pub masses: Option<&'a [T]>,
    /// Each position's segment, whose positions are consecutive. Only pairs inside one count.
    pub segments: Option<&'a [T::Index]>,
    pub levels: usize,
}

impl<T: Lanes> Rows<'_, T> {
    #[inline(always)]
    pub fn or_one(&self, values: Option<&[T]>, at: usize) -> T {
        match values {
            Some(values) => values[at],
            None => self.zero.splat(1.0),
        }
    }

    #[inline(always)]
    pub fn mass(&self, at: usize) -> T {
        self.or_one(self.masses, at)
    }

    #[inline(always)]
    pub fn level(&self, at: usize) -> T {
        self.zero.of(self.entries[at])
    }

    /// Whether a position has the value of the one before. None past the end has.
    #[inline(always)]
    pub fn is_tied(&self, at: usize) -> T::Mask {
        match self.entries.get(at) {
            Some(&entry) => self.zero.flag_of(entry),
            None => self.zero.mask(false),
        }
    }

    /// Whether a segment ends between a position and the one before.
    #[inline(always)]
    pub fn is_edge(&self, at: usize) -> T::Mask {
        match self.segments {
            Some(ids) if at > 0 && at < ids.len() => self.zero.differ(ids[at], ids[at - 1]),
            _ => self.zero.mask(false),
        }
    }

    #[inline(always)]
    pub fn has_ties(&self) -> bool {
        any_tied(bytemuck::cast_slice(self.entries))
    }

    /// Runs of whole groups of ties, outside which no row ties. Eight datasets are one run, and so
    /// are the `cells` of a table.
    #[inline(always)]
    pub fn tied_runs(&self, cells: bool) -> impl Iterator<Item = Range<usize>> {
        let mut done = 0;
        std::iter::from_fn(inlined!(move || {
            let run = self.next_tied_run(done, cells)?;
            done = run.end;
            Some(run)
        }))
    }

    #[inline(always)]
    fn next_tied_run(&self, start: usize, cells: bool) -> Option<Range<usize>> {
        let (entries, len): (&[u32], _) = (bytemuck::cast_slice(self.entries), self.entries.len());
        if start == len || (start == 0 && !cells && !self.has_ties()) {
            return None;
        }
        if T::COUNT > 1 || cells {
            return Some(0..len);
        }
        let may_tie = |&at: &usize| {
            let stride = entries[at..].first_chunk::<TIE_STRIDE>();
            stride.is_none_or(|stride| any_tied(stride))
        };
        let first = (start..len).step_by(TIE_STRIDE).find(may_tie)?;
        let end = (first..len).step_by(TIE_STRIDE).find(|at| !may_tie(at));
        Some(first.saturating_sub(1)..end.unwrap_or(len))
    }

    #[inline(always)]
    #[must_use]
    pub fn span(&self, span: Range<usize>) -> Self {
        Self {
            entries: &self.entries[span.clone()],
            masses: self.masses.map(|masses| &masses[span.clone()]),
            segments: self.segments.map(|segments| &segments[span]),
            ..*self
        }
    }

    /// Spans of about `len` positions that split no segment, or without any no group of ties.
    /// Eight datasets are too short to be split.
    pub fn spans(&self, len: usize) -> Spans<'_, T> {
        let total = self.entries.len();
        let len = if T::COUNT > 1 { total.max(1) } else { len };
        Spans {
            rows: self,
            len,
            start: 0,
            left: total.div_ceil(len).max(1),
        }
    }

    /// Adds up some terms over each segment, into a table that starts with the segment `first`.
    #[inline(always)]
    pub fn segment_sums<const N: usize>(
        &self,
        table: &mut [[T; N]],
        first: usize,
        terms: impl Fn(usize) -> [T; N],
    ) {
        let (ids, mut sums) = (self.segments.unwrap_or_default(), [self.zero; N]);
        for (at, &id) in ids.iter().enumerate() {
            sums = added(sums, terms(at));
            if ids.get(at + 1) != Some(&id) {
                let is_last = self.is_edge(at + 1);
                T::scatter(table, id, first, sums);
                sums = mapped(sums, inlined!(|sum: T| sum.only_if(!is_last)));
            }
        }
    }
}

/// A span is empty where a long segment or group of ties has taken its positions.
pub struct Spans<'a, T: Lanes> {
    rows: &'a Rows<'a, T>,
    len: usize,
    start: usize,
    left: usize,
}

impl<T: Lanes> Iterator for Spans<'_, T> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        self.left = self.left.checked_sub(1)?;
        let Rows {
            entries, segments, ..
        } = self.rows;
        let mut end = entries
            .len()
            .saturating_sub(self.left * self.len)
            .max(self.start);
        if end > self.start && end < entries.len() {
            end += match segments {
                Some(ids) => ids[end..].partition_point(|id| id.lane(0) == ids[end - 1].lane(0)),
                None => entries[end..]
                    .iter()
                    .take_while(|entry| entry.lane(0) >= TIED)
                    .count(),
            };
        }
        Some(std::mem::replace(&mut self.start, end)..end)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T: Lanes> ExactSizeIterator for Spans<'_, T> {}
