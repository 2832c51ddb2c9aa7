package programs

import (
	"fmt"
	"maps"
	"slices"
)

const (
	toolsModule      = "hack/tools"
	neighboursModule = "hack/neighbours"
	csiFluxModule    = "hack/csi-flux"

	// The values of K8S_VERSION. The newest is the release that toolsModule pins.
	oldest, middle, newest = "1.30", "1.34", "1.37"
)

// condaKubernetes is the exact release behind each K8S_VERSION that conda-forge supplies.
var condaKubernetes = map[string]string{oldest: "1.30.3", middle: "1.34.3"}

type entry struct {
	cluster bool  // follows K8S_VERSION and KUBEBUILDER_ASSETS
	conda   conda // nil where conda-forge has no package; K8S_VERSION decides for a cluster's programs
	build   build
}

var catalog = map[Program]entry{
	Etcd:              {cluster: true, build: build{module: toolsModule, pkg: "go.etcd.io/etcd/server/v3", minutes: 2}},
	APIServer:         {cluster: true, build: kubernetes(APIServer, 6)},
	ControllerManager: {cluster: true, build: kubernetes(ControllerManager, 3)},
	Scheduler:         {cluster: true, build: kubernetes(Scheduler, 1)},
	Kubelet:           {cluster: true, build: kubernetes(Kubelet, 2)},
	Kubectl:           {cluster: true, build: kubernetes(Kubectl, 2)},
	Helm:              tool("kubernetes-helm", "helm.sh/helm/v4/cmd/helm", "4.2.0", 4),
	Helm3:             tool("kubernetes-helm", "helm.sh/helm/v3/cmd/helm", "3.19.0", 4),
	GolangCILint:      tool("golangci-lint", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint", "2.12.2", 3),
	Actionlint:        tool("actionlint", "github.com/rhysd/actionlint/cmd/actionlint", "1.7.12", 1),
	GoReleaser:        tool("goreleaser", "github.com/goreleaser/goreleaser/v2", "2.11.2", 4),
	Syft:              tool("syft", "github.com/anchore/syft/cmd/syft", "1.44.0", 6),
	Crane:             tool("crane", "github.com/google/go-containerregistry/cmd/crane", "0.21.6", 1),
	CertManager:       pinned(neighboursModule, "./cert-manager", 2),
	CloudNativePG:     pinned(neighboursModule, "github.com/cloudnative-pg/cloudnative-pg/cmd/manager", 1),
	CSIDriver:         pinned(csiFluxModule, "./csi-folders", 1),
	CSIProvisioner:    pinned(csiFluxModule, "github.com/kubernetes-csi/external-provisioner/v6/cmd/csi-provisioner", 3),
	CSIAttacher:       pinned(csiFluxModule, "github.com/kubernetes-csi/external-attacher/v4/cmd/csi-attacher", 1),
	Flux:              pinned(csiFluxModule, "github.com/fluxcd/kustomize-controller", 3),
}

func pinned(module, pkg string, minutes int) entry {
	return entry{build: build{module: module, pkg: pkg, minutes: minutes}}
}

// tool has the same version on conda-forge and from source.
func tool(condaPackage, pkg, version string, minutes int) entry {
	return entry{conda: conda{condaPackage + "=" + version}, build: build{pkg: pkg + "@v" + version, minutes: minutes}}
}

func kubernetes(p Program, minutes int) build {
	return build{module: toolsModule, pkg: "k8s.io/kubernetes/cmd/" + string(p), stampKubernetes: true, minutes: minutes}
}

// choose picks the source of p, given the value of K8S_VERSION.
func choose(p Program, version string, micromamba bool) (source, error) {
	e, known := catalog[p]
	if !known {
		return nil, fmt.Errorf("unknown program %q: the choices are %s", p, slices.Sorted(maps.Keys(catalog)))
	}
	if !e.cluster {
		if micromamba && e.conda != nil {
			return e.conda, nil
		}
		return e.build, nil
	}

	if version == newest || version == "" && !micromamba {
		return e.build, nil
	}
	if version == "" {
		version = middle
	}
	release, known := condaKubernetes[version]
	if !known {
		return nil, fmt.Errorf("K8S_VERSION is %q: the choices are %s, %s and %s", version, oldest, middle, newest)
	}
	if !micromamba {
		return nil, fmt.Errorf("K8S_VERSION=%s comes from conda-forge, and micromamba is not on the PATH: install it, or use %s",
			version, newest)
	}
	return conda{"kubernetes-server=" + release, "kubernetes-node=" + release, "kubernetes-client=" + release, "etcd=3.4.16"}, nil
}
