//! Values as bytes, and frames of them: a length, a checksum, and one value. The only module that knows of bincode.

use std::cell::Cell;
use std::io::{self, Read};

use bincode::config;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

/// The largest frame, in bytes.
const FRAME_LIMIT: usize = 1 << 28;
const PREFIX: usize = 8;

/// What stands next in a stream of frames.
pub(crate) enum Frame<T> {
    Whole(T),
    /// The stream stops, cleanly or in the middle of a frame.
    End,
    Damaged,
}

/// Appends `value` to `bytes` as one frame.
pub(crate) fn write<T: Serialize>(value: &T, bytes: &mut Vec<u8>) -> io::Result<()> {
    let start = bytes.len();
    bytes.extend([0; PREFIX]);
    let length = bincode::serde::encode_into_std_write(value, bytes, config::legacy()).map_err(io::Error::other)?;
    if length > FRAME_LIMIT {
        return Err(io::Error::other("one record is larger than 256 MiB"));
    }
    let (prefix, payload) = bytes[start..].split_at_mut(PREFIX);
    prefix[..4].copy_from_slice(&(length as u32).to_le_bytes());
    prefix[4..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    Ok(())
}

/// Reads one frame, using `scratch` for its bytes.
pub(crate) fn read<T: DeserializeOwned>(source: &mut impl Read, scratch: &mut Vec<u8>) -> io::Result<Frame<T>> {
    if !fill(source, PREFIX, scratch)? {
        return Ok(Frame::End);
    }
    let word = |at: usize| u32::from_le_bytes([scratch[at], scratch[at + 1], scratch[at + 2], scratch[at + 3]]);
    let (length, checksum) = (word(0) as usize, word(4));
    if length > FRAME_LIMIT {
        return Ok(Frame::Damaged);
    }
    // After a power cut, a file system may leave zeros where the last writes should be.
    if (length, checksum) == (0, 0) || !fill(source, length, scratch)? {
        return Ok(Frame::End);
    }
    if crc32fast::hash(scratch) != checksum {
        return Ok(Frame::Damaged);
    }
    Ok(decode(scratch).map_or(Frame::Damaged, Frame::Whole))
}

/// One value, with no frame around it.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config::legacy()).expect("only plain data is encoded")
}

/// The value that [`encode`] was given, unless the bytes are something else.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    bincode::serde::decode_from_slice(bytes, config::legacy().with_limit::<FRAME_LIMIT>()).ok().map(|(value, _)| value)
}

/// Reads a value that holds others. A forged trace could nest them deep enough to overflow the stack.
pub(crate) fn shallow<'de, T: Deserialize<'de>, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
    const DEEPEST: u8 = 8;
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let value =
        if depth < DEEPEST { T::deserialize(source) } else { Err(serde::de::Error::custom("values nest too deep")) };
    DEPTH.set(depth);
    value
}

/// A damaged length may be far more than the file holds, so room is made only for what comes.
fn fill(source: &mut impl Read, length: usize, scratch: &mut Vec<u8>) -> io::Result<bool> {
    scratch.clear();
    Ok(source.take(length as u64).read_to_end(scratch)? == length)
}
