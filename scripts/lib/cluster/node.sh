# shellcheck shell=bash
# What runs inside the node's namespaces. The working directory is the cluster's folder.

readonly NODE_IP=10.88.0.1
readonly BUSYBOX_IMAGE=localhost/busybox:1

isolate_mounts() {
  local setting stand_in
  mount --make-rprivate /
  mount -t sysfs sysfs /sys
  mount_cgroups
  mount -t tmpfs tmpfs /run
  mkdir log lib
  mount --bind log /var/log
  mount --bind lib /var/lib
  # The kubelet writes these machine-wide settings unless they already read as it wants.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    stand_in=sysctl.$(basename "${setting%=*}")
    echo "${setting#*=}" >"$stand_in"
    if [[ -e /proc/sys/${setting%=*} ]]; then
      mount --bind "$stand_in" "/proc/sys/${setting%=*}"
    fi
  done
  mount --make-rshared /
}

create_network() {
  hostname node
  ip link set lo up
  ip link add cni0 type bridge
  ip address add $NODE_IP/24 dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/24 dev cni0
  echo 1 >/proc/sys/net/ipv4/ip_forward
  mkdir cni
  cat >cni/10-bridge.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "10.96.0.0/24"}]}}]}
END
}

create_credentials() (
  local token
  umask 077
  token=$(openssl rand -hex 16)
  openssl genrsa -out service-account.key 2048
  echo "$token,admin,1,system:masters" >tokens.csv
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: local
contexts:
- {name: local, context: {cluster: local, user: admin}}
clusters:
- name: local
  cluster:
    server: https://$NODE_IP:6443
    certificate-authority: $PWD/certs/apiserver.crt
users:
- {name: admin, user: {token: "$token"}}
END
)

run_api_server() {
  # WatchList needs etcd 3.4.31; on an older one it fails every watch that starts without a version.
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs \
    --advertise-address $NODE_IP --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file service-account.key \
    --service-account-signing-key-file service-account.key \
    --token-auth-file tokens.csv --authorization-mode RBAC --feature-gates WatchList=false \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --audit-policy-file audit.yaml --audit-log-path audit.log \
    --kubelet-preferred-address-types InternalIP
}

start_control_plane() {
  etcd --data-dir etcd >etcd.log 2>&1 &
  # The tests judge the operator by what the API server saw of it.
  cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]
END
  # As a kubelet would restart it.
  until run_api_server; do sleep 1; done >apiserver.log 2>&1 &
  wait_for 90 kubectl get --raw /readyz
  kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
    --service-account-private-key-file service-account.key --root-ca-file certs/apiserver.crt \
    --flex-volume-plugin-dir volume-plugins >controller-manager.log 2>&1 &
  kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0 >scheduler.log 2>&1 &
}

# With no forward plugin, a name outside the cluster is asked of nobody.
start_dns() {
  cat >Corefile <<END
. {
  bind $NODE_IP
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $PWD/kubeconfig local
  }
}
END
  coredns -conf Corefile >coredns.log 2>&1 &
}

start_containerd() {
  cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$PWD/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$BUSYBOX_IMAGE"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
END
  containerd --config containerd.toml >containerd.log 2>&1 &
}

start_kubelet() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
containerRuntimeEndpoint: unix://$PWD/containerd.sock
volumePluginDir: $PWD/volume-plugins
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
resolvConf: ""
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
featureGates: {KubeletInUserNamespace: true}
END
  wait_for 90 test -S containerd.sock
  # A container that is still being created counts as dead, and would push out the one before it,
  # whose cause of death the tests read.
  kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip $NODE_IP \
    --maximum-dead-containers-per-container 3 --root-dir "$PWD/kubelet" >kubelet.log 2>&1 &
  # Masquerading brings a Service's replies back through the node, even without br_netfilter.
  kube-proxy --kubeconfig kubeconfig --proxy-mode iptables --masquerade-all --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
    --conntrack-tcp-timeout-close-wait 0 >proxy.log 2>&1 &
}

run_node() {
  isolate_mounts
  create_network
  create_credentials
  start_containerd
  start_control_plane
  start_dns
  start_kubelet
  wait
}
