//! The weighted pairs that broad sense agreement adds up.

use crate::order::{TIED, tag};
use crate::runtime::simd::Arithmetic;

/// What the weighted pairs sum to when every level lies above the one before.
pub fn perfect_total(levels: usize) -> f64 {
    let levels = levels as f64;
    (levels * levels - 1.0) * levels / 6.0
}

/// `Σ |level − r|` over all levels `r`.
pub fn distances(level: usize, levels: usize) -> f64 {
    let (below, above) = (level as f64, (levels - 1 - level) as f64);
    (below * (below + 1.0)).midpoint(above * (above + 1.0))
}

/// Perfect order either way, and a constant indicator, must not miss ±1 and 0 by a rounding.
pub fn snapped(estimate: f64, tolerance: f64) -> f64 {
    let exact = [-1.0, 0.0, 1.0].into_iter();
    let mut near = exact.filter(|exact| (estimate - exact).abs() <= tolerance);
    near.next().unwrap_or(estimate)
}

/// The sum over pairs of positions of their weights times `(y_i − y_j)·sign(x_i − x_j)`, and the
/// sum of the weights.
#[inline(always)]
pub fn weighted_pairs<T: Arithmetic>(
    entries: &[u32],
    zero: T,
    weight: impl Fn(usize, usize) -> T,
) -> (T, T) {
    let (mut total, mut so_far, mut below) = (zero, (zero, zero), (zero, zero));
    for (at, &entry) in entries.iter().enumerate() {
        if entry & TIED == 0 {
            below = so_far;
        }
        let (weight, level) = (weight(at, tag(entry)), f64::from(tag(entry) as i32));
        total = total + weight * (below.0 * level - below.1);
        so_far = (so_far.0 + weight, so_far.1 + weight * level);
    }
    (total, so_far.0)
}
