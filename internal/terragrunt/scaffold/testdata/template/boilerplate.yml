variables:
  - {name: Greeting, default: "hello {{ .Name }}"}
  - {name: Name, default: ada, validations: [required, alpha]}
  - {name: Alias, reference: Name}
  - {name: Given, default: x}
  - {name: Count, type: int, default: 3}
  - {name: Ratio, type: float, default: 3.5}
  - {name: Docs, type: bool, default: "false"}
  - {name: Size, type: enum, options: [small, large], default: small}
  - {name: Zones, type: list, default: [a, 1, "{{ .Name }}"]}
  - {name: Tags, type: map, default: {team: "{{ .Alias }}", "n": 1}}
partials:
  - parts/*.tmpl
skip_files:
  - path: parts/*
  - path: skipped/**/*.txt
  - path: docs/*
    if: "{{ not .Docs }}"
  - path: functions.txt
    if: "{{ .Docs }}"
hooks:
  after:
    - command: "false"
