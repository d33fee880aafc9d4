# shellcheck shell=bash
# The node's cgroups, on v1 and v2. They lie below the caller's, whose limits therefore still hold.

readonly CGROUPS=/sys/fs/cgroup
# Shared with tests/support/cgroups.py.
readonly LEAF=headroom-leaf

is_cgroup_v2() { [[ -e $CGROUPS/cgroup.controllers ]]; }

# Prints "CONTROLLERS PATH" for each v1 hierarchy that this process is in.
v1_hierarchies() { awk -F: '$2 != "" {print $2, $3}' /proc/self/cgroup; }

# Lets the children of a v2 cgroup use its controllers. Only the machine's root cgroup may do so
# while it holds processes, so those of any other move into a leaf first.
delegate_controllers() {
  local cgroup=$1 pid
  if [[ -e $cgroup/cgroup.type ]]; then
    mkdir -p "$cgroup/$LEAF"
    for pid in $(<"$cgroup/cgroup.procs"); do
      echo "$pid" 2>/dev/null >"$cgroup/$LEAF/cgroup.procs" || true # It may have ended.
    done
  fi
  sed -E 's/[a-z_]+/+&/g' "$cgroup/cgroup.controllers" >"$cgroup/cgroup.subtree_control"
}

# Creates a cgroup of the given name in each hierarchy, and prints their paths.
create_cgroups() {
  local name=$1 controllers path own
  if is_cgroup_v2; then
    own=$CGROUPS$(sed -n 's/^0:://p' /proc/self/cgroup)
    own=${own%"/$LEAF"}
    delegate_controllers "$own"
    mkdir "$own/$name"
    echo "$own/$name"
    return
  fi
  v1_hierarchies | while read -r controllers path; do
    own=$CGROUPS/${controllers#name=}$path
    mkdir "$own/$name"
    echo "$own/$name"
    if [[ $controllers == *cpuset* ]]; then
      cat "$own/cpuset.cpus" >"$own/$name/cpuset.cpus"
      cat "$own/cpuset.mems" >"$own/$name/cpuset.mems"
    fi
  done
}

# In a new cgroup namespace, mounts its cgroups as though they were the machine's.
mount_cgroups() {
  local controllers
  if [[ $(v1_hierarchies) != *memory* ]]; then
    mount -t cgroup2 cgroup2 $CGROUPS
    delegate_controllers $CGROUPS
    return
  fi
  mount -t tmpfs tmpfs $CGROUPS
  v1_hierarchies | while read -r controllers _; do
    mount --mkdir -t cgroup -o "${controllers/#name=/none,name=}" cgroup \
      "$CGROUPS/${controllers#name=}"
  done
}
