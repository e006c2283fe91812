version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - gosec
    - intrange
    - loggercheck
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        all:
          deny:
            - {pkg: github.com/gruntwork-io/terragrunt, desc: Terragrunt is the oracle of the tests and is never imported}
            - {pkg: github.com/hashicorp/terraform/, desc: it forces an ancient client-go on the module}
    gosec:
      excludes:
        # Starting programs and opening files that a repository names is the product's job;
        # internal/capability guards it, and tests check the guards.
        - G204
        - G304
        - G702
        - G703
        # Unchecked errors are errcheck's.
        - G104
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      - {path: _test\.go$, linters: [gosec]}

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
