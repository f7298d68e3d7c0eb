//! Packages and images from a source that is retired, or of another minor than the machine's.

use super::content::Content;
use super::node::Node;
use super::shell::Phase;
use crate::diagnostic::{Code, Finding, Findings, Span};
use crate::model::{Cluster, given};
use crate::release::{Minor, retired_sources};

/// What comes before the version in the address of a repository, and of a program.
const REPOSITORY: &str = ":/stable:/v";
const DOWNLOADS: [&str; 2] = ["dl.k8s.io/release/v", "dl.k8s.io/v"];
const PROGRAMS: [&str; 2] = ["kubelet", "kubeadm"];

fn retired([source, fate, advice]: [&str; 3], span: Span) -> Finding {
    let name = source.split(' ').next().unwrap_or(source).trim_end_matches(['/', '-']);
    Finding::warning(Code::RetiredSource, span, format!("`{name}` {fate}")).help(advice)
}

/// The fields that name a registry or a repository.
pub(super) fn check_repositories(cluster: &Cluster, findings: &mut Findings) {
    let written = cluster.configuration();
    let etcd = written.etcd.local.iter().map(|local| &local.image_repository);
    let images = [&written.image_repository, &written.dns.image_repository].into_iter().chain(etcd).filter_map(given);
    let packages = cluster.pools.iter().filter_map(|pool| pool.software.install.as_ref()?.packages.as_ref());
    let packages =
        packages.flat_map(|own| &own.repositories).map(|own| (format!("{} {}", own.url, own.suite), own.span));
    for (text, span) in images.map(|image| (image.value.clone(), image.span)).chain(packages) {
        let text = text.split_once("://").map_or(text.as_str(), |(_, rest)| rest);
        findings.extend(retired_sources().find(|[source, ..]| text.starts_with(source)).map(|row| retired(row, span)));
    }
}

/// Each place of `text` outside a comment, with the line's parts before it and from it on.
fn places<'c>(content: &'c Content, text: &'c str) -> impl Iterator<Item = (Span, &'c str, &'c str)> {
    let whole = content.text();
    let places = memchr::memmem::find_iter(whole.as_bytes(), text).take(20).map(move |at| {
        let [before, after] =
            [whole[..at].rsplit('\n').next(), whole[at..].lines().next()].map(Option::unwrap_or_default);
        (Span::local(at..at + text.len()), before, after)
    });
    places.filter(|(_, before, _)| !before.trim_start().starts_with('#'))
}

pub(super) fn check(node: &mut Node<'_>) {
    let mut found = Vec::new();
    for row @ [source, ..] in retired_sources() {
        for content in node.texts.iter().filter(|content| content.text().contains(source)) {
            // A registry is also named to give it a mirror, to replace it, or to tag an image that is there.
            let is_used = |(_, before, after): &(Span, &str, &str)| {
                let is_whole = !source.ends_with(".gcr.io") || after[source.len()..].starts_with('/');
                let is_own = !before.ends_with(|last: char| last.is_alphanumeric() || last == '.')
                    && (!before.ends_with('/') || before.ends_with("//"));
                is_whole && is_own && !["sed ", " tag "].iter().any(|word| before.contains(word))
            };
            found.extend(places(content, source).find(is_used).map(|(span, ..)| content.place(retired(row, span))));
        }
    }
    found.extend(skew(node));
    node.findings.extend(found);
}

fn minor_at(text: &str) -> Option<Minor> {
    let digits = text.strip_prefix("1.")?;
    Minor::parse(&text[..2 + digits.find(|own: char| !own.is_ascii_digit()).unwrap_or(digits.len())])
}

fn skew(node: &Node<'_>) -> Vec<Finding> {
    let finding = |content: &Content, span, what: &str, minor: Minor| {
        let message = format!("{what} is of {minor}, and the machines run {}", node.minor);
        let finding = content.place(Finding::warning(Code::PackageSkew, span, message).help("change both together"));
        finding.related(node.pool.version.span, "their version")
    };
    let (mut found, mut repositories, mut installs) = (Vec::new(), Vec::new(), false);
    let is_installer = |program: &str| ["apt-get", "apt", "yum", "dnf", "tdnf", "zypper"].contains(&program);
    for step in node.steps.iter().filter(|step| step.phase != Phase::Unseen && is_installer(step.call.program())) {
        for (word, rest) in step
            .call
            .operands()
            .filter_map(|word| Some((word, PROGRAMS.iter().find_map(|own| word.text.strip_prefix(own))?)))
        {
            installs = true;
            let minor = rest.strip_prefix(['=', '-']).and_then(minor_at).filter(|minor| *minor != node.minor);
            found.extend(minor.map(|minor| finding(&step.content, word.span(), "this package", minor)));
        }
    }
    for content in &node.texts {
        // All minors have one key, and CRI-O has its own versions.
        let own = places(content, REPOSITORY)
            .filter(|(_, before, after)| before.ends_with("core") && !after.contains(".key"));
        repositories
            .extend(own.filter_map(|(span, _, after)| Some((content, span, minor_at(&after[REPOSITORY.len()..])?))));
        for (start, (span, _, after)) in
            DOWNLOADS.iter().flat_map(|start| places(content, start).map(move |place| (start, place)))
        {
            let minor = minor_at(&after[start.len()..])
                .filter(|minor| *minor != node.minor && PROGRAMS.iter().any(|own| after.contains(own)));
            found.extend(minor.map(|minor| finding(content, span, "this download", minor)));
        }
    }
    if installs && found.is_empty() && repositories.iter().all(|(.., minor)| *minor != node.minor) {
        found.extend(
            repositories.into_iter().map(|(content, span, minor)| finding(content, span, "this repository", minor)),
        );
    }
    found
}
