# shellcheck shell=bash
# What every script starts from: strict mode, the repository's root and messages.
set -euo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034  # For the scripts that source this file.
ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export PATH=$PATH:/usr/sbin:/sbin

say() { printf '\n==> %s\n' "$*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment that opens the running script, and exits with the given status.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit "$1"
}

# Repeats a command silently until it succeeds, for at most the given seconds.
wait_for() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS >= deadline)); then
      echo "timed out on: $*" >&2
      return 1
    fi
    sleep 0.2
  done
}

if [[ ${1:-} == --help || ${1:-} == -h ]]; then usage 0; fi
