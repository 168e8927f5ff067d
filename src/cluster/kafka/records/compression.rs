//! Kafka's four codecs, each with a bound on what a batch may expand to.

use std::borrow::Cow;
use std::io::Read;

use bytes::Buf;

const MAX_BATCH: usize = 256 << 20;
/// Java frames Snappy blocks in a way of its own. Two version numbers follow this.
const JAVA_SNAPPY: &[u8] = b"\x82SNAPPY\0";

/// `None` for damaged bytes, an unknown codec, or a batch over the bound.
pub fn expand(codec: i16, bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let expanded = match codec {
        0 => return Some(bytes.into()),
        1 => bounded(flate2::read::MultiGzDecoder::new(bytes)),
        2 => snappy(bytes),
        3 => bounded(lz4_flex::frame::FrameDecoder::new(bytes)),
        4 => bounded(zstd::Decoder::with_buffer(bytes).ok()?),
        _ => None,
    };
    expanded.map(Cow::Owned)
}

fn bounded(stream: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    (stream
        .take(MAX_BATCH as u64 + 1)
        .read_to_end(&mut bytes)
        .ok()?
        <= MAX_BATCH)
        .then_some(bytes)
}

fn snappy(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut expanded = Vec::new();
    let mut add = |block: &[u8]| {
        (expanded.len() + snap::raw::decompress_len(block).ok()? <= MAX_BATCH).then_some(())?;
        expanded.extend(snap::raw::Decoder::new().decompress_vec(block).ok()?);
        Some(())
    };
    match bytes
        .strip_prefix(JAVA_SNAPPY)
        .and_then(|rest| rest.get(8..))
    {
        None => add(bytes)?,
        Some(mut blocks) => {
            while let Ok(length) = blocks.try_get_u32() {
                add(blocks.split_off(..length as usize)?)?;
            }
        }
    }
    Some(expanded)
}
