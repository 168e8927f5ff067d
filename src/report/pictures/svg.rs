//! The charts of the HTML page. Shapes stretch with the page while text keeps its size, so they
//! read on a phone.

use std::cmp::Reverse;

use super::plot::{Curve, Plot, ceiling};
use crate::markdown::html::escape;
use crate::model::evidence::Evidence;
use crate::model::words::{counted, number};

/// In CSS pixels: the room above a drawing, its height, and the room below it.
const HEAD: usize = 20;
const HEIGHT: usize = 140;
const FOOT: usize = 22;
const ROW_HEIGHT: usize = 20;
const MAX_ROWS: usize = 24;
const HEAT_COLUMNS: usize = 60;
const RATE_COLUMNS: usize = 60;
const SHADES: f64 = 12.0;
/// In percent. Marks that are closer than this go one below the other.
const MARK_WIDTH: f64 = 4.0;
/// In percent, between a mark and its line.
const MARK_GAP: f64 = 0.7;
const MAX_LABEL_LENGTH: usize = 36;

pub fn figures(plot: &Plot, evidence: &Evidence) -> String {
    [Some(lag(plot)), rates(plot), heat_map(plot, evidence)]
        .into_iter()
        .flatten()
        .collect()
}

pub fn lag(plot: &Plot) -> String {
    let curve = plot.lag();
    let top = ceiling(curve.peak());
    let shapes = path(&curve, top, "area") + &path(&curve, top, "line lag");
    let note = format!(
        "Records, over {}. {}",
        plot.span(),
        plot.caveat.as_deref().unwrap_or_default()
    );
    figure(
        plot,
        "Total lag",
        &escape(note.trim_end()),
        HEIGHT,
        &scaled(&shapes, top, ""),
    )
}

fn rates(plot: &Plot) -> Option<String> {
    let curves = [
        plot.curve(|_, moment| moment.rate_in),
        plot.curve(|_, moment| moment.rate_out),
    ];
    let [input, output] = curves.map(|curve| curve.averaged(RATE_COLUMNS));
    input.0.iter().chain(&output.0).find_map(|point| point.1)?;
    let top = ceiling(input.peak().max(output.peak()));
    let shapes = path(&input, top, "line in") + &path(&output, top, "line out");
    let key = r#"<span class="key in">written</span> <span class="key out">committed</span>"#;
    Some(figure(
        plot,
        "Records a second",
        key,
        HEIGHT,
        &scaled(&shapes, top, "/s"),
    ))
}

/// The partitions with the most lag, in their own order. One with unknown lag is never the one left
/// out.
fn heat_map(plot: &Plot, evidence: &Evidence) -> Option<String> {
    let timeline = evidence.timeline();
    let (total, last) = (timeline.tracks.len(), timeline.times.len().checked_sub(1)?);
    let mut tracks: Vec<_> = timeline.tracks.iter().filter(|_| total > 1).collect();
    tracks.sort_by_key(|track| Reverse(track.lag(last).unwrap_or(i64::MAX)));
    tracks.truncate(MAX_ROWS);
    tracks.sort_by_key(|track| &track.id);
    let curves: Vec<_> = tracks
        .iter()
        .map(|track| plot.curve(|index, _| Some(track.lag(index)? as f64)))
        .collect();
    let top = ceiling(curves.iter().map(Curve::peak).reduce(f64::max)?);

    let mut drawing = String::new();
    for (row, (track, curve)) in tracks.iter().zip(&curves).enumerate() {
        let y = HEAD + row * ROW_HEIGHT;
        let shade = |lag: Option<f64>| lag.map(|lag| (lag / top * SHADES).round() / SHADES);
        let shades: Vec<_> = curve.columns(HEAT_COLUMNS).into_iter().map(shade).collect();
        let mut column = 0;
        for run in shades.chunk_by(|a, b| a == b) {
            let [x, width] =
                [column, run.len()].map(|columns| 100.0 * columns as f64 / HEAT_COLUMNS as f64);
            let paint = match run[0] {
                Some(shade) => format!(r#"class="heat" fill-opacity="{:.2}""#, 0.06 + 0.94 * shade),
                None => r#"class="unknown""#.into(),
            };
            drawing += &format!(
                r#"<rect x="{x:.3}%" y="{y}" width="{width:.3}%" height="{}" {paint}/>"#,
                ROW_HEIGHT - 2
            );
            column += run.len();
        }
        let now = track.lag(last).map_or("unknown".into(), number);
        drawing += &label(
            1.0,
            y + 13,
            "start",
            "over",
            &shortened(&track.id.to_string()),
        );
        drawing += &label(99.0, y + 13, "end", "over", &now);
    }
    let mut note = format!(
        "Full colour is {} records, and grey is unknown. The figure is the latest.",
        number(top as i128)
    );
    if total > tracks.len() {
        note += &format!(
            " Leaves out {} with no more lag.",
            counted(total - tracks.len(), "partition")
        );
    }
    Some(figure(
        plot,
        "Lag by partition",
        &note,
        tracks.len() * ROW_HEIGHT,
        &drawing,
    ))
}

/// Keeps the end, where partitions differ.
fn shortened(name: &str) -> String {
    match name.chars().count().checked_sub(MAX_LABEL_LENGTH) {
        Some(excess @ 1..) => format!("…{}", String::from_iter(name.chars().skip(excess + 1))),
        _ => name.into(),
    }
}

/// A stretch of unknown values leaves a gap.
fn path(curve: &Curve, top: f64, class: &str) -> String {
    let mut steps = String::new();
    for run in curve
        .0
        .split(|point| point.1.is_none())
        .filter(|run| !run.is_empty())
    {
        let point = |&(place, value): &(f64, Option<f64>)| {
            format!(
                "{:.1} {:.1}",
                place * 1000.0,
                (1.0 - value.unwrap_or(0.0) / top) * 1000.0
            )
        };
        steps += &format!("M{}", run.iter().map(point).collect::<Vec<_>>().join("L"));
        if class == "area" {
            steps += &format!("V1000H{:.1}Z", run[0].0 * 1000.0);
        }
    }
    format!(r#"<path class="{class}" d="{steps}"/>"#)
}

/// Puts shapes drawn on a 1000 by 1000 square over grid lines from 0 to `top`.
fn scaled(shapes: &str, top: f64, unit: &str) -> String {
    let levels = [
        (HEAD, top),
        (HEAD + HEIGHT / 2, top / 2.0),
        (HEAD + HEIGHT, 0.0),
    ];
    let grid = String::from_iter(
        levels.map(|(y, _)| format!(r#"<line class="grid" x2="100%" y1="{y}" y2="{y}"/>"#)),
    );
    let values = levels[..2].iter().map(|&(y, value)| {
        label(
            0.0,
            y + 14,
            "start",
            "over",
            &(number(value as i128) + unit),
        )
    });
    let stretch = r#"width="100%" viewBox="0 0 1000 1000" preserveAspectRatio="none""#;
    format!(
        r#"{grid}<svg y="{HEAD}" height="{HEIGHT}" {stretch}>{shapes}</svg>{}"#,
        String::from_iter(values)
    )
}

fn label(percent: f64, y: usize, anchor: &str, class: &str, text: &str) -> String {
    format!(
        r#"<text class="{class}" x="{percent:.2}%" y="{y}" text-anchor="{anchor}">{}</text>"#,
        escape(text)
    )
}

fn figure(plot: &Plot, title: &str, note_html: &str, height: usize, drawing: &str) -> String {
    let floor = HEAD + height;
    let times =
        plot.time_labels()
            .into_iter()
            .zip([(0.0, "start"), (50.0, "middle"), (100.0, "end")]);
    let mut marks = String::from_iter(
        times.map(|(text, (x, anchor))| label(x, floor + 16, anchor, "time", &text)),
    );
    if let Some(began) = &plot.began {
        let x = began.place * 100.0;
        marks += &format!(
            r#"<line class="began" x1="{x:.2}%" x2="{x:.2}%" y1="{}" y2="{floor}"/>"#,
            HEAD - 4
        );
        marks += &label(
            x,
            HEAD - 8,
            if x < 50.0 { "start" } else { "end" },
            "began",
            &began.label,
        );
    }
    let (mut last, mut row) = (f64::NEG_INFINITY, 0);
    for &(place, mark) in &plot.marks {
        let x = place * 100.0;
        row = if x - last < MARK_WIDTH { row + 1 } else { 0 };
        last = x;
        marks +=
            &format!(r#"<line class="mark" x1="{x:.2}%" x2="{x:.2}%" y1="{HEAD}" y2="{floor}"/>"#);
        let (gap, anchor) = match x < 50.0 {
            true => (MARK_GAP, "start"),
            false => (-MARK_GAP, "end"),
        };
        marks += &label(
            x + gap,
            HEAD + 14 * (1 + row % 9),
            anchor,
            "over",
            &mark.to_string(),
        );
    }
    let caption = format!("<figcaption><strong>{title}</strong> {note_html}</figcaption>");
    let size = format!(r#"width="100%" height="{}""#, floor + FOOT);
    format!(
        "<figure>{caption}<svg {size} role=\"img\" \
         aria-label=\"{title}\">{drawing}{marks}</svg></figure>\n"
    )
}
