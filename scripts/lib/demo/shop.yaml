# What examples/ takes for granted: a database behind the Service shop-db, and the claim dumps.
# scripts/demo makes the Secret, and fills in VOLUME_PATH.
apiVersion: v1
kind: Pod
metadata:
  name: shop-db
  labels: {app: shop-db}
spec:
  containers:
    - name: mariadb
      image: localhost/mariadb:dev
      env:
        - name: MARIADB_ROOT_PASSWORD
          valueFrom:
            secretKeyRef: {name: shop-db, key: password}
      ports:
        - containerPort: 3306
      readinessProbe:
        tcpSocket: {port: 3306}
        periodSeconds: 1
      resources:
        limits: {memory: 512Mi}
      volumeMounts:
        - {name: data, mountPath: /var/lib/mysql}
  volumes:
    - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-db
spec:
  selector: {app: shop-db}
  ports:
    - port: 3306
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: dumps
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  claimRef: {namespace: default, name: dumps}
  local:
    path: VOLUME_PATH
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: kubernetes.io/hostname, operator: Exists}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dumps
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
