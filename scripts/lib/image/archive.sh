# shellcheck shell=bash
# Turns a folder into an image archive that containerd, Docker, Podman and kind all load.

# The same files give the same bytes, whoever packs them and when.
reproducible_tar() {
  tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$@"
}

# pack_image NAME ROOTFS CONFIG writes the archive to standard output.
# CONFIG holds members of the image's "config" object, such as '"User": "1"'.
pack_image() (
  local name=$1 rootfs=$2 config=$3 parts digest
  parts=$(mktemp -d)
  trap 'rm -rf "$parts"' EXIT
  reproducible_tar -C "$rootfs" -f "$parts/layer.tar" .
  digest=$(sha256sum <"$parts/layer.tar")
  cat >"$parts/config.json" <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/sbin:/usr/bin:/bin"]${config:+, $config}},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
END
  cat >"$parts/manifest.json" <<END
[{"Config": "config.json", "RepoTags": ["$name"], "Layers": ["layer.tar"]}]
END
  reproducible_tar -C "$parts" config.json layer.tar manifest.json
)
