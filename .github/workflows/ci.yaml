name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  # New vulnerabilities are published while the code stands still.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make lint

  test:
    name: test on Kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.30", "1.34", "1.37"]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
        with:
          cache: test-${{ matrix.kubernetes }}
      - run: make test K8S_VERSION=${{ matrix.kubernetes }}

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      # The runner brings containerd and runc with Docker.
      - run: >-
          sudo apt-get update && sudo apt-get install -y buildah busybox-static containernetworking-plugins
          freeipmi-tools iproute2 iptables openipmi postgresql prometheus prometheus-ipmi-exporter
      - run: sudo env "PATH=$PATH" make e2e

  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make govulncheck

  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the version comes from the tags
      - uses: ./.github/actions/setup
      - run: make dist image
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
