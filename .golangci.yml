version: "2"

run:
  build-tags: [netgo, osusergo, grpcnotrace, shipped] # the Makefile's, so that both use one build cache, and test-release's

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        no-import-points-up:
          list-mode: lax
          files: ["**/internal/**", "**/cshim/**", "!$test"]
          deny:
            - pkg: plimsoll.dev/plimsoll/plugin
              desc: plugin/ is the shim above internal/, so let cmd/ hand its factory down
    misspell:
      mode: restricted # comments only
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
