//! The way back from text with its variables filled in to the text as it was written.

use std::ops::Range;

/// One `${…}` or `$$`: the bytes that it became, and its own.
pub(crate) struct Replacement {
    pub result: Range<usize>,
    pub written: Range<usize>,
}

/// A place that starts or ends inside a variable's value takes in the whole `${…}`.
pub(super) fn written_range(replacements: &[Replacement], place: Range<usize>) -> Range<usize> {
    let last_before = |count: usize| replacements[..count].last();
    let start = match last_before(replacements.partition_point(|one| one.result.start <= place.start)) {
        Some(one) if place.start < one.result.end => one.written.start,
        Some(one) => one.written.end + (place.start - one.result.end),
        None => place.start,
    };
    let end = match last_before(replacements.partition_point(|one| one.result.start < place.end)) {
        Some(one) => one.written.end + place.end.saturating_sub(one.result.end),
        None => place.end,
    };
    start..end.max(start)
}
