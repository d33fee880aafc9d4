# shellcheck shell=bash
# The demo without a cluster: the same three jobs, at the terminal. It keeps its files in WORK.

# The server has no port and no password: only this user can reach its socket.
readonly CONNECTION=(-S "$WORK/socket" -u root)
unset MYSQL_PWD MYSQL_HOST MYSQL_TCP_PORT

# Text even into a pipe, where the default is JSON lines.
headroom() { build/bin/headroom "$@" --log-format text; }
sql() { mariadb --no-defaults --default-character-set=utf8mb4 "${CONNECTION[@]}" "$@"; }

start_database() {
  local options=(--no-defaults --datadir="$WORK/data")
  mariadb-install-db "${options[@]}" --force --auth-root-authentication-method=normal \
    >"$WORK/log" 2>&1 || die "MariaDB could not make its data folder: $(<"$WORK/log")"
  mariadbd "${options[@]}" --user="$(id -un)" --socket="$WORK/socket" --skip-networking \
    >"$WORK/log" 2>&1 &
  server=$!
  wait_for 60 sql --execute 'DO 1' || die "MariaDB did not start: $(<"$WORK/log")"
}

demonstrate() {
  say "Building"
  scripts/build headroom
  install_debian servers

  say "Starting a throwaway MariaDB"
  start_database
  create_shop

  say "Dumping shop, importing it as shop_copy, and analyzing that"
  show headroom dump "${CONNECTION[@]}" -B shop -o "$WORK/dump"
  show headroom import "${CONNECTION[@]}" -i "$WORK/dump" --rename shop=shop_copy
  show headroom analyze "${CONNECTION[@]}" -B shop_copy
}

stop_servers() {
  if [[ -n ${server:-} ]]; then
    { kill -KILL "$server" && wait "$server"; } 2>/dev/null || true
  fi
}
