//! Sizes as people type and read them.

const UNITS: [&str; 5] = ["B", "KB", "MB", "GB", "TB"];

/// Reads `500KB`, `1.5 GB` and `10MiB`. A size needs its unit, with a capital `B`, since `Mb` would
/// be megabits.
pub fn parse_size(text: &str) -> Option<u64> {
    let (amount, unit) = text.trim().split_at(
        text.trim()
            .find(|c: char| !c.is_ascii_digit() && c != '.')?,
    );
    let prefix = unit.trim_start().strip_suffix('B')?;
    let (prefix, base) = prefix
        .strip_suffix('i')
        .map_or((prefix, 1000_f64), |prefix| (prefix, 1024.0));
    let power = UNITS
        .iter()
        .position(|unit| unit.trim_end_matches('B').eq_ignore_ascii_case(prefix))?;
    let bytes = amount.parse::<f64>().ok()? * base.powi(power as i32);
    (bytes < i64::MAX as f64).then(|| bytes.round() as u64)
}

/// "830 B", "1.2 GB".
pub fn size_text(bytes: u64) -> String {
    match (bytes.checked_ilog(1000).unwrap_or(0) as usize).min(UNITS.len() - 1) {
        0 => format!("{bytes} B"),
        power => format!(
            "{:.1} {}",
            bytes as f64 / 1000_f64.powi(power as i32),
            UNITS[power]
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_and_print() {
        let read = ["10MB", " 1.5 kB ", "2MiB", "7B"].map(parse_size);
        assert_eq!(read, [10_000_000, 1500, 2 << 20, 7].map(Some));
        for text in [
            "",
            "10",
            "10Mb",
            "10m",
            "-1MB",
            "MB",
            "1.2.3MB",
            "1,5MB",
            "99999999TB",
            "5éB",
        ] {
            assert_eq!(parse_size(text), None, "{text}");
        }
        assert_eq!(
            [0, 999, 1_234_567].map(size_text),
            ["0 B", "999 B", "1.2 MB"]
        );
    }
}
