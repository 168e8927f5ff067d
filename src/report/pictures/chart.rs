//! One chart in both its forms.

use super::plot::Plot;
use super::{svg, text};
use crate::model::evidence::{Evidence, Moment};
use crate::model::finding::Diagnosis;
use crate::model::time::Timestamp;

#[derive(Clone)]
pub struct Chart {
    pub text: String,
    pub(super) figures: String,
}

impl Chart {
    pub fn of(evidence: &Evidence, diagnosis: Option<&Diagnosis>) -> Option<Self> {
        let plot = Plot::of(evidence, diagnosis)?;
        Some(Self {
            text: text::draw(&plot),
            figures: svg::figures(&plot, evidence),
        })
    }

    /// The SVG of the total lag alone.
    pub fn lag_figure(evidence: &Evidence, diagnosis: Option<&Diagnosis>) -> Option<String> {
        Plot::of(evidence, diagnosis).map(|plot| svg::lag(&plot))
    }

    /// The lag through a whole incident. `began` says whether it is only a bound.
    pub fn across(
        moments: Vec<Moment>,
        began: Option<(Timestamp, bool)>,
        marks: Vec<(Timestamp, char)>,
    ) -> Option<Self> {
        let plot = Plot::across(moments, began, marks)?;
        Some(Self {
            text: text::draw(&plot),
            figures: svg::lag(&plot),
        })
    }
}
