//! Tables: in columns where they fit, and as a paragraph per row where they do not.

use super::line::{Line, Text};
use super::{BOLD, FAINT};
use crate::markdown::tree::Alignment;

const GUTTER: usize = 2;
/// Prose wrapped narrower than this is harder to read than a stacked row.
const MIN_PROSE_WIDTH: usize = 14;

pub struct Table<'a> {
    pub alignments: &'a [Alignment],
    /// The header comes first.
    pub rows: Vec<Vec<Text>>,
}

impl Table<'_> {
    pub fn lay_out(mut self, room: usize) -> Vec<Line> {
        let widths = self.widths(room);
        let Some((header, body)) = self.rows.split_first_mut() else {
            return Vec::new();
        };
        let Some(widths) = widths.or_else(|| {
            body.is_empty()
                .then(|| header.iter().map(Text::width).collect())
        }) else {
            header.iter_mut().for_each(|cell| cell.restyle(FAINT));
            return body
                .iter()
                .flat_map(|row| stacked(header, row, room))
                .collect();
        };
        let mut lines = Vec::new();
        if !header.iter().all(Text::is_empty) {
            header.iter_mut().for_each(|cell| cell.restyle(BOLD));
            lines.extend(in_columns(header, &widths, self.alignments));
            let rules: Vec<String> = widths.iter().map(|&width| "─".repeat(width)).collect();
            lines.push(Line::styled(&rules.join(&" ".repeat(GUTTER)), FAINT));
        }
        lines.extend(
            body.iter()
                .flat_map(|row| in_columns(row, &widths, self.alignments)),
        );
        lines
    }

    /// Starts from the least that each column needs, and widens first those that lack the least.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let widest = |column: usize, skipped: usize, measure: fn(&Text) -> usize| {
            self.rows
                .iter()
                .skip(skipped)
                .filter_map(|row| row.get(column))
                .map(measure)
                .max()
                .unwrap_or(0)
        };
        let columns = 0..self.alignments.len();
        let wanted: Vec<usize> = columns
            .clone()
            .map(|column| widest(column, 0, Text::width))
            .collect();
        let least = |column| {
            widest(column, 0, Text::widest_word)
                .max(widest(column, 1, Text::width).min(MIN_PROSE_WIDTH))
        };
        let mut widths: Vec<usize> = columns.clone().map(least).collect();
        let mut spare =
            (room + GUTTER).checked_sub(widths.iter().map(|width| width + GUTTER).sum())?;
        let mut by_need: Vec<usize> = columns.collect();
        by_need.sort_by_key(|&column| wanted[column] - widths[column]);
        for (served, &column) in by_need.iter().enumerate() {
            let extra = (wanted[column] - widths[column]).min(spare / (by_need.len() - served));
            widths[column] += extra;
            spare -= extra;
        }
        Some(widths)
    }
}

fn in_columns(row: &[Text], widths: &[usize], alignments: &[Alignment]) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut left = 0;
    for ((cell, &width), alignment) in row.iter().zip(widths).zip(alignments) {
        for (index, part) in cell.wrap(width).iter().enumerate() {
            let slack = width.saturating_sub(part.width());
            let indent = match alignment {
                Alignment::Right => slack,
                Alignment::Center => slack / 2,
                Alignment::Left | Alignment::None => 0,
            };
            lines.resize_with(lines.len().max(index + 1), Line::default);
            let line = &mut lines[index];
            line.pad((left + indent).saturating_sub(line.width()));
            line.append(part);
        }
        left += width + GUTTER;
    }
    lines
}

/// The first cell leads, and the others follow indented, each after its column's name.
fn stacked(header: &[Text], row: &[Text], room: usize) -> Vec<Line> {
    let mut cells = header
        .iter()
        .zip(row)
        .filter(|(_, cell)| !cell.is_empty())
        .map(|(name, cell)| {
            let mut named = name.clone();
            if !named.is_empty() {
                named.unbroken(":", FAINT);
            }
            named.extend(cell);
            named
        });
    let mut lines = cells.next().unwrap_or_default().wrap(room);
    let mut rest = Text::default();
    for cell in cells {
        if !rest.is_empty() {
            rest.unbroken(" ·", FAINT);
        }
        rest.extend(&cell);
    }
    for part in rest.wrap(room.saturating_sub(GUTTER)) {
        let mut line = Line::default();
        line.pad(GUTTER);
        line.append(&part);
        lines.push(line);
    }
    lines
}
