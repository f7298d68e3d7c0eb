//! Settings under which keepalived never takes the VIP, or takes it for nothing.
//!
//! It holds the address while `https://127.0.0.1:PORT/readyz` answers 200 to a caller with no credentials.

use std::net::IpAddr;

use crate::check::accepts::parse_go_bool;
use crate::check::files::scripts::scripts;
use crate::diagnostic::{Code, Findings, Place, Severity};
use crate::host::keepalived::{CHECK, CONFIGURATION};
use crate::model::{Cluster, ControlPlanePod, Pool, PoolRole, Vip, VipHolder, is_filled_later, is_within};
use crate::release::Component;
use crate::release::defaults::STATIC_PODS;
use crate::yaml::{Map, Value};

/// What is wrong, where, and the fix.
type Fault = (Severity, Place, String, &'static str);

const ALLOW_READYZ: &str = "to keep others out, allow only `/readyz`, `/livez`, `/healthz` and `cluster-info` under \
    `anonymous.conditions` of an AuthenticationConfiguration";

/// Whether our own check of the API server is in use, so that a refusal of it is reported here.
pub(crate) fn asks_anonymously(cluster: &Cluster, pool: &Pool) -> bool {
    let Some(Vip { holder: VipHolder::Keepalived { spreads, .. }, .. }) = &cluster.vip else { return false };
    // IPVS asks each server too, from the configuration itself.
    pool.file(CONFIGURATION).is_none() && (pool.file(CHECK).is_none() || *spreads)
}

pub(crate) fn check(cluster: &Cluster, findings: &mut Findings) {
    let Some(vip @ Vip { holder: VipHolder::Keepalived { .. }, .. }) = &cluster.vip else { return };
    for pool in cluster.pools.iter().take_while(|pool| pool.role == PoolRole::ControlPlane) {
        let refusals = asks_anonymously(cluster, pool).then(|| refusals(cluster, pool)).into_iter().flatten();
        for (severity, place, problem, help) in listening(cluster).into_iter().chain(refusals).chain(rival(pool, vip)) {
            findings
                .push(place.finding(severity, Code::UnreachableVip, problem).related(vip.span, "the VIP").help(help));
        }
    }
}

fn listening(cluster: &Cluster) -> Vec<Fault> {
    let (flags, port) = (&cluster.configuration().api_server.extra_args.0, cluster.endpoint.port);
    let bound = flags.get("bind-address").filter(|bound| !bound.parse().is_ok_and(|own: IpAddr| own.is_unspecified()));
    let bound = bound.map(|bound| {
        let problem = "the API server listens on one address, and keepalived needs it on both 127.0.0.1 and the VIP";
        (Severity::Error, Place::new(bound.span), problem.to_owned(), "remove `bind-address`")
    });
    let other = flags.get("secure-port").filter(|own| own.parse().is_ok_and(|own: u16| own != port)).map(|own| {
        let problem =
            format!("the API server listens on port {own}, and keepalived and the VIP's clients ask on {port}");
        (Severity::Error, Place::new(own.span), problem, "remove `secure-port`, and set the endpoint's `port`")
    });
    bound.into_iter().chain(other).collect()
}

fn refusals(cluster: &Cluster, pool: &Pool) -> Vec<Fault> {
    let api_server = &cluster.configuration().api_server;
    let flag = |name| api_server.extra_args.0.get(name).filter(|value| !is_filled_later(value));
    let settings = |name| {
        let path = flag(name)?;
        let file = pool.file(
            &ControlPlanePod::new(cluster, Component::ApiServer).node_path(path).unwrap_or_else(|| path.value.clone()),
        )?;
        Some((file.place(), file.documents()?.first()?.as_map()?.clone()))
    };
    let is_off = |value: &str| parse_go_bool(value) == Some(false);
    let turns_off = |text: &str| {
        let values = text.split("anonymous-auth=").skip(1);
        values.filter_map(|rest| rest.split(|next: char| !next.is_alphanumeric()).next()).any(is_off)
    };
    let patches = pool.bootstrap.files.iter().filter(|file| file.path.as_str().contains("/kube-apiserver"));
    let edits = scripts(pool).filter(|(script, _)| script.contains("kube-apiserver"));
    let mut edits = edits.chain(patches.filter_map(|file| Some((file.text()?, file.content_span))));
    let refused = (flag("anonymous-auth").filter(|value| is_off(value)).map(|value| Place::new(value.span)))
        .or_else(|| settings("authentication-config").filter(|(_, own)| bars_readyz(own)).map(|(place, _)| place))
        .map(|place| (Severity::Error, place))
        .or_else(|| edits.find(|(text, _)| turns_off(text)).map(|(_, span)| (Severity::Warning, Place::new(span))));

    // RBAC's `system:public-info-viewer` lets anyone read it.
    let allows = |mode: &str| ["RBAC", "AlwaysAllow"].contains(&mode.trim());
    let lacks_rbac = |own: &Map<'_>| {
        let authorizers = own.get("authorizers").map_or(&[][..], Value::items);
        !authorizers.iter().filter_map(|one| one.as_map()?.get("type")?.as_str()).any(allows)
    };
    let modes = api_server.extra_args.0.0.iter().filter(|(name, _)| name.value == "authorization-mode");
    let has_rbac = modes.flat_map(|(_, modes)| modes.split(',')).any(allows);
    let forbidden = (flag("authorization-mode").filter(|_| !has_rbac).map(|modes| Place::new(modes.span)))
        .or_else(|| settings("authorization-config").filter(|(_, own)| lacks_rbac(own)).map(|(place, _)| place));

    let problem =
        |cause| format!("keepalived asks `/readyz` with no credentials, and {cause}, so no node takes the VIP");
    let refused = refused.map(|(severity, place)| (severity, place, problem("this refuses it"), ALLOW_READYZ));
    let forbidden = forbidden.map(|place| (Severity::Warning, place, problem("no RBAC allows that"), "add `RBAC`"));
    refused.into_iter().chain(forbidden).collect()
}

fn bars_readyz(authentication: &Map<'_>) -> bool {
    let conditions = authentication.at("anonymous.conditions").map_or(&[][..], Value::items);
    let mut paths = conditions.iter().filter_map(|condition| condition.as_map()?.get("path")?.as_str());
    authentication.get("anonymous").is_some_and(|section| section.as_map().is_some())
        && (authentication.at("anonymous.enabled") != Some(&Value::Bool(true))
            || (!conditions.is_empty() && !paths.any(|path| path == "/readyz")))
}

fn rival(pool: &Pool, vip: &Vip) -> Option<Fault> {
    let address = vip.address.to_string();
    let mut pods = pool.bootstrap.files.iter().filter(|file| is_within(file.path.as_str(), STATIC_PODS));
    let holds = |text: &str| {
        text.contains("kube-vip") && text.split([' ', '"', '\'', '\n', ',', '}']).any(|word| word == address)
    };
    let file = pods.find(|file| file.text().is_some_and(holds))?;
    let problem = format!("kube-vip holds {address} too, and it and keepalived may choose different nodes");
    Some((Severity::Warning, Place::new(file.span), problem, "remove this file, or `vip`"))
}
