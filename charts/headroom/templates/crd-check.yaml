{{- /*
Helm never upgrades CRDs, and an old one would drop fields of this version. `lookup` finds nothing
without a cluster, as under `helm template`.
*/}}
{{- if ne (toString .Values.checkCRDs) "false" }}
{{- if not (.Files.Glob "crds/*.yaml") }}{{ fail "this copy of the chart has lost its folder crds" }}{{ end }}
{{- $installed := false }}
{{- $outdated := list }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $wanted := $.Files.Get $path | fromYaml }}
{{- $found := lookup $wanted.apiVersion $wanted.kind "" $wanted.metadata.name }}
{{- $installed = or $installed (not (empty $found)) }}
{{- if or (empty $found) (ne (toJson (first $found.spec.versions).schema) (toJson (first $wanted.spec.versions).schema)) }}
{{- $outdated = append $outdated $wanted.metadata.name }}
{{- end }}
{{- end }}
{{- if and $installed $outdated }}
{{- fail (printf "the cluster does not have this chart's version of the CRDs %s. Run `helm show crds CHART | kubectl apply --server-side --force-conflicts -f -` first, or set checkCRDs=false" (join ", " $outdated)) }}
{{- end }}
{{- end }}
