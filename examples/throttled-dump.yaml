# A dump that spares a busy server, and cannot hang unnoticed. To see what it does, or why it failed:
#
#   kubectl get dump gentle
#   kubectl describe dump gentle
#
# To go on after a failure, once its cause is fixed:
#
#   kubectl annotate --overwrite dump gentle headroom.dev/resume=$(date +%s)
apiVersion: headroom.dev/v1alpha1
kind: Dump
metadata:
  name: gentle
spec:
  database:
    host: shop-db
    user: root
    passwordSecretRef: {name: shop-db, key: password}
  tables: ["shop.*"]
  to:
    volume: {claimName: dumps, path: gentle}
  deadline: 6h
  stallTimeout: 15m
  throttle:
    bytesPerSecond: 20Mi
    # maxReplicaLag: 30s
    # replicas: [{host: shop-db-replica}]
