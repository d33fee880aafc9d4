# shellcheck shell=bash
# The root filesystems of the images, made from this machine's Debian packages.
# Each function takes the folder to fill first.

# add_libraries ROOTFS FILE... copies the shared libraries that the files load.
add_libraries() {
  local rootfs=$1 needed library
  shift
  needed=$(ldd "$@")
  if grep 'not found' <<<"$needed" >&2; then die "a shared library is missing"; fi
  grep -oP '/\S+(?= \(0x)' <<<"$needed" | sort -u | while read -r library; do
    install -D "$library" "$rootfs$library"
  done
}

# add_user ROOTFS NAME ID also adds what the C library needs to look up users and hosts.
add_user() {
  local rootfs=$1 name=$2 id=$3
  install -d "$rootfs/etc"
  install -d -m 1777 "$rootfs/tmp"
  printf '%s\n' root:x:0:0::/:/sbin/nologin "$name:x:$id:$id::/tmp:/sbin/nologin" \
    >"$rootfs/etc/passwd"
  printf '%s\n' root:x:0: "$name:x:$id:" >"$rootfs/etc/group"
  printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' >"$rootfs/etc/nsswitch.conf"
}

# Mozilla's roots only: /etc/ssl would bring along the private authorities of this machine.
add_certificates() {
  install -d "$1/etc/ssl/certs" "$1/usr/lib/ssl"
  awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$1/etc/ssl/certs/ca-certificates.crt"
  ln -s /etc/ssl/certs/ca-certificates.crt "$1/usr/lib/ssl/cert.pem"
}

# Records the Debian package of each library: its licence, and its version where scanners look.
add_package_records() {
  local rootfs=$1 package
  install -d "$rootfs/var/lib/dpkg/status.d"
  install -D -m 644 /usr/lib/os-release "$rootfs/etc/os-release"
  find "$rootfs" -name gconv -prune -o -name 'lib*.so*' -printf "*/$(gcc -print-multiarch)/%f\n" |
    xargs dpkg-query --search | cut -d: -f1 | sort -u | while read -r package; do
    dpkg-query --status "$package:$(dpkg --print-architecture)" \
      >"$rootfs/var/lib/dpkg/status.d/$package"
    install -D -m 644 -t "$rootfs/usr/share/doc/$package" "/usr/share/doc/$package/copyright"
  done
}

# headroom_rootfs ROOTFS PROGRAM...
headroom_rootfs() {
  local rootfs=$1 plugins
  shift
  install -D --strip -t "$rootfs/usr/bin" "$@"
  # The connector loads these on demand: MySQL 8's default, caching_sha2_password, is one.
  plugins=$(mariadb_config --plugindir)
  install -D -t "$rootfs$plugins" "$plugins"/*.so
  add_libraries "$rootfs" "$@" "$plugins"/*.so
  # So does iconv its encodings.
  cp --parents -r "/usr/lib/$(gcc -print-multiarch)/gconv" "$rootfs"
  cp --parents -r /usr/share/zoneinfo "$rootfs"
  add_user "$rootfs" nonroot 65532
  add_certificates "$rootfs"
  add_package_records "$rootfs"
}

busybox_rootfs() {
  local applet
  install -D /bin/busybox "$1/bin/busybox"
  for applet in $(/bin/busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$1/bin/$applet"
  done
}

mariadb_rootfs() {
  local rootfs=$1
  busybox_rootfs "$rootfs"
  cp --parents -rL /usr/sbin/mariadbd /usr/share/mysql \
    /usr/bin/{mariadb,mariadb-install-db,my_print_defaults} "$rootfs"
  add_libraries "$rootfs" /usr/sbin/mariadbd /usr/bin/{mariadb,my_print_defaults}
  add_user "$rootfs" mysql 999
  install -d -m 1777 "$rootfs/var/lib/mysql"
  install -D -m 644 "$ROOT/scripts/lib/image/mariadb.cnf" "$rootfs/etc/mysql/my.cnf"
  install "$ROOT/scripts/lib/image/mariadb-entrypoint" "$rootfs/usr/bin/"
}

# minio_rootfs ROOTFS PROGRAM
minio_rootfs() {
  busybox_rootfs "$1"
  install -D "$2" "$1/usr/bin/minio"
  add_user "$1" minio 999
}

# tidb_rootfs ROOTFS PROGRAM
tidb_rootfs() {
  busybox_rootfs "$1"
  install -D "$2" "$1/usr/bin/tidb-server"
  add_libraries "$1" "$2"
  add_user "$1" tidb 999
}
