//! Sorts a long lane on many threads: a sample sort whose buckets fit in cache.
//!
//! First each chunk of rows is grouped by bucket where it lies. Then each bucket collects its
//! pieces from all chunks and is sorted. In both steps a task writes only to its own slice.

use super::block::Block;
use super::fill_tags;
use crate::column::Lane;
use crate::error::Result;
use crate::memory::{refill, reserve, resized, zeroed};
use crate::threads::{BLOCK, Team, blocks};

const SAMPLES_PER_BUCKET: usize = 8;

/// Searches that run side by side, to hide the wait for each comparison.
const ABREAST: usize = 8;

pub fn sort(
    lane: Lane,
    tags: Option<&[u32]>,
    sorted: &mut [u32],
    block: &mut Block,
    team: Team,
) -> Result<()> {
    let rows = lane.rows();
    // Small buckets sort fastest, but each must still get a cache line or more from a chunk.
    let buckets = (rows / 2048)
        .clamp(2, (rows / 16384).clamp(512, 16384))
        .next_power_of_two();
    let chunk_rows = (buckets * 64).max(BLOCK);
    let splitters = Splitters::sample(lane, buckets)?;

    let (mut keys, mut grouped_tags) = (zeroed(rows)?, zeroed(rows)?);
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
    team.each(
        tasks,
        &mut Default::default(),
        |scratch: &mut (Block, Vec<u16>), (chunk, rows)| {
            let (block, bucket_of) = scratch;
            lane.read(
                rows.start,
                resized(&mut block.keys, rows.len().next_multiple_of(ABREAST))?
                    .split_at_mut(rows.len())
                    .0,
            )?;
            splitters.classify(&block.keys, resized(bucket_of, block.keys.len())?);
            fill_tags(&mut block.tags, tags, rows.clone())?;
            chunk.group(block, &bucket_of[..rows.len()]);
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
    let outputs = sizes
        .iter()
        .map(|&size| rest.split_off_mut(..size).unwrap_or_default());
    team.each(outputs.enumerate(), block, |block, (bucket, sorted)| {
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
    fn group(&mut self, rows: &Block, bucket_of: &[u16]) {
        let (keys, tags, cursors) = (&mut *self.keys, &mut *self.tags, &mut self.bounds[1..]);
        for &bucket in bucket_of {
            cursors[usize::from(bucket)] += 1;
        }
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

/// Sample quantiles as a binary search tree: node `i` has the children `2i` and `2i + 1`.
struct Splitters(Vec<i64>);

impl Splitters {
    fn sample(lane: Lane, buckets: usize) -> Result<Self> {
        let mut sample: Vec<i64> = zeroed(buckets * SAMPLES_PER_BUCKET)?;
        for (index, key) in sample.iter_mut().enumerate() {
            // Multiples of the golden ratio fall evenly, and in step with no period of the data.
            let fraction = (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            *key = lane.key(((fraction * lane.rows() as u64) >> 32) as usize)?;
        }
        sample.sort_unstable();
        let quantile = |rank: usize| sample[rank * SAMPLES_PER_BUCKET];
        let mut tree = zeroed(buckets)?;
        for (node, splitter) in tree.iter_mut().enumerate().skip(1) {
            let depth = node.ilog2();
            let rank = (2 * (node - (1 << depth)) + 1) * (buckets >> (depth + 1));
            // A value that repeats gets a bucket to itself, which then needs no sorting.
            let repeats = rank > 1 && quantile(rank) == quantile(rank - 1);
            *splitter = quantile(rank).saturating_add(i64::from(repeats));
        }
        Ok(Self(tree))
    }

    /// Both lengths are a multiple of [`ABREAST`].
    fn classify(&self, keys: &[i64], bucket_of: &mut [u16]) {
        let mask = self.0.len() - 1;
        let tree = &self.0[..=mask];
        let groups = keys.as_chunks::<ABREAST>().0.iter();
        for (keys, buckets) in groups.zip(bucket_of.as_chunks_mut::<ABREAST>().0) {
            let mut nodes = [1; ABREAST];
            for _ in 0..tree.len().ilog2() {
                for (node, &key) in nodes.iter_mut().zip(keys) {
                    *node = 2 * *node + usize::from(key >= tree[*node & mask]);
                }
            }
            *buckets = nodes.map(|node| (node & mask) as u16);
        }
    }
}
