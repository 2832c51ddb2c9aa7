# Logic lives in Go. Each target only calls it.

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null)
export VERSION K8S_VERSION

# Runs a pinned program, fetching or building it on first use.
RUN := go run ./hack/programs run
# make lint runs go vet. Here it would analyse every dependency a second time.
TEST := go test -vet=off -count=1
LDFLAGS := $(if $(VERSION),-X atmostone.io/atmostone/internal/config.release=$(VERSION))
# These mostly wait, so several run at once, the longest first.
E2E := ./e2e/kubelets/installed ./e2e/kubelets ./e2e/trash ./e2e/power ./e2e/monitoring

.PHONY: help build install demo unit test e2e test-release bench fuzz lint govulncheck manifests image dist publish

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build both programs into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

install: ## Install both programs into GOBIN
	go install -ldflags '$(LDFLAGS)' ./cmd/...

demo: ## Play the story on a real API server (KEEP=1 leaves it running)
	@echo 'Compiling the demo. The first time, this takes a few minutes.'
	@go build -o bin/demo ./e2e/cmd/demo && exec bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

unit: ## Unit tests alone, in seconds: no cluster, and no program to fetch
	go test $$(go list -e ./policy/... ./webhook/... ./certs/... ./internal/... | grep -v /internal/dev/)

test: ## Unit tests and tests on a real API server (K8S_VERSION=1.30, 1.34 or 1.37)
	go run ./hack/programs fetch
	$(TEST) -p 4 -timeout 30m ./...

e2e: ## Tests with real kubelets, operators and Prometheus (Linux, root)
	go run ./hack/programs fetch helm helm3 cert-manager cloudnative-pg csi-folders csi-provisioner csi-attacher kustomize-controller
	GOGC=400 $(TEST) -tags e2e -p 3 -parallel 16 -timeout 60m -v -skip ForARelease $(E2E)
	$(TEST) -tags e2e -v -run 'AtScale|Worst' ./e2e/apiserver ./internal/plugin/check

test-release: ## Test the image, the archives, publishing, the upgrade from the last release, and the runbooks (as e2e)
	go run ./hack/programs fetch helm goreleaser syft crane cert-manager csi-folders csi-provisioner csi-attacher
	$(TEST) -tags e2e -timeout 60m -v ./internal/dev/image ./hack/dist
	$(TEST) -tags e2e -timeout 60m -v -run ForARelease ./e2e/kubelets/installed ./e2e/kubelets

bench: ## Measure the guard beside the alternatives
	go run ./e2e/cmd/bench $(BENCH_FLAGS)

fuzz: ## Fuzz the review decoder for a minute
	go test -run '^$$' -fuzz FuzzDecode -fuzztime 1m -fuzzminimizetime 100x ./webhook

lint: ## gofmt, go vet, golangci-lint and actionlint
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags e2e ./...
	$(RUN) golangci-lint run
	$(RUN) actionlint

govulncheck: ## Look for known vulnerabilities in what the programs call
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./cmd/...

manifests: ## Regenerate deploy/manifests and deploy/chart/generated
	go run ./hack/manifests

image: ## Write dist/atmostone-image.tar with docker or buildah
	go run ./hack/image

dist: ## Build the release archives, the chart and the krew manifest into dist/, with GoReleaser
	go run ./hack/dist

publish: ## Build the release with SBOMs, and push its image and chart to DIST_REGISTRY
	go run ./hack/dist publish
