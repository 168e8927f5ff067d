//! Offsets in the CSV form that `kafka-consumer-groups.sh --from-file` reads.

/// Rows are group, topic, partition and offset. Kafka wants the group's column only when there are
/// several groups.
pub fn export_csv<'a>(
    with_group: bool,
    rows: impl Iterator<Item = (&'a str, &'a str, i32, i64)>,
) -> String {
    let rows = Vec::from_iter(rows);
    // Readers take spaces around a bare name for padding.
    let is_padded = with_group && rows.iter().any(|(group, ..)| group.trim() != *group);
    let quoting = if is_padded {
        csv::QuoteStyle::NonNumeric
    } else {
        csv::QuoteStyle::Necessary
    };
    let mut csv = csv::WriterBuilder::new()
        .quote_style(quoting)
        .from_writer(Vec::new());
    for (group, topic, partition, offset) in rows {
        let cells = [group, topic, &partition.to_string(), &offset.to_string()];
        // Writing rows of one length to memory cannot fail.
        let _ = csv.write_record(&cells[usize::from(!with_group)..]);
    }
    String::from_utf8_lossy(&csv.into_inner().unwrap_or_default()).into_owned()
}
