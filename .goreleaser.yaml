# `make dist` and `make publish` run this file as a snapshot, through hack/dist. See docs/testing.md.
version: 2
project_name: atmostone

# GoReleaser empties its folder, and dist/ also holds the image.
dist: dist/work/goreleaser

# Otherwise it stops, even in a snapshot, when the environment holds tokens for two forges.
force_token: github

snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

before:
  hooks:
    # Helm records each file's time, so it packages a copy whose times are fixed.
    - rm -rf dist/work/chart
    - mkdir -p dist/work
    - cp -R deploy/chart dist/work/chart
    - >-
      sh -c "sed 's|repository: localhost/atmostone$|repository: {{ .Env.IMAGE }}|'
      deploy/chart/values.yaml >dist/work/chart/values.yaml"
    - find dist/work/chart -exec touch -d 1980-01-01T00:00:00Z {} +
    - >-
      go run ./hack/programs run helm package dist/work/chart --destination dist/work
      --version {{ .Version }} --app-version {{ .Version }}

builds:
  - &build
    id: plugin
    main: ./cmd/kubectl-atmostone
    binary: kubectl-atmostone
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    # The Dockerfile builds with the same flags. Without the state of git, a source archive gives
    # the same bytes as a clone.
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X atmostone.io/atmostone/internal/config.release=v{{ .Version }}"]
    mod_timestamp: "315532800" # 1980, the earliest time that zip can hold
  - <<: *build
    id: server
    main: ./cmd/atmostone
    binary: atmostone
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]

archives:
  - name_template: atmostone_v{{ .Version }}_{{ .Os }}_{{ .Arch }}
    ids: [plugin]
    builds_info: {owner: root, group: root}
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - src: LICENSE
        info: {owner: root, group: root, mode: 0644, mtime: "1980-01-01T00:00:00Z"}
      # The server goes in as a file, because GoReleaser writes no krew manifest for an archive of two
      # builds. For Windows this matches nothing, and GoReleaser warns.
      - src: dist/work/goreleaser/server_{{ .Os }}_{{ .Arch }}_*/atmostone
        strip_parent: true
        info: {owner: root, group: root, mode: 0755}

sboms:
  - artifacts: archive
    documents: ["{{ .ArtifactName }}.spdx.json"]
    args: [scan, $artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/work/atmostone-{{ .Version }}.tgz

krews:
  - short_description: Restore deleted PVCs, and free stuck pods safely
    description: |
      Restores a deleted PVC from the trash that the atmostone webhook keeps. Explains why a
      StatefulSet's pod, its node, namespace or volume is stuck, and guides the recovery that cannot
      start a second writer. Also scans a cluster and checks manifests, with or without the webhook.
    url_template: '{{ with envOrDefault "DIST_URL" "" }}{{ trimsuffix . "/" }}/{{ end }}{{ .ArtifactName }}'
    skip_upload: true

# The tag's workflow uploads what is in dist/.
release:
  disable: true
