# shellcheck shell=bash
# Nodes as system containers: real systemd, cloud-init and kubelet on the host's kernel.

CGROUP_CONTROLLERS=(cpu cpuacct cpuset memory devices freezer blkio pids name=systemd)

require_containers() {
  local controller
  for controller in "${CGROUP_CONTROLLERS[@]}"; do
    [[ -e /sys/fs/cgroup/${controller#name=}/cgroup.procs ]] ||
      cannot_run "container nodes need cgroup v1, and it has no $controller hierarchy"
  done
  [[ -d /proc/sys/net/bridge ]] || cannot_run 'container nodes need br_netfilter loaded'
  install_packages socat
}

# start_container NODE MACHINE_DIR: a new machine, seeded with what capiler wrote for it.
start_container() {
  local node=$RUN/nodes/$1
  mkdir -p "$node"/{root,disk,seed}
  echo container >"$node/kind"
  mkdir "$node/ignited"
  if [[ -e $2/config.ign ]]; then
    ignite "$2/config.ign" "$node/ignited"
  else
    cp "$2"/{user-data,meta-data,network-config} "$node/seed"
  fi
  # In memory, because etcd loses its leader when a busy host delays fsync.
  mount -t tmpfs disk "$node/disk"
  mkdir "$node"/disk/{upper,work,kubelet}
  # Overlays cannot nest, so containerd gets a directory of its own. It changes only its databases in place.
  cp -al "$NODE_LAYER/var/lib/containerd" "$node/containerd"
  (cd "$NODE_LAYER/var/lib" && find containerd -name '*.db' -exec cp --remove-destination {} "$node/{}" \;)
  power_on_container "$1"
}

# ignite CONFIG LAYER: a container has no initramfs, so Ignition writes its files into a layer of the image.
ignite() {
  mkdir -p "$2/etc/cloud" "$2.tools"
  touch "$2/etc/cloud/cloud-init.disabled"
  cp -r "$LAB/image/vm/etc/selinux" "$2/etc"
  cp -r "$LAB/image/vm/." "$2.tools"
  # shellcheck disable=SC2016 # the inner shell expands it
  in_tree "$2.tools:$TOOLS_TREE" env "IGNITION_CONFIG_FILE=$1" sh -ec '
    for stage in fetch-offline files; do
      /usr/lib/dracut/modules.d/30ignition/ignition --platform file --root "$0" --stage $stage --log-to-stdout
    done' "$2" >"$2.log" 2>&1 || fail "$(tail -n 5 "$2.log")"
}

power_on_container() {
  local node=$RUN/nodes/$1
  rm -f "$node/console"
  setsid --fork socat -u "PTY,link=$node/console,rawer" "OPEN:$node/console.log,creat,append" &>/dev/null
  eventually 10 test -e "$node/console"
  (
    enter_cgroups "$1-$SECONDS"
    exec setsid --fork unshare --mount --net --pid --uts --ipc --cgroup --fork \
      "$LAB/libexec/container-init" "$node" "$node/ignited:$NODE_LAYER:$NODE_TREE" </dev/null >>"$node/console.log" 2>&1
  )
  eventually 10 test -s "$node/pid"
  ip link add "$1-0" master br0 up type veth peer name eth0 netns "$(<"$node/pid")"
}

container_exec() {
  nsenter --target "$(<"$RUN/nodes/$1/pid")" --mount --net --pid --uts --ipc --root --wd \
    env -i PATH=/usr/sbin:/usr/bin "${@:2}"
}

# The run's cgroups nest below the caller's, and so stay within its limits.
enter_cgroups() {
  local controller parent group
  for controller in "${CGROUP_CONTROLLERS[@]}"; do
    parent=$(grep -E "[:,]${controller}[:,]" /proc/self/cgroup | cut -d: -f3)
    parent=/sys/fs/cgroup/${controller#name=}$parent
    group=$parent/capiler-${RUN##*/}-$1
    echo "$group" >>"$RUN/cgroups"
    mkdir "$group"
    if [[ $controller == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$group/cpuset.mems"
    fi
    echo "$BASHPID" >"$group/cgroup.procs"
  done
}

# Cgroups are the one thing that outlives a namespace. They empty as its processes die.
remove_cgroups() {
  local group deadline=$((SECONDS + 60))
  [[ -e $RUN/cgroups ]] || return 0
  while read -r group; do
    while [[ -d $group ]] && ((SECONDS < deadline)); do
      find "$group" -depth -type d -delete 2>/dev/null || sleep 0.2
    done
    [[ ! -d $group ]] || say "could not remove $group"
  done <"$RUN/cgroups"
}
