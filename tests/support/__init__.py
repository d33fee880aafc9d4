"""What the black-box tests share: real servers, cgroups, a cluster, and a judge of rows."""
