//! The part of the Blosc 1 container that OpenVDB uses: byte shuffling, then LZ4.
//!
//! A 16-byte header gives flags, the width of a value and three sizes. The offset of each block
//! follows. A block is one stream for each byte of a value, or a single stream when it is small.

use super::cursor::Cursor;
use crate::simd::wide;

const SHUFFLED: u8 = 0x01;
const STORED: u8 = 0x02;
const BIT_SHUFFLED: u8 = 0x04;
const UNSPLIT: u8 = 0x10;
const CODEC: u8 = 0xE0;
const LZ4: u8 = 0x20;

/// Blosc neither compresses a buffer nor splits off a stream shorter than this.
pub const SHORTEST: usize = 128;

fn streams(block_length: usize, width: usize) -> usize {
    if width <= 16 && block_length / width >= SHORTEST { width } else { 1 }
}

/// Appends one container holding `values`, which are at least [`SHORTEST`] bytes in all.
pub fn compress<const WIDTH: usize>(values: &[[u8; WIDTH]], out: &mut Vec<u8>) {
    let plain = values.as_flattened();
    let (start, length) = (out.len(), plain.len() as u32);
    out.extend([2, 1, LZ4 | SHUFFLED, WIDTH as u8]);
    out.extend([length, length, 0, 20].map(u32::to_le_bytes).as_flattened());

    let mut shuffled = vec![0; plain.len()];
    wide!(for (byte, plane) in shuffled.chunks_mut(values.len()).enumerate() {
        // Shifting whole words vectorises, where picking every fourth byte does not.
        for (slot, value) in plane.iter_mut().zip(values) {
            let mut word = [0; 4];
            word[..WIDTH].copy_from_slice(value);
            *slot = (u32::from_le_bytes(word) >> (8 * byte)) as u8;
        }
    });
    for stream in shuffled.chunks(plain.len() / streams(plain.len(), WIDTH)) {
        let packed = repeats(stream).then(|| lz4_flex::block::compress(stream));
        let packed = packed.as_deref().filter(|packed| packed.len() < stream.len());
        let stored = packed.unwrap_or(stream);
        out.extend((stored.len() as u32).to_le_bytes());
        out.extend(stored);
    }
    let total = (out.len() - start) as u32;
    out[start + 12..start + 16].copy_from_slice(&total.to_le_bytes());
}

/// Whether LZ4 is worth trying: the low bytes of floats are noise. Comparing bytes three apart
/// serves both scalars and interleaved vectors.
fn repeats(stream: &[u8]) -> bool {
    let mut equal = 0;
    wide!(for (a, b) in stream.iter().zip(&stream[3..]) {
        equal += u32::from(a == b);
    });
    equal as usize > stream.len() / 8
}

/// `None` unless `packed` is a sound container of exactly `length` bytes.
pub fn decompress(packed: &[u8], length: usize) -> Option<Vec<u8>> {
    let mut header = Cursor::new(packed);
    let [_, _, flags, width] = header.array().ok()?;
    let [plain_length, block_length, _] = [(); 3].map(|()| header.u32().ok());
    if plain_length? as usize != length {
        return None;
    }
    if flags & STORED != 0 || length == 0 {
        return header.take(length).ok().map(<[u8]>::to_vec);
    }
    let (width, block_length) = (usize::from(width), block_length? as usize);
    if flags & (CODEC | BIT_SHUFFLED) != LZ4 || width == 0 || block_length == 0 {
        return None;
    }

    let mut plain = vec![0; length];
    for block in plain.chunks_mut(block_length) {
        let mut source = Cursor::new(packed.get(header.u32().ok()? as usize..)?);
        let split = flags & UNSPLIT == 0 && block.len() == block_length;
        let stream_length = block.len() / if split { streams(block.len(), width) } else { 1 };
        for stream in block.chunks_mut(stream_length) {
            let stored = source.counted().ok()?;
            if stored.len() == stream.len() {
                stream.copy_from_slice(stored);
            } else if lz4_flex::block::decompress_into(stored, stream).ok()? != stream.len() {
                return None;
            }
        }
        if flags & SHUFFLED != 0 {
            unshuffle(block, width);
        }
    }
    Some(plain)
}

/// Bytes after the last whole value were never shuffled.
fn unshuffle(block: &mut [u8], width: usize) {
    let shuffled = block.to_vec();
    let count = block.len() / width;
    if width == 4 {
        // Building whole words vectorises.
        let [a, b, c, d] = [0, 1, 2, 3].map(|byte| &shuffled[byte * count..][..count]);
        for (index, word) in block.as_chunks_mut::<4>().0[..count].iter_mut().enumerate() {
            *word = [a[index], b[index], c[index], d[index]];
        }
        return;
    }
    for byte in 0..width {
        let plane = &shuffled[byte * count..][..count];
        for (value, &stored) in block.chunks_exact_mut(width).zip(plane) {
            value[byte] = stored;
        }
    }
}
