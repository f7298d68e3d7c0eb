//! The last results of a pure function, on one thread. A pool's machines come one after another, and most of what they
//! ask for is alike. A result is given again only for an equal argument, so no byte can depend on what came before.

use std::cell::RefCell;

/// A prime, so that lengths spread.
const SLOTS: usize = 251;

pub(crate) struct Memo<K>(RefCell<Vec<Option<(K, String)>>>);

impl<K> Memo<K> {
    pub const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// Appends the result for the argument that `is_same` picks, or else has `write` append it and give the argument.
    /// `hint` is cheap to get, and alike for equal arguments.
    pub fn append(
        &self,
        out: &mut String,
        hint: usize,
        is_same: impl Fn(&K) -> bool,
        write: impl FnOnce(&mut String) -> K,
    ) {
        let mut slots = self.0.borrow_mut();
        slots.resize_with(SLOTS, || None);
        match &mut slots[hint % SLOTS] {
            Some((argument, result)) if is_same(argument) => out.push_str(result),
            slot => {
                let start = out.len();
                *slot = Some((write(out), out[start..].to_owned()));
            }
        }
    }
}
