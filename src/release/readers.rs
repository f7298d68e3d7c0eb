//! What the programs that read a node's files do in each minor, and where they are no longer to be had.

use super::Minor;
use super::table::Table;

const RETIRED: Table = Table(include_str!("../../data/contents/retired.csv"));

impl Minor {
    /// Whether it is newer than any whose programs were asked, and so may know more options and plugins.
    pub fn is_after_lab(self) -> bool {
        self.0 >= 35
    }

    /// Whether the kubelet takes its cgroup driver from a runtime that tells it, as containerd 2 does.
    pub fn asks_runtime_for_cgroup_driver(self) -> bool {
        self.0 >= 31
    }

    /// Whether `admin.conf` gets its rights from a binding that `kubeadm init` makes through the endpoint.
    pub fn has_super_admin(self) -> bool {
        self.0 >= 29
    }

    /// Whether the kubelet refuses a static pod that refers to a Secret, a ConfigMap or the like.
    pub fn refuses_static_pod_references(self) -> bool {
        self.0 >= 34
    }

    /// Whether the kubelet exits on cgroup v1 unless told not to.
    pub fn fails_on_cgroup_v1(self) -> bool {
        self.0 >= 35
    }
}

/// The start of each address, what became of it, and what to use.
pub(crate) fn retired_sources() -> impl Iterator<Item = [&'static str; 3]> {
    static ROWS: std::sync::LazyLock<Vec<[&str; 3]>> = std::sync::LazyLock::new(|| {
        RETIRED.rows().map(|row| ["source", "fate", "advice"].map(|column| row.cell(column))).collect()
    });
    ROWS.iter().copied()
}
