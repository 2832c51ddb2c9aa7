package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy/runbook"
)

func Command(p *kube.Plugin) *cobra.Command {
	var paths, kustomizations []string
	var checker Checker
	cmd := p.Reporting(&cobra.Command{
		Use:   "check (-f PATH | -k FOLDER)",
		Short: "Check manifests offline, for CI",
		Long: `Check manifests offline, for CI.

It reports, with file and line, what atmostone would refuse if the objects were
created. It needs no cluster and reads no kubeconfig. Give it atmostone's
configuration with --config, unless that is the default.`,
		Example: `  kubectl atmostone check -f deploy/ --exclude testdata
  kubectl atmostone check -k overlays/production
  helm template ./chart | kubectl atmostone check -f -`,
	}, func(cmd *cobra.Command, args []string) (kube.Report, error) {
		// Further arguments are what a shell makes of -f *.yaml.
		return checker.run(cmd.Context(), p, slices.Concat(paths, args), kustomizations)
	})
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a file, a folder, or - for standard input; the `PATH` may be repeated")
	cmd.Flags().StringArrayVarP(&kustomizations, "kustomize", "k", nil,
		"build the kustomization in this `FOLDER`, with no network and no plugins")
	cmd.Flags().StringArrayVar(&checker.Exclude, "exclude", nil,
		"with -f, leave out each file or folder whose path ends in this `GLOB`; it may be repeated")
	cmd.Flags().BoolVarP(&checker.Recursive, "recursive", "R", true, "with -f, read a folder at any depth")
	return cmd
}

func (c *Checker) run(ctx context.Context, p *kube.Plugin, paths, kustomizations []string) (*Report, error) {
	if len(paths)+len(kustomizations) == 0 {
		return nil, errors.New("name a file or a folder with -f, or a kustomization with -k, or use -f - for standard input")
	}
	for _, pattern := range c.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("--exclude %q is not a valid glob", pattern)
		}
	}
	rules, err := config.Load(p.ConfigFile)
	if err != nil {
		return nil, err
	}
	c.Config, c.Namespace = rules, cmp.Or(p.Namespace(), metav1.NamespaceDefault)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapBytes) // Or the heap grows to twice what is in use.
	}
	// Reading cannot be cancelled, and may wait on a terminal, so an interrupt leaves it behind.
	done := make(chan *Report, 1)
	go func() {
		for _, path := range paths {
			if path == "-" {
				c.Read("<stdin>", p.In)
			} else {
				c.readPath(path)
			}
		}
		for _, dir := range kustomizations {
			c.kustomize(dir)
		}
		done <- c.Judge(ctx, time.Now())
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case report := <-done:
		// A renderer that failed leaves an empty pipe, which must not pass for a clean one.
		if report.Objects == 0 && len(report.Errors) == 0 {
			err := errors.New("found no Kubernetes objects to check")
			for _, skip := range report.PassedOver {
				err = errors.Join(err, errors.New(runbook.Printable(skip.String())))
			}
			return nil, err
		}
		return report, nil
	}
}
