name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # Other people's profiles are not in the repository. Unset, the tests that read them would fail.
  SANDWITNESS_CORPUS: none

# Conformance runs even after a test has failed: its report is the evidence of
# where a kernel and the model differ.
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      # Ubuntu has another version of Python, so only Go's suites run here.
      - run: .ci/install libpython3.11-testsuite
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/peers
      - run: make "$PWD/.tools/dlv" demo test
      - run: make test-long
      - run: make test-doubles
      - run: bin/sandwitness doctor --conformance
        if: ${{ !cancelled() }}
      - run: make test-transparency RUN=Go
      - run: make test-race-broker TESTFLAGS=-short
      - run: make lint
      - run: .ci/dist SYSTEMS=linux ARCHES=amd64

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: brew install minisign
      - run: make demo
      - run: make test
        if: ${{ !cancelled() }}
      - run: make test-long
        if: ${{ !cancelled() }}
      - run: bin/sandwitness doctor --conformance
        if: ${{ !cancelled() }}
      - run: make dist SYSTEMS=darwin ARCHES=arm64

  openbsd:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: vmactions/openbsd-vm@v1
        with:
          release: "7.9"
          usesh: true
          copyback: false
          prepare: pkg_add -I git go libiconv minisign
          # The copy of the checkout has another owner.
          run: |
            export CI=true SANDWITNESS_CORPUS=none GOTOOLCHAIN=auto GOFLAGS=-buildvcs=false
            status=0
            make demo || status=1
            make test || status=1
            make test-long || status=1
            bin/sandwitness doctor --conformance || status=1
            exit "$status"
