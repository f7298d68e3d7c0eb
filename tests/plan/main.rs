//! Plans, state, slots, upgrades and key rotation.

#[path = "../support/mod.rs"]
mod support;

mod classes;
#[cfg(feature = "cli")]
mod cli;
mod compare;
mod completeness;
mod disks;
mod dumps;
mod first_boot;
mod harness;
mod identity;
mod in_place;
mod keys;
mod losses;
mod mismatches;
mod properties;
mod refusals;
mod releases;
mod samples;
mod scratch_root;
mod simulator;
mod site;
mod slots;
mod standalone;
mod state;
mod text;
mod triggers;
mod upgrade;
mod verdicts;
