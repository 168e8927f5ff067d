//! Suggestions for a mistyped name.

const MAX_SUGGESTIONS: usize = 3;
/// Comparing costs the product of the lengths, and no real name is longer.
const MAX_COMPARED_LENGTH: usize = 256;

/// Up to three candidates that resemble `typed`, the closest first.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if typed.is_empty() || typed.len() > MAX_COMPARED_LENGTH {
        return Vec::new();
    }
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).max(1);
    let mut close: Vec<(usize, &str)> = candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= MAX_COMPARED_LENGTH)
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&typed, &lower);
            let overlaps = typed.len().min(lower.len()) >= 3
                && (lower.contains(&typed) || typed.contains(&lower));
            (distance <= allowed || overlaps).then_some((distance, candidate))
        })
        .collect();
    close.sort_unstable();
    close.dedup();
    close
        .into_iter()
        .take(MAX_SUGGESTIONS)
        .map(|(_, name)| name)
        .collect()
}

/// "did you mean `a` or `b`?", or nothing when no candidate is close.
pub fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let quoted: Vec<String> = nearest(typed, candidates)
        .into_iter()
        .map(super::words::code)
        .collect();
    (!quoted.is_empty()).then(|| format!("did you mean {}?", quoted.join(" or ")))
}

/// Before a list of all that there is, in place of a suggestion.
pub const ITS_GROUPS_ARE: &str = "its groups are";

/// Whether the sentence holds names that nobody asked about.
pub fn offers_names(sentence: &str) -> bool {
    sentence.contains("did you mean `") || sentence.contains(ITS_GROUPS_ARE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_names_come_first_and_far_ones_are_left_out() {
        let groups = ["shipping", "billing-v2", "billing", "search"];
        assert_eq!(nearest("biling", groups), ["billing"]);
        assert_eq!(nearest("Billing", groups), ["billing", "billing-v2"]);
        assert_eq!(did_you_mean("zzz", groups), None);
    }
}
