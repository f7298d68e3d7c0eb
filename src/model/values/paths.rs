//! Paths that can be searched for those that lie above or below another.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use super::is_within;

pub(crate) struct Paths<T = ()>(BTreeMap<String, T>);

impl<T> Paths<T> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// The first value for a path stays.
    pub fn insert(&mut self, path: &str, value: T) {
        self.0.entry(path.to_owned()).or_insert(value);
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    /// Those of the directories above `path`, and its own.
    fn above(&self, path: &str) -> impl Iterator<Item = (&String, &T)> {
        // Mostly there are a few, and it is quicker to try each than each directory.
        let is_few = self.0.len() <= 8;
        let by_entry = is_few.then(|| self.0.iter().filter(move |(own, _)| is_within(path, own)));
        let by_directory = (!is_few).then(|| {
            let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
            ends.filter_map(move |end| self.0.get_key_value(&path[..end]))
        });
        by_entry.into_iter().flatten().chain(by_directory.into_iter().flatten())
    }

    /// Whether `path` is one of these, or lies below one.
    pub fn holds(&self, path: &str) -> bool {
        self.above(path).next().is_some()
    }

    /// Those that could not be files beside a file at `path`.
    pub fn nesting(&self, path: &str) -> impl Iterator<Item = (&String, &T)> {
        let later =
            self.0.range::<str, _>((Excluded(path), Unbounded)).take_while(move |(own, _)| own.starts_with(path));
        self.above(path).chain(later.filter(move |(own, _)| is_within(own, path)))
    }
}

impl<'a> FromIterator<&'a str> for Paths {
    fn from_iter<I: IntoIterator<Item = &'a str>>(paths: I) -> Self {
        Self(paths.into_iter().map(|path| (path.trim_end_matches('/').to_owned(), ())).collect())
    }
}
