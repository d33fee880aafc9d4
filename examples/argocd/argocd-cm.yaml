# Teaches Argo CD the health of Headroom's kinds. Without it a failed run leaves the app green.
#
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file examples/argocd/argocd-cm.yaml
#
# With Argo CD's Helm chart, put the entries of data under configs.cm.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.headroom.dev_Dump: &health |
    local status = obj.status or {}
    if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "waiting for the operator"}
    end
    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
    end
    local health = "Progressing"
    if holds.Stalled then
      health = "Degraded"
    elseif status.phase == "Suspended" then
      health = "Suspended"
    elseif holds.Ready then
      health = "Healthy"
    end
    return {status = health, message = status.message}
  resource.customizations.health.headroom.dev_Import: *health
  resource.customizations.health.headroom.dev_Analyze: *health
  resource.customizations.health.headroom.dev_RestoreTest: *health
  resource.customizations.health.headroom.dev_BinlogArchive: *health
  resource.customizations.health.headroom.dev_Schedule: *health
