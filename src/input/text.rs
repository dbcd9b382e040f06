//! Numbers fixed-width text labels, which is quicker than making a Python string of each.

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::runtime::memory::{reserve, zeroed};

/// Each label's code, in order of appearance, and the first row with each code.
pub fn code_text(bytes: &[u8], width: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let (mut codes, mut firsts) = (zeroed(bytes.len() / width)?, Vec::new());
    let mut code_of = HashMap::default();
    for (row, (label, code)) in bytes.chunks_exact(width).zip(&mut codes).enumerate() {
        code_of.try_reserve(1).map_err(|_| Error::OutOfMemory)?;
        reserve(&mut firsts, 1)?;
        *code = *code_of.entry(label).or_insert_with(|| {
            firsts.push(row as u32);
            firsts.len() as u32 - 1
        });
    }
    Ok((codes, firsts))
}
