package ack

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/kinds"
)

func Command(p *kube.Plugin) *cobra.Command {
	var change Change
	var which selection
	cmd := p.Reporting(&cobra.Command{
		Use:   "ack (TYPE/NAME... | TYPE -l SELECTOR) (--reason TEXT | --remove)",
		Short: "Accept a risk on an object, so that atmostone lets you through",
		Long: `Accept a risk on an object, so that atmostone lets you through.

It sets or renews ack-data-loss-risk on a PVC or a volume, and ack-at-most-one-risk
on a pod, node, namespace, StatefulSet or VolumeAttachment. With --data-loss, it sets
ack-data-loss-risk on a namespace, or on the PVCs of a StatefulSet. Each is bound
to its object's UID, and the reason goes into atmostone's audit trail.`,
		Example: `  kubectl atmostone ack pod/pg-0 -n db --reason 'INC-42: n7 is off at the console'
  kubectl atmostone ack statefulset/pg -n db --data-loss --reason 'moved to pg-new'
  kubectl atmostone ack pods -l app=pg -n db --remove`,
		ValidArgsFunction: p.CompleteTarget(Kinds),
	}, func(cmd *cobra.Command, args []string) (kube.Report, error) {
		if err := change.Validate(); err != nil {
			return nil, err
		}
		if err := which.parse(args); err != nil {
			return nil, err
		}
		session, guard, err := p.Connect(cmd.Context())
		if err != nil {
			return nil, err
		}
		output.New(p.ErrOut).Say(output.Caution, guard.Caveat())
		objects, err := which.read(cmd.Context(), session)
		if err == nil && change.DataLoss {
			objects, err = ForDataLoss(cmd.Context(), session, objects)
		}
		if err != nil {
			return nil, err
		}
		return change.Apply(cmd.Context(), session, guard.Config, objects, output.NewProgress(p.ErrOut, session.Now)), nil
	})
	flags := cmd.Flags()
	flags.StringVar(&change.Reason, "reason", "", "why the risk is acceptable, as `TEXT` for the audit trail")
	flags.BoolVar(&change.DataLoss, "data-loss", false,
		"accept the loss of a namespace's disks, or a StatefulSet's, and not the risk of two writers")
	flags.BoolVar(&change.Remove, "remove", false, "remove the acknowledgement, whoever set it")
	flags.StringVarP(&which.selector, "selector", "l", "", "take every object of the type that this label `SELECTOR` matches")
	flags.BoolVarP(&which.allNamespaces, "all-namespaces", "A", false, "apply the selector in every namespace")
	kube.AddDryRun(cmd, &change.DryRun)
	cmd.MarkFlagsMutuallyExclusive("reason", "remove")
	return cmd
}

// selection is the objects that a command line names, one by one or by their labels.
type selection struct {
	targets []kube.Target

	kind          *kinds.Kind
	selector      string
	allNamespaces bool
}

func (s *selection) parse(args []string) (err error) {
	// A blank selector matches everything, which a script with an unset variable does not mean.
	s.selector = strings.TrimSpace(s.selector)
	switch {
	case s.selector == "" && s.allNamespaces:
		err = errors.New("--all-namespaces needs --selector")
	case s.selector == "":
		s.targets, err = Kinds.Parse(args)
	case len(args) != 1 || strings.Contains(args[0], "/"):
		err = errors.New("with --selector, name one type and no object, as in: ack pods -l app=pg")
	default:
		s.kind, err = Kinds.Find(args[0])
	}
	return err
}

func (s *selection) read(ctx context.Context, session *kube.Session) ([]Object, error) {
	if s.kind == nil {
		return Named(ctx, session, s.targets)
	}
	namespace := session.Namespace
	if s.allNamespaces {
		namespace = metav1.NamespaceAll
	}
	return Selected(ctx, session, s.kind, namespace, s.selector)
}
