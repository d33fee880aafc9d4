# shellcheck shell=bash
# Every package that the project needs, by group, and how to install the missing ones.
# Programs that Debian 12 lacks come from conda-forge, into one prefix each under TOOLS.

readonly TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/headroom

# Debian's own, which sees the python3-* packages whatever else is on PATH.
# shellcheck disable=SC2034
readonly PYTHON=/usr/bin/python3

declare -rA DEBIAN_PACKAGES=(
  [build]="g++ cmake ninja-build ccache pkg-config ca-certificates default-libmysqlclient-dev
    libcli11-dev libcpprest-dev libfmt-dev libgmock-dev libgtest-dev librapidcheck-dev libre2-dev
    libspdlog-dev libssl-dev libxxhash-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev
    libboost-dev libcctz-dev libcurl4-openssl-dev libpugixml-dev libsnappy-dev tzdata zlib1g-dev
    prometheus-cpp-dev dpkg-dev file"
  [servers]="mariadb-server-core mariadb-client mydumper busybox-static age"
  [galera]="galera-4"
  [cluster]="containerd runc containernetworking-plugins iproute2 iptables busybox-static openssl
    procps lua5.1"
  [python]="python3-pytest python3-pytest-timeout python3-pytest-xdist python3-pymysql
    python3-boto3 python3-cryptography python3-yaml python3-zstandard time zstd zsh iproute2"
  [fuzz]="clang libclang-rt-dev"
  [lint]="clang-format clang-tidy shellcheck shfmt mypy python3-typeshed git"
)

declare -rA CONDA_PACKAGES=(
  [kubernetes]="kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm
    etcd coredns"
  [mysql]="mysql-server=8.4 mysql-client=8.4 mysql-devel=8.4"
  [mysql57]="mysql=5.7"
  [mysql80]="mysql-server=8.0 mysql-client=8.0"
  [mysql9]="mysql-server=9 mysql-client=9"
  [minio]="minio-server"
  [lint]="ruff=0.16"
)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_debian GROUP...
install_debian() {
  local group package installed missing=()
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n') || return
  for group; do
    for package in ${DEBIAN_PACKAGES[$group]}; do
      grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing from Debian: ${missing[*]}"
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "That takes root or sudo." >&2
    return 1
  fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  as_root "${apt[@]}" update &&
    as_root "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_debian PACKAGE puts its files under TOOLS, for one that would start a service if installed.
unpack_debian() (
  [[ ! -d $TOOLS/$1 ]] || return 0
  say "Unpacking from Debian into $TOOLS/$1: $1"
  mkdir -p "$TOOLS"
  work=$(mktemp -d "$TOOLS/unpack.XXXXXX") || return
  trap 'rm -rf "$work"' EXIT
  cd "$work" && as_root apt-get -qq update && apt-get -qq download "$1" &&
    dpkg-deb --extract ./*.deb files && mv files "$TOOLS/$1"
)

# install_conda PREFIX. Fails, saying why, where something is missing and micromamba is too.
install_conda() {
  local prefix=$TOOLS/$1 spec specs missing=()
  read -ra specs <<<"${CONDA_PACKAGES[$1]//$'\n'/ }"
  for spec in "${specs[@]}"; do
    [[ $spec == *=* ]] || spec+='=[0-9]'
    compgen -G "$prefix/conda-meta/${spec/=/-}*.json" >/dev/null || missing+=("${spec%=*}")
  done
  ((${#missing[@]} > 0)) || return 0

  if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH, so conda-forge's ${missing[*]} cannot be installed" >&2
    return 1
  fi
  say "Installing from conda-forge into $prefix: ${specs[*]}"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${specs[@]}" >&2
}

# Installs what scripts/cluster needs. Fails, saying why, where it cannot start.
install_cluster() {
  if ((EUID == 0)); then install_conda kubernetes && install_debian cluster || return; fi
  "$ROOT/scripts/cluster" check
}
