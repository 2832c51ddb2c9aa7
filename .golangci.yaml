version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, lll, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    lll:
      line-length: 140
      tab-width: 4
    depguard:
      rules:
        policy-is-pure:
          files: ["**/policy/**", "!$test"]
          deny:
            - {pkg: "os$", desc: "policy does no I/O"}
            - {pkg: "net$", desc: "policy does no I/O"}
            - {pkg: net/http, desc: "policy does no I/O"}
            - {pkg: k8s.io/client-go, desc: "policy reads through its Cluster"}
            - {pkg: sigs.k8s.io/controller-runtime, desc: "policy knows no server"}
            - {pkg: github.com/prometheus, desc: "webhook counts the decisions"}
            - {pkg: atmostone.io/atmostone/internal, desc: "imports run down to policy"}
            - {pkg: atmostone.io/atmostone/webhook, desc: "imports run down to policy"}
            - {pkg: atmostone.io/atmostone/certs, desc: "imports run down to policy"}
        cert-manager-stays-in-certs:
          files: ["!**/certs/**", "!$test"]
          deny:
            - {pkg: github.com/cert-manager, desc: "its Go types stay in certs"}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A comment that only repeats a name is not wanted.
      - {linters: [revive], text: "^exported: .* should have comment"}
      # A table of cases reads best with one to a line.
      - {linters: [lll], path: '_test\.go$|(^|/)(e2e|hack|internal/dev)/'}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
