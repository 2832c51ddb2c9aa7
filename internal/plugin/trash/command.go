package trash

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/kinds"
)

func Command(p *kube.Plugin) *cobra.Command {
	cmd := p.Reporting(&cobra.Command{
		Use:   "trash",
		Short: "List the disks of deleted PVCs that can still be restored",
		Long: `List the disks of deleted PVCs that can still be restored.

It shows each one's size, when and by whom it was deleted, and when it will be
purged. It only reads, and covers the whole cluster unless -n names a namespace.`,
		Example:           "  kubectl atmostone trash -n db",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(cmd *cobra.Command, _ []string) (kube.Report, error) {
		session, guard, err := p.Connect(cmd.Context())
		if err != nil {
			return nil, err
		}
		return List(cmd.Context(), session, guard, p.Namespace(), output.NewProgress(p.ErrOut, session.Now))
	})
	p.AddAllNamespaces(cmd)
	kube.AddDryRun(cmd, new(bool))
	cmd.Flag("dry-run").Usage = "makes no difference, since this verb changes nothing"
	return cmd
}

func RestoreCommand(p *kube.Plugin) *cobra.Command {
	var r Restore
	cmd := p.Reporting(&cobra.Command{
		Use:   "restore (pvc/NAME | pv/NAME | namespace/NAME)",
		Short: "Bring a deleted PVC back from the trash, with its data",
		Long: `Bring a deleted PVC back from the trash, with its data.

It creates the PVC again, and its namespace if that is gone, and waits until it is
Bound to the old disk. It brings back no workload: apply that again afterwards. If
the workload already runs on a new PVC of that name, use --replace or --as-claim.
It is safe to interrupt it and run it again.`,
		Example: `  kubectl atmostone restore namespace/db
  kubectl atmostone restore pvc/data-pg-0 -n db --replace
  kubectl atmostone restore pv/pvc-1f3a --as-claim data-old`,
		ValidArgsFunction: p.CompleteWith(targets),
	}, func(cmd *cobra.Command, args []string) (_ kube.Report, err error) {
		if r.Target, err = Kinds.ParseOne(args); err != nil {
			return nil, err
		}
		switch faults := validation.IsDNS1123Subdomain(r.AsClaim); {
		case r.Timeout < 0:
			return nil, errors.New("--timeout may not be negative")
		case !cmd.Flags().Changed("as-claim"):
		case r.Replace:
			return nil, errors.New("choose --as-claim or --replace")
		case len(faults) > 0:
			return nil, fmt.Errorf("--as-claim is %q, which is no name for a PVC: use lower-case letters, digits, - and dots", r.AsClaim)
		case r.Target.Kind == kinds.Namespace:
			return nil, errors.New("--as-claim takes one PVC or volume, and no namespace")
		}
		if err := r.connect(cmd.Context(), p); err != nil {
			return nil, err
		}
		return r.Run(cmd.Context())
	})
	flags := cmd.Flags()
	flags.StringVar(&r.AsClaim, "as-claim", "", "restore it as a PVC of this `NAME`, beside the new one")
	flags.BoolVar(&r.Replace, "replace", false, "delete the new PVC of that name and its pods, and put its disk into the trash")
	flags.DurationVar(&r.Timeout, "timeout", 15*time.Minute, "how long to wait until the PVCs are Bound; 0 is no limit")
	kube.AddDryRun(cmd, &r.DryRun)
	return cmd
}

func PurgeCommand(p *kube.Plugin) *cobra.Command {
	purge := Purge{In: p.In}
	cmd := p.Reporting(&cobra.Command{
		Use:   "purge (pvc/NAME | pv/NAME | namespace/NAME)",
		Short: "Destroy disks in the trash now",
		Long: `Destroy disks in the trash now.

It lists them and asks first. Then it puts each volume's reclaim policy back, and
Kubernetes deletes the disk. It refuses a disk that another volume shares.`,
		Example: `  kubectl atmostone purge pvc/data-pg-0 -n db
  kubectl atmostone purge namespace/preview-42 --yes`,
		ValidArgsFunction: p.CompleteWith(targets),
	}, func(cmd *cobra.Command, args []string) (_ kube.Report, err error) {
		if purge.Target, err = Kinds.ParseOne(args); err != nil {
			return nil, err
		}
		if err := kube.CheckReason(purge.Reason); err != nil {
			return nil, err
		}
		if err := purge.connect(cmd.Context(), p); err != nil {
			return nil, err
		}
		if purge.Guard.Config.RequireReason && strings.TrimSpace(purge.Reason) == "" {
			return nil, errors.New("this cluster asks for a reason: say why with --reason")
		}
		return purge.Run(cmd.Context())
	})
	cmd.Flags().BoolVarP(&purge.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().StringVar(&purge.Reason, "reason", "", "why the data is not needed, as `TEXT` for the audit trail")
	kube.AddDryRun(cmd, &purge.DryRun)
	return cmd
}

// connect fills in what restore and purge share.
func (r *Request) connect(ctx context.Context, p *kube.Plugin) (err error) {
	r.Namespace, r.Stderr = p.Namespace(), p.ErrOut
	if r.Session, r.Guard, err = p.Connect(ctx); err == nil {
		output.New(p.ErrOut).Say(output.Caution, r.Guard.Caveat())
	}
	return err
}

// targets are for completion, since the claims and namespaces in the trash are gone.
func targets(ctx context.Context, session *kube.Session) []string {
	contents, _ := Read(ctx, session)
	return contents.Targets(session.Namespace)
}
