//! Codes for machines that a controller binds.

macro_rules! controller {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Machines in a management cluster" {
        }}
    };
}
