//! ISO images, guestinfo, bootstrap Secrets, and size limits.

use capiler::{Code, Format, Medium, Options, Report};

use crate::support::*;

/// Text that gzip can shrink by no more than a quarter.
fn noise(length: usize) -> String {
    let mut state = 1_u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+_"[(state >> 58) as usize])
    };
    (0..length).map(|_| next()).collect()
}

fn worker(content: &str, limit: usize, options: Options) -> Result<Node, Report> {
    let pool = format!("kubeadm: {{files: [{{path: /big, content: {content}}}]}}");
    let model = try_compile(&small_cluster(&format!("userDataLimit: {limit}"), &pool), &options)?;
    let machine = model.slot("c", "w").unwrap();
    model.verify(&[machine])?;
    Ok(Node::read(machine.render().unwrap(), machine.format()))
}

fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.windows(needle.len()).any(|window| window == needle)
}

#[test]
fn an_iso_has_its_readers_label_and_the_same_bytes_every_time() {
    for (format, label) in [(Format::CloudConfig, "cidata"), (Format::Ignition, "ignition")] {
        let render = || worker("x", 100_000, Options::new().format(format).medium(Medium::Iso)).unwrap().rendered;
        let (first, second) = (render(), render());
        let image = first.file("seed.iso").unwrap();
        assert!(image[0x8028..].starts_with(label.as_bytes()) && contains(image, first.user_data().as_bytes()));
        assert!(Some(image) == second.file("seed.iso"));
    }
}

#[test]
fn guestinfo_carries_the_userdata_and_the_network() {
    let node = worker("x", 100_000, Options::new().medium(Medium::GuestInfo)).unwrap();
    let values = node.beside("guestinfo.json");
    assert_eq!(unbase64(&values["guestinfo.userdata"]), node.rendered.user_data().as_bytes());
    assert_eq!([&values["guestinfo.userdata.encoding"], &values["guestinfo.metadata.encoding"]], ["base64"; 2]);
    let metadata: Value = serde_yaml::from_slice(&unbase64(&values["guestinfo.metadata"])).unwrap();
    assert_eq!((&metadata["instance-id"], &metadata["network"]), (&"w".into(), &node.beside("network-config")));
}

#[test]
fn a_bootstrap_secret_has_value_and_format() {
    let node = Node::of(&try_compile(DCS, &Options::new().medium(Medium::Secret)).unwrap(), "plant-cp-1");
    let secret = node.beside("secret.yaml");
    assert_eq!(
        secret["metadata"],
        yaml("{name: plant-cp-1, namespace: clusters, labels: {cluster.x-k8s.io/cluster-name: plant}}")
    );
    assert_eq!(
        [unbase64(&secret["data"]["format"]), unbase64(&secret["data"]["value"])],
        [b"ignition", node.rendered.user_data().as_bytes()]
    );
}

#[test]
fn gzip_is_used_only_when_needed_and_where_the_reader_takes_it() {
    let (big, with) = ("x".repeat(50_000), |format, medium| Options::new().format(format).medium(medium));
    let plain = worker(&big, 16_384, Options::new()).unwrap().rendered;
    assert_eq!(gunzip(plain.file("user-data.gz").unwrap()), plain.user_data().as_bytes());
    assert!(worker("x", 16_384, Options::new()).unwrap().rendered.file("user-data.gz").is_none());

    let ignition = worker(&big, 16_384, with(Format::Ignition, Medium::GuestInfo)).unwrap();
    let values = ignition.beside("guestinfo.json");
    assert_eq!(values["guestinfo.ignition.config.data.encoding"], "gzip+base64");
    assert_eq!(gunzip(&unbase64(&values["guestinfo.ignition.config.data"])), ignition.rendered.user_data().as_bytes());

    assert!(worker(&big, 16_384, with(Format::CloudConfig, Medium::Iso)).is_ok());
    assert!(worker(&big, 16_384, with(Format::Ignition, Medium::Iso)).is_err());
    assert!(worker(&big, 16_384, with(Format::CloudConfig, Medium::Secret)).is_err());
}

#[test]
fn too_much_is_an_error_that_names_the_limit_and_the_largest_part() {
    let report = worker(&noise(20_000), 16_384, Options::new()).err().unwrap();
    assert_eq!(codes(&report), [Code::UserDataTooLarge]);
    let message = report.diagnostics()[0].message();
    assert!(message.contains("limit is 16384") && message.contains("parts are /big (20000 bytes)"), "{message}");
}

#[test]
fn a_preview_is_measured_as_if_it_had_real_keys() {
    let manifests = |limit: usize| small_cluster(&format!("userDataLimit: {limit}"), "");
    let (options, init) =
        (Options::new().medium(Medium::Secret), |model: &capiler::Model| model.machines().next().unwrap().render());
    let mut real = try_compile(&manifests(1 << 20), &options.clone().bootable(now())).unwrap();
    drop(real.create_secrets(now(), SEED).unwrap());
    let size = init(&real).unwrap().user_data().len();
    assert!(init(&try_compile(&manifests(size - 1), &options).unwrap()).is_err());
    assert!(init(&try_compile(&manifests(size + size / 10), &options).unwrap()).is_ok());
}
