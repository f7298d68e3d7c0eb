//! Codes that take two sets of manifests, or state, to decide.

macro_rules! plan {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Plans and upgrades" {
        }}
    };
}
