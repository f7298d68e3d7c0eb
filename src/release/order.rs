//! The order of versions as vendors write them, which is not semver's.

use std::cmp::Ordering;
use std::fmt;

use super::split_version;

/// Any component's version. `v1.34.5-1` and `v1.34.5-acp.1` are later builds of `v1.34.5`: only
/// `alpha`, `beta` and `rc` come before it. Numbers compare as numbers, and a leading `v` is ignored.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    text: String,
    numbers: Vec<u32>,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { numbers: split_version(text)?.0, text: text.to_owned() })
    }

    /// Major, minor and patch, with 0 for any that is left out.
    pub fn numbers(&self) -> [u32; 3] {
        std::array::from_fn(|index| self.numbers.get(index).copied().unwrap_or(0))
    }

    fn key(&self) -> impl Ord {
        let suffix = self.text.split_once(['-', '+']).map_or("", |(_, suffix)| suffix);
        let is_release = !["alpha", "beta", "rc"].iter().any(|stage| suffix.starts_with(stage));
        let runs = suffix.as_bytes().chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit());
        // Of two runs of digits, the longer is the larger.
        let runs: Vec<_> =
            runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run)).collect();
        (self.numbers(), self.numbers.get(3..).unwrap_or_default(), is_release, runs)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn builds_follow_their_release_and_previews_precede_it() {
        let ascending =
            "v1.0.9 v1.0.10 1.34.5-alpha.2 1.34.5-beta.1 1.34.5-rc.0 v1.34.5 v1.34.5-2 v1.34.5-10 1.34.5-acp.1 1.35";
        let versions: Vec<_> = ascending.split(' ').map(|text| Version::parse(text).unwrap()).collect();
        assert!(versions.is_sorted_by(|earlier, later| earlier < later));
        assert_eq!(Version::parse("v3.5.0"), Version::parse("3.5"));
    }
}
