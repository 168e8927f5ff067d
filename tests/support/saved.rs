//! A text as Windows and other editors save it.

/// Each with a name for a failure's message. The first is the text itself.
pub fn encodings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("as it is", text.into()),
        ("with a BOM", format!("\u{feff}{text}").into()),
        ("with CRLF", text.replace('\n', "\r\n").into()),
        ("with CR", text.replace('\n', "\r").into()),
        (
            "as UTF-16LE",
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "as UTF-16BE",
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ),
        (
            "with blank lines",
            format!("\n{}", text.replace('\n', "\n\n")).into(),
        ),
        ("with no last line end", text.trim_end().into()),
    ]
}
