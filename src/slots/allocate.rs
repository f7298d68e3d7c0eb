//! Which slot each replica of a consumer takes. Takes datacenters and counts, and gives indices.

/// A slot as allocation sees it.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub datacenter: Option<&'a str>,
    /// Another consumer of the pool has it.
    pub is_taken: bool,
    pub standing: Standing,
}

/// What is known of a slot in a running cluster, in the order in which a consumer takes slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// One of the consumer's machines is in it.
    Own,
    Released,
    #[default]
    Available,
    /// Another consumer's machine, or a disk that is still attached, must go first.
    Busy,
}

/// Where a consumer's machines may go.
#[derive(Default)]
pub(crate) struct Demand<'a> {
    pub replicas: usize,
    /// The datacenter that the machine template insists on.
    pub datacenter: Option<&'a str>,
    /// The datacenter of each failure domain to spread over. None means anywhere.
    pub domains: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub slot: usize,
    pub domain: Option<usize>,
}

impl Demand<'_> {
    /// Whether a machine could ever take this slot. There is no fallback to another datacenter.
    pub fn accepts(&self, slot: Candidate<'_>) -> bool {
        !slot.is_taken
            && self.datacenter.is_none_or(|datacenter| slot.datacenter == Some(datacenter))
            && (self.domains.is_empty() || self.domains.iter().any(|&domain| slot.datacenter == Some(domain)))
    }
}

/// Leaves running machines where they are, and gives each further replica the first free slot of the
/// emptiest failure domain. The claims come in slot order, and are fewer than the replicas if the slots run out.
pub(crate) fn allocate(slots: &[Candidate<'_>], demand: &Demand<'_>) -> Vec<Claim> {
    let mut free: Vec<usize> = (0..slots.len()).filter(|&index| demand.accepts(slots[index])).collect();
    free.sort_by_key(|&index| slots[index].standing);
    let mut claims = Vec::new();
    if demand.domains.len() <= 1 {
        let domain = demand.domains.first().map(|_| 0);
        claims.extend(free.drain(..).take(demand.replicas).map(|slot| Claim { slot, domain }));
    }
    let mut machines_in = vec![0; demand.domains.len()];
    while claims.len() < demand.replicas {
        let first_free = |domain: usize| {
            let position = free.iter().position(|&slot| slots[slot].datacenter == Some(demand.domains[domain]))?;
            Some((slots[free[position]].standing != Standing::Own, machines_in[domain], position, domain))
        };
        let Some((_, _, position, domain)) = (0..demand.domains.len()).filter_map(first_free).min() else { break };
        machines_in[domain] += 1;
        claims.push(Claim { slot: free.remove(position), domain: Some(domain) });
    }
    claims.sort_by_key(|claim| claim.slot);
    claims
}

#[cfg(test)]
mod tests {
    use super::{Candidate, Demand, Standing, allocate};

    fn taken(datacenters: &[&'static str], demand: &Demand<'_>) -> Vec<usize> {
        let slots: Vec<_> = datacenters
            .iter()
            .map(|&name| Candidate { datacenter: Some(name), is_taken: false, standing: Standing::Available })
            .collect();
        allocate(&slots, demand).iter().map(|claim| claim.slot).collect()
    }

    #[test]
    fn replicas_spread_over_domains_before_any_gets_a_second() {
        let demand = Demand { replicas: 3, datacenter: None, domains: vec!["a", "b", "c"] };
        assert_eq!(taken(&["a", "a", "a", "b", "c"], &demand), [0, 3, 4]);
    }

    #[test]
    fn a_domain_without_a_free_slot_is_skipped() {
        let demand = Demand { replicas: 3, datacenter: None, domains: vec!["a", "b"] };
        assert_eq!(taken(&["a", "x", "a", "a"], &demand), [0, 2, 3]);
    }

    #[test]
    fn the_template_and_the_domain_must_both_agree() {
        let demand = Demand { replicas: 2, datacenter: Some("a"), domains: vec!["b"] };
        assert_eq!(taken(&["a", "b"], &demand), [0usize; 0]);
    }
}
