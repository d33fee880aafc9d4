# shellcheck shell=bash
# The demo on a throwaway cluster. It keeps its files in WORK.

kubectl() { scripts/cluster run "$WORK/cluster" kubectl "$@"; }
helm() { scripts/cluster run "$WORK/cluster" helm "$@"; }

sql() {
  # shellcheck disable=SC2016  # The pod's shell expands it.
  kubectl exec --stdin shop-db -- \
    sh -c 'MYSQL_PWD=$MARIADB_ROOT_PASSWORD exec mariadb --user=root "$@"' - "$@"
}

start_database() {
  mkdir "$WORK/dumps"
  openssl rand -hex 16 | tr -d '\n' |
    kubectl create secret generic shop-db --from-file=password=/dev/stdin
  sed "s|VOLUME_PATH|$WORK/dumps|" scripts/lib/demo/shop.yaml | kubectl apply --filename=-
  kubectl wait --for=condition=Ready pod/shop-db --timeout=180s
}

# phase_is RESOURCE PATTERN
phase_is() { [[ $(kubectl get "$1" --output='jsonpath={.status.phase}') =~ $2 ]]; }

# run_resource KIND NAME applies examples/KIND.yaml and waits for its end.
run_resource() {
  local resource=$1/$2
  show kubectl apply -f "examples/$1.yaml"
  if ! { wait_for 300 phase_is "$resource" 'Succeeded|Failed' && phase_is "$resource" Succeeded; }; then
    kubectl describe "$resource"
    die "$resource did not succeed"
  fi
  kubectl get "$resource" --output='jsonpath={.status.plan.explanation}{"\n"}'
}

demonstrate() {
  say "Building the images"
  scripts/image
  scripts/image mariadb

  say "Starting a throwaway cluster, with MariaDB in a pod of 512 MiB"
  scripts/cluster up "$WORK/cluster"
  scripts/cluster import "$WORK/cluster" build/{headroom,mariadb}-image.tar
  start_database
  create_shop

  say "Installing Headroom"
  show helm install headroom charts/headroom --namespace headroom --create-namespace --wait

  say "Dumping shop, importing it as shop_copy, and analyzing that"
  run_resource dump shop
  run_resource import shop-copy
  run_resource analyze shop-copy
  show kubectl get dumps,imports,analyzes
}

stop_servers() {
  if [[ -e $WORK/cluster/cgroups ]]; then scripts/cluster down "$WORK/cluster"; fi
}
