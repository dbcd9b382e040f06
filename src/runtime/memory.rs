//! Buffers that grow with the input. They fail with an error where `Vec` would abort.

use std::mem::MaybeUninit;

use bytemuck::Zeroable;

use crate::error::{Error, Result};

/// Up to so many elements, asking for memory and zeroing it is quicker than asking for zeroed memory.
const SMALL: usize = 256;

pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    if align_of::<T>() <= 16 && len > SMALL {
        let mut buffer = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
        advise_huge_pages(buffer.as_mut_ptr(), len);
        return Ok(buffer);
    }
    // The allocator zeroes an over-aligned type by touching every page, so the advice must come first.
    let mut buffer = Vec::new();
    reserve(&mut buffer, len)?;
    buffer.resize_with(len, T::zeroed);
    Ok(buffer)
}

/// Gives a reused buffer `len` elements, whose values are left over from earlier use.
pub fn resized<T: Zeroable + Copy>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    #[inline(never)]
    fn resize<T: Zeroable + Copy>(buffer: &mut Vec<T>, len: usize) -> bool {
        if len > buffer.capacity() {
            *buffer = Vec::new();
            return zeroed(len).map(|larger| *buffer = larger).is_ok();
        }
        buffer.resize(len, T::zeroed());
        true
    }
    if len != buffer.len() && !resize(buffer, len) {
        return Err(Error::OutOfMemory);
    }
    Ok(buffer)
}

/// Gives a reused buffer `len` zeros.
pub fn cleared<T: Zeroable + Copy>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    buffer.clear();
    resized(buffer, len)
}

/// Replaces a reused buffer's contents.
pub fn refill<T>(buffer: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    buffer.clear();
    extend(buffer, items)
}

pub fn extend<T>(buffer: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    reserve(buffer, items.len())?;
    buffer.extend(items);
    Ok(())
}

pub fn reserve<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    if more > buffer.capacity() - buffer.len() {
        buffer.try_reserve(more).map_err(|_| Error::OutOfMemory)?;
        advise_huge_pages(buffer.as_mut_ptr(), buffer.capacity());
    }
    Ok(())
}

const CACHE_LINE: usize = 64;

/// The elements by which a buffer must be longer than what [`line_aligned`] takes from it.
pub const fn line_slack<T>() -> usize {
    CACHE_LINE.div_ceil(size_of::<T>())
}

/// The first `len` elements from the start of a cache line on.
#[inline(always)]
pub fn line_aligned<T>(buffer: &mut [T], len: usize) -> &mut [T] {
    let skipped = buffer.as_ptr().align_offset(CACHE_LINE);
    &mut buffer[skipped.min(line_slack::<T>())..][..len]
}

/// Fills spare capacity with zeros. A call on 10⁶ rows gains 5% where each task does so for its part.
#[allow(unsafe_code)]
pub fn zero_filled<T: Zeroable + Copy>(room: &mut [MaybeUninit<T>]) -> &mut [T] {
    room.fill(MaybeUninit::new(T::zeroed()));
    // SAFETY: every element has just been written, and `MaybeUninit<T>` has the layout of `T`.
    unsafe { &mut *(std::ptr::from_mut(room) as *mut [T]) }
}

/// Starts to load the first of `len` values into cache. Each caller says what it gains.
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(start: *const T, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..(len * size_of::<T>()).min(4096)).step_by(CACHE_LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has this hint, and it neither reads nor faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_byte_add(offset).cast()) };
    }
}

/// Faulting fresh memory in 4 KiB at a time nearly doubles the time of a call on 10⁷ rows.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise_huge_pages<T>(start: *mut T, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (start.cast::<u8>(), len * size_of::<T>());
    if bytes >= HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE).min(bytes);
        let aligned = start.wrapping_add(skipped).cast();
        // SAFETY: the range lies inside the allocation, and this advice never changes memory.
        unsafe { libc::madvise(aligned, bytes - skipped, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_: *mut T, _: usize) {}
