version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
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
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
