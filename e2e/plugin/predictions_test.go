package plugin_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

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
			name := s.stage(ts, given)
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
					name = s.stage(ts, given)
				}
				plain := s.send(p.Request, name, as)
				line := fmt.Sprintf("%s: %s: %s", user, p.Request, plain)
				if p.Forbidden != (plain == "forbidden") || p.Forbidden != (p.Basis == "computed") || !p.Forbidden && plain != p.Outcome {
					ts.Fatalf("%s, and the prediction was %+v", line, p)
				}
				if spent = !p.Forbidden; spent {
					if plain != "deny" {
						name = s.stage(ts, given)
					}
					s.acknowledge(ts, p.Request, name)
					if got := s.send(p.Request, name, as); got != p.Acknowledged {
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
func (s *scene) stage(ts *testscript.TestScript, given string) string {
	name := "n" + strings.ToLower(rand.Text()[:10])
	ts.Check(s.namespace(name))
	s.developer(ts, []string{name})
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

// objectOf finds the type and the name in a request such as "force delete pod @/pg-0".
func objectOf(request, namespace string) (kind, name string) {
	words := strings.Fields(request)
	i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "@") })
	return words[i-1], strings.ReplaceAll(strings.TrimPrefix(words[i], "@/"), "@", namespace)
}

func (s *scene) acknowledge(ts *testscript.TestScript, request, namespace string) {
	kind, name := objectOf(request, namespace)
	key := "ack-data-loss-risk"
	switch kind {
	case "pod", "node":
		key = "ack-at-most-one-risk"
	case "statefulset":
		// A guard that cannot read the set's claims asks for it on the set.
		_, err := s.cluster.Kubectl(s.ctx, "annotate", "namespace", namespace, key+"=true")
		ts.Check(err)
	}
	_, err := s.cluster.Kubectl(s.ctx, "-n", namespace, "annotate", kind, name, key+"=true")
	ts.Check(err)
}

// send types the request as a person would, and names the outcome.
func (s *scene) send(request, namespace string, as []string) string {
	kind, name := objectOf(request, namespace)
	verb, _, _ := strings.Cut(request, " ")
	command := map[string][]string{
		"force":  {"delete", "--force", "--wait=false", kind, name},
		"delete": {"delete", "--wait=false", kind, name},
		"taint":  {"taint", kind, name, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"},
		"scale":  {"scale", "--replicas=0", kind, name},
		"remove": {"patch", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`, kind, name},
	}[verb]
	switch output, err := s.cluster.Kubectl(s.ctx, slices.Concat(command, as, []string{"-n", namespace})...); {
	case guard.Refused(output), strings.Contains(output, "failed calling webhook"):
		return "deny"
	case err != nil && strings.Contains(output, " is forbidden: User"):
		return "forbidden"
	case err != nil:
		return err.Error()
	case strings.Contains(output, "Warning: atmostone would deny"):
		return "would_deny"
	case strings.Contains(output, "Warning: atmostone: "):
		return "warn"
	}
	return "admit"
}
