package cases

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// When builds a request.
type When func(context.Context, *Scene, Effect) (call, error)

type call struct {
	method, path, contentType, body string
	manager                         string
	dryRunInBody                    bool
}

// The objects of a scene.
const (
	podsPath       = "/api/v1/namespaces/$ns/pods"
	podPath        = podsPath + "/pg-0"
	nodePath       = "/api/v1/nodes/$node"
	leasePath      = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$node"
	namespacePath  = "/api/v1/namespaces/$ns"
	claimPath      = "/api/v1/namespaces/$ns/persistentvolumeclaims/data-pg-0"
	volumePath     = "/api/v1/persistentvolumes/$ns"
	attachmentPath = "/apis/storage.k8s.io/v1/volumeattachments/$ns"
	setsPath       = "/apis/apps/v1/namespaces/$ns/statefulsets"
	setPath        = setsPath + "/pg"
	kruisePath     = "/apis/apps.kruise.io/v1beta1/namespaces/$ns/statefulsets"
	clustersPath   = "/apis/postgresql.cnpg.io/v1/namespaces/$ns/clusters"
	clusterPath    = clustersPath + "/pg"
)

var (
	noGrace   *int64
	graceZero = ptr.To[int64](0)
	graceOne  = ptr.To[int64](1)

	force       = deleting(podPath, graceZero)
	plainDelete = deleting(podPath, noGrace)

	deleteClaim, deleteVolume = deleting(claimPath, noGrace), deleting(volumePath, noGrace)
	// endClaim removes a terminating claim from storage.
	endClaim = patching(claimPath, clearFinalizers)
	toDelete = patching(volumePath, `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)
	unbind   = patching(volumePath, `{"spec":{"claimRef":null}}`)
)

const clearFinalizers = `{"metadata":{"finalizers":null}}`

func sending(method, path, contentType, body string) When {
	return func(context.Context, *Scene, Effect) (call, error) {
		return call{method: method, path: path, contentType: contentType, body: body, manager: "kubectl-test"}, nil
	}
}

func patching(path, patch string) When {
	return sending(http.MethodPatch, path, string(types.MergePatchType), patch)
}

func annotating(path, key, value string) When {
	return patching(path, marshal(map[string]metav1.ObjectMeta{"metadata": {Annotations: map[string]string{key: value}}}))
}

func creating[T any](path string, build func(*Scene) T) When {
	return func(ctx context.Context, s *Scene, effect Effect) (call, error) {
		return sending(http.MethodPost, path, "application/json", marshal(build(s)))(ctx, s, effect)
	}
}

// replacing reads the object at from, edits it, and puts it to a path.
func replacing(from, to string, edit func(*unstructured.Unstructured)) When {
	return func(ctx context.Context, s *Scene, effect Effect) (call, error) {
		object, err := s.get(ctx, from)
		if err != nil {
			return call{}, err
		}
		edit(object)
		return sending(http.MethodPut, to, "application/json", marshal(object))(ctx, s, effect)
	}
}

// managedBy sends the request under another field manager.
func managedBy(manager string, when When) When {
	return func(ctx context.Context, s *Scene, effect Effect) (call, error) {
		c, err := when(ctx, s, effect)
		c.manager = manager
		return c, err
	}
}

func deleting(path string, grace *int64) When {
	return deletingWith(path, metav1.DeleteOptions{GracePeriodSeconds: grace})
}

func deletingWith(path string, options metav1.DeleteOptions) When {
	return func(_ context.Context, _ *Scene, effect Effect) (call, error) {
		return call{method: http.MethodDelete, path: path, contentType: "application/json", body: marshal(effect.on(options)), dryRunInBody: true}, nil
	}
}

// evicting puts its dry run where kubectl drain does, in the options alone.
func evicting(name string, grace *int64) When {
	return func(_ context.Context, _ *Scene, effect Effect) (call, error) {
		body := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q},"deleteOptions":%s}`,
			name, marshal(effect.on(metav1.DeleteOptions{GracePeriodSeconds: grace})))
		path := podsPath + "/" + name + "/eviction"
		return call{method: http.MethodPost, path: path, contentType: "application/json", body: body, dryRunInBody: true}, nil
	}
}

func (e Effect) on(options metav1.DeleteOptions) metav1.DeleteOptions {
	if e == DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return options
}

// marshal panics, since every value here is one that this package made.
func marshal[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
