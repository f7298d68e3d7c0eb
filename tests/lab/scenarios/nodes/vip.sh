# shellcheck shell=bash
# The one-boot VIP, and IPVS.

test_one_boot_vip() {
  local format vm
  without_control_plane
  use_manifests dcs.yaml
  require 'the manifests render' render "$RUN/dcs-init" --format cloud-config
  start_container dcs-init "$RUN/dcs-init/lab/dcs-cp-1"
  check 'in a container, a whole kubeadm init succeeds through the one-boot VIP' bootstraps dcs-init 300
  cut_power dcs-init

  use_manifests one-boot-vip.yaml
  for format in ignition cloud-config; do
    vm=${format::3}-init
    require 'the manifests render' render "$RUN/$vm" --format "$format" --media iso
    start_vm "$vm" "$RUN/$vm/lab/one-boot" "$CONTROL_PLANE_DISK" 192.0.2.41
    require "$format: the init VM bootstraps" bootstraps "$vm" "$BOOT_LIMIT"
    check "$format: it holds the VIP" holds_vip "$vm"
    require "$format: it reboots" reboots "$vm"
    check "$format: the VIP is gone" prints '' vip_holders "$vm"
    cut_power "$vm"
  done
}

# The host's kernel may have no IPVS, so the VM directs, and containers rendered without it serve.
test_ipvs() {
  need_control_plane
  use_manifests ipvs-director.yaml
  require 'the manifests render' render "$RUN/ipvs" --media iso
  start_vm director "$RUN/ipvs/lab/cp-3" "$CONTROL_PLANE_DISK" 192.0.2.13
  power_on_together cp-2
  require 'a second control plane joins in a container' bootstraps cp-2 420
  require 'the VM bootstraps' bootstraps director "$BOOT_LIMIT"
  require 'it is left as the only candidate for the VIP, and takes it' leave_vip_to_director
  check 'connections to the VIP reach both API servers' eventually 180 prints 'cp-1 cp-2' backends_reached
  check 'kubectl works through it' eventually 60 kubectl get nodes
  check 'one API server is stopped' stop_api_server cp-2
  check 'connections reach the other, and none fails' eventually 120 prints cp-1 backends_reached
  cut_power director
  cut_power cp-2
  without_control_plane
}

leave_vip_to_director() {
  on cp-1 rm /etc/kubernetes/manifests/keepalived.yaml
  on cp-2 rm /etc/kubernetes/manifests/keepalived.yaml
  eventually 300 prints director vip_holders director cp-1 cp-2
}

# An API server's certificate names its node.
backends_reached() {
  for _ in {1..12}; do
    timeout 10 openssl s_client -connect "$VIP:6443" </dev/null 2>/dev/null |
      openssl x509 -noout -ext subjectAltName | grep -o 'cp-[0-9]'
  done | sort -u | paste -s -d ' '
}
