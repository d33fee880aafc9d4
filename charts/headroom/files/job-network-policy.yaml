# A sample for each namespace in which jobs run: nothing reaches a job's pod, and it reaches only DNS,
# the database and S3. Change the database's label and ports, and drop the last rule without S3.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: headroom-jobs
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: headroom, app.kubernetes.io/component: job}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # For TiDB, 4000 and its status port, 10080.
    - to: [{podSelector: {matchLabels: {app: shop-db}}}]
      ports: [{port: 3306}]
    - ports: [{port: 443}]
