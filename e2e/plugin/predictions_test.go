package plugin_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
)

// developer is `developer NAMESPACE`. It gives the user "developer" the role edit there. No controller
// aggregates that role, so it binds the two that it is made of.
func (s *scene) developer(ts *testscript.TestScript, args []string) {
	for _, role := range []string{"system:aggregate-to-edit", "system:aggregate-to-view"} {
		_, err := s.cluster.Client.RbacV1().RoleBindings(args[0]).Create(s.ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "developer"}},
		}, metav1.CreateOptions{})
		ts.Check(err)
	}
	client := kubernetes.NewForConfigOrDie(s.cluster.As("developer"))
	ts.Check(poll.Until(s.ctx, "the developer's rights", func(ctx context.Context) error {
		_, err := client.CoreV1().Pods(args[0]).List(ctx, metav1.ListOptions{})
		return err
	}))
}

// prediction is one of explain's answers.
type prediction struct {
	Request      string `json:"request"`
	Outcome      string `json:"outcome"`
	Acknowledged string `json:"acknowledged"`
	Basis        string `json:"basis"`
	Forbidden    bool   `json:"forbidden"`
}

// predictions is `predictions FILE USER...`. Each paragraph of the file is a target of explain, and then the
// commands that stage it, in which @ is the name of a new namespace. Every request that explain predicts is
// then sent for real, with and without an acknowledgement. It prints what came of each.
func (s *scene) predictions(ts *testscript.TestScript, args []string) {
	var printed strings.Builder
	for paragraph := range strings.SplitSeq(strings.TrimSpace(ts.ReadFile(args[0])), "\n\n") {
		target, given, _ := strings.Cut(paragraph, "\n")
		for _, user := range args[1:] {
			var as []string
			if user != "admin" {
				as = []string{"--as=" + user}
			}
			name := s.stage(ts, given, user)
			// The exit code says whether it is stuck.
			_ = ts.Exec(string(guard.Plugin), append([]string{"explain", strings.ReplaceAll(target, "@", name), "-n", name, "-o", "json"}, as...)...)
			if as != nil && strings.Contains(ts.ReadFile("stderr"), "at the cluster scope") {
				continue // A developer may not read the object itself.
			}
			var report struct {
				Answers []prediction `json:"answers"`
			}
			ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &report))
			explained, spent := name, false
			for _, p := range report.Answers {
				if p.Request = strings.ReplaceAll(p.Request, explained, "@"); spent {
					name = s.stage(ts, given, user)
				}
				plain := s.send(p.Request, name, user)
				line := fmt.Sprintf("%s: %s: %s", user, p.Request, plain)
				if p.Forbidden != (plain == "forbidden") || p.Forbidden != (p.Basis == "computed") || !p.Forbidden && plain != p.Outcome {
					ts.Fatalf("%s, and the prediction was %+v", line, p)
				}
				if spent = !p.Forbidden; spent {
					if plain != "deny" {
						name = s.stage(ts, given, user)
					}
					s.acknowledge(ts, p.Request, name)
					if got := s.send(p.Request, name, user); got != p.Acknowledged {
						ts.Fatalf("%s, then %s, and the prediction was %+v", line, got, p)
					}
					line += ", then " + p.Acknowledged
				}
				printed.WriteString(line + "\n")
			}
		}
	}
	fmt.Fprint(ts.Stdout(), printed.String())
}

// stage runs the commands in a new namespace, and returns its name. Their words are separated by spaces.
func (s *scene) stage(ts *testscript.TestScript, given, user string) string {
	name := "n" + strings.ToLower(rand.Text()[:10])
	ts.Check(s.namespace(name))
	if user == "developer" {
		s.developer(ts, []string{name})
	}
	run := map[string]func(*testscript.TestScript, []string){"node": s.node, "pod": s.pod, "claim": s.claim, "set": s.set,
		"kubectl": func(ts *testscript.TestScript, args []string) {
			ts.Check(ts.Exec("kubectl", append(args, "-n", name)...))
		},
	}
	for line := range strings.Lines(strings.ReplaceAll(given, "@", name)) {
		words := strings.Fields(line)
		run[words[0]](ts, words[1:])
	}
	return name
}

var resources = map[string]schema.GroupVersionResource{
	"pod": pods, "pvc": claims, "statefulset": sets,
	"node": nodes, "pv": volumes, "namespace": corev1.SchemeGroupVersion.WithResource("namespaces"),
}

// objectOf finds the type, the client and the name for a request such as "force delete pod @/pg-0".
func objectOf(client dynamic.Interface, request, namespace string) (kind string, objects dynamic.ResourceInterface, name string) {
	words := strings.Fields(request)
	i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "@") })
	kind = words[i-1]
	if name, namespaced := strings.CutPrefix(words[i], "@/"); namespaced {
		return kind, client.Resource(resources[kind]).Namespace(namespace), name
	}
	return kind, client.Resource(resources[kind]), namespace
}

func (s *scene) acknowledge(ts *testscript.TestScript, request, namespace string) {
	kind, objects, name := objectOf(s.dynamic, request, namespace)
	key := "ack-data-loss-risk"
	switch kind {
	case "pod", "node":
		key = "ack-at-most-one-risk"
	case "statefulset":
		// A guard that cannot read the set's claims asks for it on the set.
		s.acknowledge(ts, "namespace @", namespace)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, key)
	stored, err := objects.Patch(s.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-annotate"})
	ts.Check(err)
	// This waits for the API server's cache. A call on the version before would add its warnings to the next request.
	_, err = objects.Get(s.ctx, name, metav1.GetOptions{ResourceVersion: stored.GetResourceVersion()})
	ts.Check(err)
}

// send makes the request that kubectl would, and names the outcome. There are too many to start kubectl for each.
func (s *scene) send(request, namespace, user string) string {
	config := rest.CopyConfig(s.cluster.Config)
	if user != "admin" {
		config = s.cluster.As(user)
	}
	var warnings strings.Builder
	config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	_, objects, name := objectOf(dynamic.NewForConfigOrDie(config), request, namespace)
	remove := func(grace *int64) error {
		return objects.Delete(s.ctx, name, metav1.DeleteOptions{
			GracePeriodSeconds: grace, PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	}
	patch := func(how types.PatchType, text string, subresource ...string) error {
		_, err := objects.Patch(s.ctx, name, how, []byte(text), metav1.PatchOptions{FieldManager: "kubectl"}, subresource...)
		return err
	}
	var err error
	switch verb, _, _ := strings.Cut(request, " "); verb {
	case "force":
		err = remove(new(int64))
	case "delete":
		err = remove(nil)
	case "taint":
		// The API server gives each new node a taint, so the list exists.
		err = patch(types.JSONPatchType, `[{"op": "add", "path": "/spec/taints/0",
			"value": {"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"}}]`)
	case "scale":
		err = patch(types.MergePatchType, `{"spec":{"replicas":0}}`, "scale")
	case "remove":
		err = patch(types.MergePatchType, `{"metadata":{"finalizers":null}}`)
	default:
		return "an unknown request"
	}
	switch failure := fmt.Sprint(err); {
	case guard.Refused(failure), strings.Contains(failure, "failed calling webhook"):
		return "deny"
	case strings.Contains(failure, " is forbidden: User"):
		return "forbidden"
	case err != nil:
		return failure
	case strings.Contains(warnings.String(), "Warning: atmostone would deny"):
		return "would_deny"
	case strings.Contains(warnings.String(), "Warning: atmostone: "):
		return "warn"
	}
	return "admit"
}
