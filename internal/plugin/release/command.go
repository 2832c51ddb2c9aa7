package release

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy/kinds"
)

func Command(p *kube.Plugin) *cobra.Command {
	choices := kube.Kinds{kinds.Node}
	r := Release{In: p.In}
	var undo bool
	cmd := &cobra.Command{
		Use:   "release node/NAME",
		Short: "Move the stateful pods off a node whose machine is off",
		Long: `Move the stateful pods off a node whose machine is off.

It shows the pods, asks you to confirm that the machine is off, adds the
out-of-service taint, and follows each pod until it runs elsewhere. It refuses a
node that seems to be running. If the only sign of that is an old power reading,
it waits for a newer one. It is safe to interrupt it and run it again.`,
		Example: `  kubectl atmostone release node/n7 --reason "powered off at the BMC"
  kubectl atmostone release node/n7 --undo`,
		ValidArgsFunction: p.CompleteTarget(choices),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := choices.ParseOne(args)
			if err != nil {
				return err
			}
			if r.Timeout < 0 {
				return errors.New("--timeout may not be negative")
			}
			if err := kube.CheckReason(r.Reason); err != nil {
				return err
			}
			r.Node, r.Out = target.Name, p.Printer()
			if r.Session, r.Guard, err = p.Connect(cmd.Context()); err != nil {
				return err
			}
			run := r.Run
			if undo {
				run = r.Undo
			}
			p.Code, err = run(cmd.Context())
			return errors.Join(err, r.Out.Err())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.MachineIsOff, "machine-is-off", false, "confirm that the machine is off, in place of typing the node's name")
	flags.StringVar(&r.Reason, "reason", "", "why, and how you know that the machine is off, for atmostone's log and history")
	flags.BoolVar(&undo, "undo", false, "lift the out-of-service taint")
	flags.BoolVar(&r.Wait, "wait", true, "follow the pods until they run elsewhere")
	flags.DurationVar(&r.Timeout, "timeout", 15*time.Minute, "how long to follow them; 0 is no limit")
	kube.AddDryRun(cmd, &r.DryRun)
	cmd.MarkFlagsMutuallyExclusive("undo", "machine-is-off")
	cmd.MarkFlagsMutuallyExclusive("undo", "reason")
	return cmd
}
