name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # advisories appear without a commit

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    # Debian serves arm64 libraries from its usual sources, and has the clang-format that the code follows.
    container: golang:1.26-bookworm
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: lint, targets: lint lint-workflow}
          - {name: test, targets: test coverage-c}
          - {name: release, targets: test-c-arm64 test-release test-reproducible}
          - {name: vulncheck, targets: vulncheck}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the version comes from the last tag
          persist-credentials: false
      - name: Let git read a checkout that the container's user does not own
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/go-build
            ~/.cache/golangci-lint
            /go/pkg/mod
          key: ${{ matrix.name }}-${{ hashFiles('**/go.sum', '.ci/need') }}
          restore-keys: ${{ matrix.name }}-
      - run: make --keep-going ${{ matrix.targets }}
      - if: matrix.name == 'release' && github.event_name == 'push'
        uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
