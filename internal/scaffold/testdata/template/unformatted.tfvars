a   =   "{{ .Name }}"
