version: "2"

run:
  build-tags: [check, qemu]
  allow-serial-runners: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, gocritic, lll, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    forbidigo:
      forbid:
        - pattern: ^ledger\.State$
          msg: only package decide sees the whole state, and gives each owner its part
    misspell:
      ignore-rules: [cancelled]
    depguard:
      rules:
        fleet:
          files: ["**/internal/fleet/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        only-fleet:
          files:
            - "**/internal/aws/**"
            - "**/internal/config/**"
            - "**/internal/local/**"
            - "**/internal/supervise/**"
            - "**/internal/tfe/**"
            - "**/internal/webhook/**"
            - "!**/internal/sim/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/dayfly/dayfly/internal/fleet
            - github.com/dayfly/dayfly/internal/ledger
            - github.com/dayfly/dayfly/internal/ticket
            - github.com/dayfly/dayfly/internal/retry
          deny:
            - pkg: github.com/dayfly/dayfly
              desc: adapters, config, webhook and supervise import only fleet, ledger, ticket and retry
        pure:
          files: ["**/internal/decide/**", "!$test"]
          list-mode: strict
          allow:
            - cmp
            - errors
            - fmt
            - iter
            - maps
            - math$
            - slices
            - strings
            - time
            - github.com/dayfly/dayfly/internal/decide
            - github.com/dayfly/dayfly/internal/fleet
            - github.com/dayfly/dayfly/internal/ledger
            - github.com/dayfly/dayfly/internal/ticket
        dispatch:
          files: ["**/internal/dispatch/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/dayfly/dayfly/internal/fleet
            - github.com/dayfly/dayfly/internal/decide
            - github.com/dayfly/dayfly/internal/ledger
            - github.com/dayfly/dayfly/internal/ticket
          deny:
            - pkg: github.com/dayfly/dayfly
              desc: dispatch imports only fleet, ledger, ticket and decide
        no-simulation:
          files: ["**/functions/**", "**/runner/*.go", "**/internal/stack/**", "!$test"]
          deny:
            - pkg: github.com/dayfly/dayfly/internal/sim
              desc: no Lambda and no runner links the simulation
        one-tfe-client:
          files: ["!**/internal/tfe/**"]
          deny:
            - pkg: github.com/hashicorp/go-tfe
              desc: only package tfe imports go-tfe
        no-aws-in-runner:
          files: ["**/runner/*.go", "**/internal/supervise/**", "!$test"]
          deny:
            - pkg: github.com/aws
              desc: the runner has no AWS SDK and no AWS rights
  exclusions:
    presets: [std-error-handling]
    rules:
      - path-except: internal/decide/[a-z]+/
        linters: [forbidigo]
      # A test's helper reads better with its subject named, and tables of input hold stray spaces on purpose.
      - path: _test\.go
        linters: [unparam]
      - path: _test\.go
        text: "mapKey: suspicious whitespace"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/dayfly/dayfly]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
