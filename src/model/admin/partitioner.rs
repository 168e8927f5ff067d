//! Where the usual clients put a key.

pub type Partitioner = fn(&[u8], i32) -> i32;

pub const PARTITIONERS: [(&str, Partitioner); 2] = [
    ("the Java client's partitioner", java_partition),
    ("librdkafka's default partitioner", crc32_partition),
];

fn crc32_partition(key: &[u8], partitions: i32) -> i32 {
    let mut crc = flate2::Crc::new();
    crc.update(key);
    (crc.sum() % partitions.unsigned_abs().max(1)) as i32
}

/// `partitions` is the topic's partition count.
pub fn java_partition(key: &[u8], partitions: i32) -> i32 {
    (murmur2(key) & 0x7fff_ffff) as i32 % partitions.max(1)
}

fn murmur2(key: &[u8]) -> u32 {
    const MIX: u32 = 0x5bd1_e995;
    let (words, tail) = key.as_chunks::<4>();
    let mut hash = 0x9747_b28c ^ key.len() as u32;
    for word in words {
        let mixed = u32::from_le_bytes(*word).wrapping_mul(MIX);
        hash = hash.wrapping_mul(MIX) ^ (mixed ^ (mixed >> 24)).wrapping_mul(MIX);
    }
    if !tail.is_empty() {
        hash = (hash
            ^ tail
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u32::from(byte)))
        .wrapping_mul(MIX);
    }
    hash = (hash ^ (hash >> 13)).wrapping_mul(MIX);
    hash ^ (hash >> 15)
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_hash_as_in_the_java_client() {
        let hashes = ["21", "foobar", "a-little-bit-long-string", "abc"]
            .map(|key| super::murmur2(key.as_bytes()) as i32);
        assert_eq!(
            hashes,
            [-973_932_308, -790_332_482, -985_981_536, 479_470_107]
        );
    }
}
