//! Buffers that grow with the input. They fail with an error where `Vec` would abort.

use bytemuck::Zeroable;

use crate::error::{Error, Result};

pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut buffer = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(&mut buffer);
    Ok(buffer)
}

/// Gives a reused buffer `len` elements, whose values are left over from earlier use.
#[inline]
pub fn resized<T: Zeroable + Copy>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if len > buffer.capacity() {
        *buffer = Vec::new();
        *buffer = zeroed(len)?;
    } else {
        buffer.resize(len, T::zeroed());
    }
    Ok(buffer)
}

/// Gives a reused buffer `len` zeros.
#[inline]
pub fn cleared<T: Zeroable + Copy>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    buffer.clear();
    resized(buffer, len)
}

/// Replaces a reused buffer's contents.
#[inline]
pub fn refill<T>(buffer: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    buffer.clear();
    reserve(buffer, items.len())?;
    buffer.extend(items);
    Ok(())
}

#[inline]
pub fn reserve<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    buffer.try_reserve(more).map_err(|_| Error::OutOfMemory)
}

/// Faulting fresh memory in 4 KiB at a time can cost as much as the sort that fills it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise_huge_pages<T>(buffer: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes = size_of_val(buffer);
    if bytes >= HUGE_PAGE {
        let start = buffer.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE).min(bytes);
        let aligned = start.wrapping_add(skipped).cast();
        // SAFETY: the range lies inside `buffer`, and this advice never changes its contents.
        unsafe { libc::madvise(aligned, bytes - skipped, libc::MADV_HUGEPAGE) };
    }
}
