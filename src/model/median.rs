use std::cmp::Ordering;

/// Of an even number of values, the later of the two in the middle.
pub fn median_by<T>(mut values: Vec<T>, order: impl FnMut(&T, &T) -> Ordering) -> Option<T> {
    values.sort_unstable_by(order);
    let middle = values.len() / 2;
    values.into_iter().nth(middle)
}
