//! Sorts a long column on many threads: a sample sort whose buckets fit in cache.
//!
//! First each chunk of rows is grouped by bucket where it lies. Then each bucket collects its
//! pieces from all chunks and is sorted. In both steps a task writes only to its own slice.

use super::Tags;
use super::block::Block;
use super::splitters::Splitters;
use crate::error::Result;
use crate::input::ColumnView;
use crate::runtime::memory::{prefetch, refill, reserve, resized, zero_filled, zeroed};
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
    let mut grouped: Vec<i64> = Vec::new();
    reserve(&mut grouped, rows + rows.div_ceil(2))?;
    let mut room = grouped.spare_capacity_mut();
    let mut bounds = zeroed(rows.div_ceil(chunk_rows) * (buckets + 1))?;
    let mut chunks = Vec::new();
    let parts = bounds.chunks_mut(buckets + 1);
    refill(
        &mut chunks,
        parts.map(|bounds| Chunk {
            bounds,
            ..Chunk::default()
        }),
    )?;
    let tasks = (chunks.iter_mut().zip(blocks(rows, chunk_rows))).map(|(chunk, rows)| {
        (
            chunk,
            take(&mut room, rows.len() + rows.len().div_ceil(2)),
            rows,
        )
    });
    threads.each(
        tasks,
        &mut Default::default(),
        |scratch: &mut (Block, Vec<u16>), (chunk, room, rows)| {
            let (block, bucket_of) = scratch;
            view.read(rows.start, resized(&mut block.keys, rows.len())?)?;
            splitters.classify(
                &block.keys,
                resized(bucket_of, rows.len())?,
                &mut chunk.bounds[1..],
            );
            let (keys, rest) = zero_filled(room).split_at_mut(rows.len());
            (chunk.keys, chunk.tags) = (keys, bytemuck::cast_slice_mut(rest));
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
        for (at, chunk) in chunks.iter().enumerate() {
            // Without the hint, a call on 10⁷ rows takes 5% longer.
            if let Some(ahead) = chunks.get(at + 8) {
                let piece = ahead.piece(bucket);
                prefetch(ahead.keys[piece.clone()].as_ptr(), piece.len());
                prefetch(ahead.tags[piece.clone()].as_ptr(), piece.len());
            }
            let piece = chunk.piece(bucket);
            block.keys.extend_from_slice(&chunk.keys[piece.clone()]);
            block.tags.extend_from_slice(&chunk.tags[piece]);
        }
        block.sort(sorted)
    })?;
    Ok(())
}

/// Consecutive rows, grouped by bucket.
#[derive(Default)]
struct Chunk<'a> {
    keys: &'a mut [i64],
    tags: &'a mut [u32],
    /// Bucket `b` lies between `bounds[b]` and `bounds[b + 1]`.
    bounds: &'a mut [u32],
}

impl Chunk<'_> {
    fn piece(&self, bucket: usize) -> std::ops::Range<usize> {
        self.bounds[bucket] as usize..self.bounds[bucket + 1] as usize
    }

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
