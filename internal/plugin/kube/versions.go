package kube

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/webhook/registration"
)

// shortDigest is "sha256:" and the twelve digits that container tools show.
const shortDigest = 19

// Versions are what a cluster runs. One that cannot be read is empty.
type Versions struct {
	Kubernetes string `json:"kubernetesVersion,omitempty"`
	// Guard is the tag of the Deployment's image, or else its digest. The chart's label does not follow a change of the image.
	Guard string `json:"guardVersion,omitempty"`
}

func (s *Session) Versions(ctx context.Context, guard Guard) (versions Versions) {
	var server struct {
		GitVersion string `json:"gitVersion"`
	}
	request := s.Client.Discovery().RESTClient().Get().AbsPath("/version").SetHeader("Accept", "application/json")
	if body, err := request.DoRaw(ctx); err == nil && json.Unmarshal(body, &server) == nil {
		versions.Kubernetes = server.GitVersion
	}
	service := guard.Client().Service
	if service == nil {
		return versions
	}
	deployment, err := s.Client.AppsV1().Deployments(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
	if err != nil {
		return versions
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if container.Name == registration.Name {
			name, digest, _ := strings.Cut(path.Base(container.Image), "@")
			_, tag, _ := strings.Cut(name, ":")
			versions.Guard = cmp.Or(tag, digest[:min(len(digest), shortDigest)], "latest")
		}
	}
	return versions
}
