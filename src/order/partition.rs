//! Sorts a long column on many threads: a sample sort whose buckets fit in cache.
//!
//! First each chunk of rows is grouped by bucket where it lies. Then each bucket collects its
//! pieces from all chunks and is sorted. In both steps a task writes only to its own slice.

use super::Tags;
use super::block::Block;
use super::splitters::Splitters;
use crate::error::Result;
use crate::input::ColumnView;
use crate::runtime::memory::{refill, reserve, resized, zeroed};
use crate::runtime::threads::{BLOCK, Threads, blocks, take};

pub fn sort(
    view: ColumnView,
    tags: Tags,
    sorted: &mut [u32],
    block: &mut Block,
    threads: Threads,
) -> Result<()> {
    let rows = view.rows();
    // Small buckets sort fastest, but each must still get a cache line or more from a chunk.
    let buckets = (rows / 2048).clamp(2, (rows / 16384).clamp(512, 16384));
    let chunk_rows = (buckets * 64).max(BLOCK);
    let splitters = Splitters::sample(view, buckets)?;
    let buckets = splitters.buckets();

    // As one allocation this is most of a call's memory, and glibc then keeps it for the next call.
    let mut grouped: Vec<i64> = zeroed(rows + rows.div_ceil(2))?;
    let (keys, grouped_tags) = grouped.split_at_mut(rows);
    let grouped_tags = &mut bytemuck::cast_slice_mut(grouped_tags)[..rows];
    let mut bounds = zeroed(rows.div_ceil(chunk_rows) * (buckets + 1))?;
    let mut chunks = Vec::new();
    let parts = keys
        .chunks_mut(chunk_rows)
        .zip(grouped_tags.chunks_mut(chunk_rows));
    let parts = parts.zip(bounds.chunks_mut(buckets + 1));
    refill(
        &mut chunks,
        parts.map(|((keys, tags), bounds)| Chunk { keys, tags, bounds }),
    )?;
    let tasks = chunks.iter_mut().zip(blocks(rows, chunk_rows));
    threads.each(
        tasks,
        &mut Default::default(),
        |scratch: &mut (Block, Vec<u16>), (chunk, rows)| {
            let (block, bucket_of) = scratch;
            view.read(rows.start, resized(&mut block.keys, rows.len())?)?;
            splitters.classify(
                &block.keys,
                resized(bucket_of, rows.len())?,
                &mut chunk.bounds[1..],
            );
            tags.fill(&mut block.tags, rows)?;
            chunk.group(block, bucket_of);
            Ok(())
        },
    )?;

    let mut sizes: Vec<usize> = zeroed(buckets)?;
    for chunk in &chunks {
        for (size, bounds) in sizes.iter_mut().zip(chunk.bounds.windows(2)) {
            *size += (bounds[1] - bounds[0]) as usize;
        }
    }
    let mut rest = sorted;
    let outputs = sizes.iter().map(|&size| take(&mut rest, size));
    threads.each(outputs.enumerate(), block, |block, (bucket, sorted)| {
        block.keys.clear();
        block.tags.clear();
        reserve(&mut block.keys, sorted.len())?;
        reserve(&mut block.tags, sorted.len())?;
        for chunk in &chunks {
            let piece = chunk.bounds[bucket] as usize..chunk.bounds[bucket + 1] as usize;
            block.keys.extend_from_slice(&chunk.keys[piece.clone()]);
            block.tags.extend_from_slice(&chunk.tags[piece]);
        }
        block.sort(sorted)
    })?;
    Ok(())
}

/// Consecutive rows, grouped by bucket.
struct Chunk<'a> {
    keys: &'a mut [i64],
    tags: &'a mut [u32],
    /// Bucket `b` lies between `bounds[b]` and `bounds[b + 1]`.
    bounds: &'a mut [u32],
}

impl Chunk<'_> {
    /// `bounds` holds the buckets' sizes, after its first element.
    fn group(&mut self, rows: &Block, bucket_of: &[u16]) {
        let (keys, tags, cursors) = (
            &mut self.keys[..rows.keys.len()],
            &mut self.tags[..rows.keys.len()],
            &mut self.bounds[1..],
        );
        let mut start = 0;
        for cursor in &mut *cursors {
            start += std::mem::replace(cursor, start);
        }
        for ((&bucket, &key), &tag) in bucket_of.iter().zip(&rows.keys).zip(&rows.tags) {
            let cursor = &mut cursors[usize::from(bucket)];
            let at = *cursor as usize;
            *cursor += 1;
            keys[at] = key;
            tags[at] = tag;
        }
    }
}
