//! What is done once for many machines or documents gives the bytes that doing it for each would.

use capiler::{Machine, Model, Options};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::support;

/// Its machines differ in ways that keep the length of a script, as well as in others.
fn cluster(name: &str, network: u32, random: &mut ChaCha8Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.next_u32() as usize % choices.len()];
    let head = |kind, own| format!("---\napiVersion: capiler.dev/v1\nkind: {kind}\nmetadata: {{name: {own}}}\nspec:\n");
    let mut text = head("NodeCluster", name.to_owned());
    text += &format!(
        "  version: v1.34.3\n  endpoint: {{host: 10.{network}.0.200}}\n  dns: {}\n",
        pick(&["null", "{nameservers: [10.0.0.2]}", "{nameservers: [10.0.0.3]}"])
    );
    for (pool, (role, machines)) in [("control-plane", 3), ("worker", 5), ("worker", 4)].into_iter().enumerate() {
        let script = pick(&["echo a", "echo b", "echo {{", "echo \\t"]);
        text += &head("NodePool", format!("{name}-{pool}"));
        text += &format!(
            "  cluster: {name}\n  role: {role}\n  format: {}\n",
            pick(&["cloud-config", "cloud-config", "ignition"])
        );
        text +=
            &format!("  kubeadm: {{files: [{{path: /etc/own, content: \"#!/bin/sh\\n{script}\\n\"}}]}}\n  machines:\n");
        for number in 1..=machines {
            let disk = format!(
                "{{name: data, serial: {}, mountPath: {}}}",
                pick(&["s1", "s2"]),
                pick(&["/srv/a", "/srv/b", "/var/lib/containerd"])
            );
            let disks = if pick(&["", "disk", "disk"]).is_empty() { "" } else { &disk };
            text += &format!(
                "    - {{hostname: {name}-{pool}-{number}, address: 10.{network}.0.{}/24, disks: [{disks}]}}\n",
                10 * pool + number
            );
        }
    }
    text
}

fn files(machine: Machine<'_>) -> Vec<(&'static str, Vec<u8>)> {
    machine.render().unwrap().files().map(|(name, content)| (name, content.to_vec())).collect()
}

#[test]
fn a_machine_of_a_fleet_equals_the_same_machine_rendered_alone() {
    for seed in 0..3 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let clusters = Vec::from_iter((0..9).map(|number| cluster(&format!("c{number}"), number, random)));
        let fleet = support::try_compile(&clusters.concat(), &Options::new()).unwrap();
        let apart: Vec<Model> = clusters.iter().map(|cluster| support::preview(cluster)).collect();
        assert_eq!(fleet.machines().count(), 9 * 12);
        for (machine, alone) in fleet.machines().zip(apart.iter().flat_map(Model::machines)) {
            // A new thread remembers nothing.
            let plain = std::thread::scope(|scope| scope.spawn(|| files(alone)).join().unwrap());
            assert!(files(machine) == plain, "seed {seed}, {}", machine.name());
        }
    }
}
