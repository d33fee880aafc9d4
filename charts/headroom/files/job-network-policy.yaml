# A sample for each namespace in which jobs run: nothing reaches a job's pod, and it reaches only DNS,
# the databases and S3. Change the database's label and ports, add the server of any restore tests,
# and drop the last two rules without S3.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: headroom-jobs
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: headroom, app.kubernetes.io/component: job}
  policyTypes: [Ingress, Egress]
  egress:
    # OpenShift's DNS pods listen on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    # For TiDB, 4000 and its status port, 10080.
    - to: [{podSelector: {matchLabels: {app: shop-db}}}]
      ports: [{port: 3306}]
    # S3 and its token service. Add the port of a proxy, or of a store such as MinIO.
    - ports: [{port: 443}]
    # The agent of EKS Pod Identity. For instanceRole, add 169.254.169.254/32.
    - to: [{ipBlock: {cidr: 169.254.170.23/32}}, {ipBlock: {cidr: "fd00:ec2::23/128"}}]
      ports: [{port: 80}]
