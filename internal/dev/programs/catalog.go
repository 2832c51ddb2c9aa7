package programs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	toolsModule      = "hack/tools"
	neighboursModule = "hack/neighbours"

	// The values of K8S_VERSION. The newest is the release that toolsModule pins.
	oldest, middle, newest = "1.30", "1.34", "1.37"
)

// condaKubernetes is the exact release behind each K8S_VERSION that conda-forge supplies.
var condaKubernetes = map[string]string{oldest: "1.30.3", middle: "1.34.3"}

type entry struct {
	cluster bool  // follows K8S_VERSION and KUBEBUILDER_ASSETS
	conda   conda // nil where conda-forge has no package; K8S_VERSION decides for a cluster's programs
	build   build
	file    string // where it is not the program's name
}

var catalog = map[Program]entry{
	Etcd:              {cluster: true, build: build{module: toolsModule, pkg: "go.etcd.io/etcd/server/v3", minutes: 2}},
	APIServer:         {cluster: true, build: kubernetes(APIServer, 6)},
	ControllerManager: {cluster: true, build: kubernetes(ControllerManager, 3)},
	Scheduler:         {cluster: true, build: kubernetes(Scheduler, 1)},
	Kubelet:           {cluster: true, build: kubernetes(Kubelet, 2)},
	Kubectl:           {cluster: true, build: kubernetes(Kubectl, 2)},
	OPA:               {build: build{module: toolsModule, pkg: "github.com/open-policy-agent/opa", minutes: 3}},
	Helm:              {conda: conda{"kubernetes-helm=4.2.0"}, build: build{pkg: "helm.sh/helm/v4/cmd/helm@v4.2.0", minutes: 4}},
	Helm3:             {file: "helm", conda: conda{"kubernetes-helm=3.19.0"}, build: build{pkg: "helm.sh/helm/v3/cmd/helm@v3.19.0", minutes: 4}},
	GolangCILint:      {conda: conda{"golangci-lint=2.12.2"}, build: build{pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2", minutes: 3}},
	Actionlint:        {conda: conda{"actionlint=1.7.12"}, build: build{pkg: "github.com/rhysd/actionlint/cmd/actionlint@v1.7.12", minutes: 1}},
	GoReleaser:        {conda: conda{"goreleaser=2.11.2"}, build: build{pkg: "github.com/goreleaser/goreleaser/v2@v2.11.2", minutes: 4}},
	Syft:              {conda: conda{"syft=1.44.0"}, build: build{pkg: "github.com/anchore/syft/cmd/syft@v1.44.0", minutes: 6}},
	Crane:             {conda: conda{"crane=0.21.6"}, build: build{pkg: "github.com/google/go-containerregistry/cmd/crane@v0.21.6", minutes: 1}},
	CertManager:       {build: build{module: neighboursModule, pkg: "./cert-manager", minutes: 2}},
	CloudNativePG:     {build: build{module: neighboursModule, pkg: "github.com/cloudnative-pg/cloudnative-pg/cmd/manager", minutes: 1}},
}

func kubernetes(p Program, minutes int) build {
	return build{module: toolsModule, pkg: "k8s.io/kubernetes/cmd/" + string(p), stampKubernetes: true, minutes: minutes}
}

// choose picks the source of p, given the value of K8S_VERSION.
func choose(p Program, version string, micromamba bool) (source, error) {
	e, known := catalog[p]
	if !known {
		return nil, fmt.Errorf("unknown program %q: the choices are %s", p, names())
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
		return nil, fmt.Errorf("K8S_VERSION=%s comes from conda-forge, and micromamba is not on the PATH: install it, or use K8S_VERSION=%s", version, newest)
	}
	return conda{"kubernetes-server=" + release, "kubernetes-node=" + release, "kubernetes-client=" + release, "etcd=3.4.16"}, nil
}

func names() string {
	var all []string
	for _, p := range slices.Sorted(maps.Keys(catalog)) {
		all = append(all, string(p))
	}
	return strings.Join(all, ", ")
}
