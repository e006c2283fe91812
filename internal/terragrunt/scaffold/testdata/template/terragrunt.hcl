{{ template "header" . }}
terraform {
source = "{{ .sourceUrl }}"
}
{{ if .EnableRootInclude }}
include "root" {
    path = find_in_parent_folders("{{ .RootFileName }}")
}
{{ end }}
inputs = {
{{- range .requiredVariables }}
  # {{ .Type }}: {{ .Description | replaceAll "\n" " " }}
  {{ .Name }} = {{ .DefaultValuePlaceholder }} # TODO
{{- end }}
{{- range .optionalVariables }}
  {{ .Name }} = {{ .DefaultValue }} # {{ .Type }}
{{- end }}
}
