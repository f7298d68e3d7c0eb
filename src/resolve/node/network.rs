//! The parts of a NIC that every kind of slot has.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use crate::diagnostic::{Code, Finding};
use crate::manifest::common;
use crate::manifest::common::Number;
use crate::model::{Family, Hostname, Nic, Resolver, Route, Word, number_in, parse_address, parse_range};
use crate::resolve::Context;
use crate::yaml::Text;

/// The first NIC's default route gets this metric, and each later NIC's one more, so that a second
/// gateway never takes the node's traffic.
const FIRST_DEFAULT_METRIC: u32 = 100;

/// The name that providers give the NIC at `index` unless told otherwise.
pub(crate) fn default_nic_name(index: usize) -> Word {
    Word::generated(format!("eth{index}"))
}

impl Context<'_> {
    pub(crate) fn nic_named(&mut self, name: Option<&Text>, index: usize) -> Nic {
        let nic = Nic::new(self.optional(name, Word::interface).unwrap_or_else(|| default_nic_name(index)));
        Nic { span: name.map_or(nic.span, |name| name.span), ..nic }
    }

    /// Adds a default route to the NIC at `index`, whose addresses must already be there.
    pub(crate) fn add_gateway(&mut self, nic: &mut Nic, index: usize, gateway: Option<&Text>) {
        let Some(gateway) = self.optional(gateway, parse_address) else { return };
        let anywhere: IpAddr =
            if gateway.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let to = IpNet::new_assert(anywhere, 0);
        if nic.routes.iter().any(|route| route.to == to) {
            let message = format!("`{}` has two {} gateways", nic.name, Family::of(gateway.value));
            return self.report(Finding::error(Code::ConflictingFields, gateway.span, message).help("keep one"));
        }
        let metric = Some(FIRST_DEFAULT_METRIC + index as u32);
        nic.routes.reserve_exact(1);
        nic.routes.push(Route {
            to,
            via: gateway.value,
            metric,
            on_link: is_off_range(nic, gateway.value),
            span: gateway.span,
        });
    }

    pub(crate) fn add_routes(&mut self, nic: &mut Nic, routes: &[common::Route]) {
        for route in routes {
            let via = self.take(parse_address(&route.via));
            let metric =
                self.optional(route.metric.as_ref(), |metric| number_in(metric, "metric", 0..=u32::MAX.into()));
            let to = match (route.to.as_str(), via) {
                ("default", Some(via)) => IpNet::new(via.value, 0).ok(),
                (bare, _) => bare.parse::<IpAddr>().ok().map(IpNet::from),
            };
            let to = to.or_else(|| self.take(parse_range(&route.to)).map(|range| range.value));
            let (Some(to), Some(via)) = (to, via) else { continue };
            if Family::of(to.addr()) != Family::of(via.value) {
                let message = format!("a route to `{to}` cannot go by `{via}`");
                self.report(
                    Finding::error(Code::AddressFamily, via.span, message).help("use a gateway of the same family"),
                );
            }
            nic.routes.push(Route {
                to: to.trunc(),
                via: via.value,
                metric,
                on_link: is_off_range(nic, via.value),
                span: via.span,
            });
        }
    }

    pub(crate) fn mtu(&mut self, mtu: Option<&Number>) -> Option<u16> {
        self.optional(mtu.filter(|mtu| mtu.value != 0), |mtu| number_in(mtu, "mtu", 576..=65535))
    }

    pub(crate) fn resolver(&mut self, nameservers: &[Text], search: &[Text]) -> Resolver {
        let mut addresses = Vec::with_capacity(nameservers.len());
        for address in self.each(nameservers, parse_address) {
            if !addresses.contains(&address.value) {
                addresses.push(address.value);
            }
        }
        let domain =
            |text: &Text| Hostname::parse(&text.with(text.trim_end_matches('.').to_lowercase()), "search domain");
        let span = nameservers.first().map(|first| first.span).unwrap_or_default();
        Resolver { nameservers: addresses, search: self.each(search, domain), options: Vec::new(), span }
    }
}

/// Whether the kernel would refuse `gateway` as unreachable unless told that it is on the link.
fn is_off_range(nic: &Nic, gateway: IpAddr) -> bool {
    let is_link_local = matches!(gateway, IpAddr::V6(address) if address.is_unicast_link_local());
    !is_link_local
        && nic.address_of(Family::of(gateway)).is_some()
        && !nic.addresses.iter().any(|address| address.contains(&gateway))
}
