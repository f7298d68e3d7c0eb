//! Faults that the lab (tests/lab) found in real readers and on booted nodes, each pinned by a fast test.

mod support;

use support::*;

/// keepalived disables a check whose program is a link, as /bin/sh is, and then takes the VIP regardless.
#[test]
fn keepalived_runs_the_check_script_itself() {
    let node = Node::of(&preview(QUICKSTART), "cp-2.example.org");
    let mut lines = node.text("/etc/keepalived/keepalived.conf").lines();
    let command = lines.find_map(|line| line.trim().strip_prefix("script ")).unwrap().trim_matches('"');
    assert!(node.text(command).starts_with("#!/bin/sh\n"));
    assert_eq!(node.files[command].mode, 0o755);
}
