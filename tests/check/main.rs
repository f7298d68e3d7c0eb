//! The rules, and the commands that report and explain them.

#[path = "../support/mod.rs"]
mod support;

mod catalogue;
mod clusters;
mod disks;
mod input;
mod kubernetes;
mod manifests;
mod network;
mod node;
mod secrets;
mod values;
