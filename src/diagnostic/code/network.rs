//! Codes for names and addresses.

macro_rules! network {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Names and addresses" {
            DuplicateAddress = "duplicate-address" {
                summary: "Two machines, or a machine and the VIP, have one address.",
                reason: "Both answer for it, so each loses traffic, and the later Node never becomes ready.",
                example: "- {hostname: cp-1, address: 192.0.2.11/24}\n\
                    - {hostname: worker-1, address: 192.0.2.11/25}",
                fix: "Give each its own. Spare slots count, since a rollout fills them.",
            }
            DuplicateHostname = "duplicate-hostname" {
                summary: "Two machines have one host name or node name.",
                reason: "kubeadm refuses to join under the name of a Node that is ready, and takes over one that is \
                    not.",
                example: "- hostname: db.rack1.example.org\n- hostname: db.rack2.example.org",
                fix: "Make the names differ in their first label, or set the Node's name.",
            }
            AddressFamily = "address-family" {
                summary: "An address is of the wrong family for its use.",
                reason: "The API server exits unless its address is of the first service range's family, and a route \
                    needs a gateway of its own family.",
                example: "services: [\"fd00:2::/112\", 10.96.0.0/16]   # the machines have only IPv4",
                fix: "Put the machines' family first, or give them an address of the other.",
            }
            TooManyNameservers = "too-many-nameservers" {
                summary: "There are more nameservers than the resolver uses.",
                reason: "glibc and the kubelet use the first three, and the kubelet reports the rest in an event for \
                    each pod.",
                example: "nameservers: [192.0.2.2, 192.0.2.3, 192.0.2.4, 192.0.2.5]",
                fix: "Keep three.",
            }
            VipNeedsPlatform = "vip-needs-platform" {
                summary: "The VIP lasts one boot, and the platform must take it over.",
                reason: "In the `alive` mode only the first node holds the address, until Alauda's Alive module is \
                    installed. Anywhere else the API is lost at that node's first reboot.",
                example: "controlPlaneLoadBalancer: {type: internal, host: 192.0.2.10, port: 6443, vrid: 51}",
                fix: "Off that platform, set `endpoint.vip.mode: keepalived` in a ClusterSettings.",
            }
        }}
    };
}
