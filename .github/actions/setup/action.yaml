name: Set up
description: Installs Go and micromamba, and restores the programs that an earlier run fetched or built.
inputs:
  cache:
    description: Tells apart the caches of a matrix's jobs.
    default: ${{ github.job }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        check-latest: true
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - uses: actions/cache@v4
      with:
        path: ~/.cache/atmostone
        key: programs-${{ inputs.cache }}-${{ hashFiles('internal/dev/programs/catalog.go', 'hack/tools/go.sum', 'hack/neighbours/**', 'hack/csi-flux/**') }}
