//! What the project promises about itself: its manual, its shape, and what users have stored.

mod manual;
mod released;
mod stored;
mod structure;
