//! The files that the kubelet reads. Upstream: `pkg/kubelet/config/common.go` and `pkg/apis/core/validation`.

use std::sync::LazyLock;

use super::kube_vip;
use crate::check::accepts::quantity;
use crate::check::contents::node;
use crate::check::contents::reading::{Pick, Read, Reader, Reading};
use crate::check::contents::shapes::Shapes;
use crate::diagnostic::{Code, Finding};
use crate::model::is_filled_later;
use crate::release::Component;
use crate::release::defaults::STATIC_PODS;
use crate::yaml::Node;

static SHAPES: LazyLock<Shapes> =
    LazyLock::new(|| Shapes::parse(include_str!("../../../../data/contents/kubelet.shapes")));

pub(super) const READER: Reader = Reader {
    program: "the kubelet",
    pick: Pick::Path(|path| {
        path.rsplit_once('/').is_some_and(|(directory, name)| directory == STATIC_PODS && !name.starts_with('.'))
    }),
    read: |reading| _ = read(reading),
    settle,
};

pub(super) const CREDENTIAL_PROVIDERS: Reader = Reader {
    program: "the kubelet",
    pick: Pick::Flag(Component::Kubelet, "image-credential-provider-config"),
    read: |reading| _ = SHAPES.read("CredentialProviderConfig", reading),
    settle: |_, _| {},
};

/// A static pod cannot read other objects.
const OF_POD: [&str; 3] = ["serviceAccountName", "imagePullSecrets", "resourceClaims"];
const OF_VOLUME: [&str; 3] = ["secret", "configMap", "persistentVolumeClaim"];

fn read(reading: &mut Reading<'_>) -> Option<()> {
    // An empty file only keeps the directory.
    reading.text.lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'))?;
    let (first, _) = reading.yaml()?;
    if first.known("kind").is_some_and(|kind| !kind.eq_ignore_ascii_case("Pod"))
        && first.at("spec.containers").is_none()
    {
        reading.note("kind", "", first.get("kind")?.span);
        return None;
    }
    let root = SHAPES.read("Pod", reading)?;
    let spec = root.get("spec")?;
    let volumes = spec.items_at("volumes");
    let mut references: Vec<_> = OF_POD.iter().map(|key| (spec, *key)).collect();
    references.extend(volumes.iter().flat_map(|volume| OF_VOLUME.map(|key| (volume, key))));
    for container in spec.items_at("containers").iter().chain(spec.items_at("initContainers")) {
        mounts(container, volumes, reading);
        resources(container, reading);
        let ports = ["liveness", "readiness", "startup"].map(|kind| container.at(&format!("{kind}Probe.httpGet.port")));
        for port in ports.into_iter().flatten().filter(|port| port.integer().is_none()) {
            if port.text().is_some_and(|text| text.parse::<u16>().is_ok()) {
                reading.refuse(port.span, "a `port` in quotes is a name, and needs a letter", "remove the quotes");
            }
        }
        for port in container.items_at("ports").iter().filter(|_| spec.is_true_at("hostNetwork")) {
            let [host, own] = ["hostPort", "containerPort"].map(|key| port.get(key).and_then(Node::integer));
            if host.zip(own).is_some_and(|(host, own)| host != 0 && host != own) {
                let problem = "with `hostNetwork`, `hostPort` must be the same as `containerPort`";
                reading.refuse(port.key_span("hostPort")?, problem, "remove it");
            }
        }
        let sources = container.items_at("env").iter().filter_map(|variable| variable.get("valueFrom"));
        references.extend(sources.flat_map(|source| ["secretKeyRef", "configMapKeyRef"].map(|key| (source, key))));
        references.push((container, "envFrom"));
    }
    let is_given = |node: &Node<'_>| node.text() != Some("") && node.items().is_none_or(|items| !items.is_empty());
    for (holder, key) in references.into_iter().filter(|(holder, key)| holder.get(key).is_some_and(is_given)) {
        let report = if reading.minor.refuses_static_pod_references() { Reading::refuse } else { Reading::doubt };
        let problem = format!("a static pod cannot have `{key}`, and from 1.34 the kubelet does not start it");
        report(reading, holder.key_span(key)?, problem, "use a file of the node's, through a `hostPath`");
    }
    kube_vip::note(spec, reading);
    Some(())
}

fn settle(node: &mut node::Node<'_>, files: &[Read]) {
    for (file, note) in files.iter().filter_map(|file| Some((file, file.last("kind")?))) {
        // The kubelet only logs it, so it does no harm to keep a file there for `kubectl`.
        if !node.commands_mention("kubectl") {
            let finding =
                Finding::error(Code::RefusedContent, note.span, "the kubelet runs only a Pod from this directory");
            node.report(&file.content, finding.help("keep the file elsewhere, and apply it with a command"));
        }
    }
    kube_vip::settle(node, files);
}

fn mounts(container: &Node<'_>, volumes: &[Node<'_>], reading: &mut Reading<'_>) {
    let names = || volumes.iter().filter_map(|volume| volume.text_at("name"));
    for mount in container.items_at("volumeMounts") {
        let Some((name, node)) = mount.known("name").zip(mount.get("name")) else { continue };
        if !names().any(|own| own == name || is_filled_later(own)) && !reading.has_errors() {
            reading.refuse(node.span, format!("the pod has no volume {}", reading.quote(name)), "add it to `volumes`");
        }
    }
}

fn resources(container: &Node<'_>, reading: &mut Reading<'_>) -> Option<()> {
    let amount = |node: &Node<'_>| quantity(node.text()?);
    let limits = container.at("resources.limits")?;
    for (key, request) in container.at("resources.requests")?.entries()? {
        if amount(request).zip(limits.get(key.text()?).and_then(amount)).is_some_and(|(request, limit)| request > limit)
        {
            reading.refuse(request.span, "this request is above its limit", "lower it, or raise the limit");
        }
    }
    Some(())
}
