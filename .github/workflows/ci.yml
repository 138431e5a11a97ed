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

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: make
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }} # HOST/PATH
      DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      VERSION: ${{ github.ref_name }}
      DOCKER_CONFIG: /tmp/registry # one login, for the image and for the chart
      HELM_REGISTRY_CONFIG: /tmp/registry/config.json
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Let git read a checkout that the container's user does not own
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Log in to the registry
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          : "${REGISTRY:?set this repository variable to HOST/PATH}"
          .ci/need helm
          printenv REGISTRY_PASSWORD |
            PATH="$PWD/build/tools/bin:$PATH" helm registry login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
      - run: make publish
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release/
          if-no-files-found: error

  release:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Attach the files to a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" ./* --verify-tag --generate-notes --prerelease=${{ contains(github.ref_name, '-') }}
