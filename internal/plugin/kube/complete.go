package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/policy/kinds"
)

const completionTimeout = 5 * time.Second

// CompleteFlag registers how to complete a flag's value.
func CompleteFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	// It fails only for a flag that does not exist, which any run would show.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func (p *Plugin) completeGlobalFlags(root *cobra.Command) {
	CompleteFlag(root, "namespace", p.completeNames(kinds.Namespace, ""))
	CompleteFlag(root, "context", p.completeContext)
}

func (p *Plugin) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	raw, _ := p.connection.ToRawKubeConfigLoader().RawConfig()
	return matching(slices.Sorted(maps.Keys(raw.Contexts)), typed), cobra.ShellCompDirectiveNoFileComp
}

// CompleteTarget completes the type, and then the name, of TYPE/NAME.
func (p *Plugin) CompleteTarget(choices Kinds) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		word, _, slashed := strings.Cut(typed, "/")
		prefix := word + "/"
		if !slashed && len(args) > 0 {
			word, prefix = args[0], ""
		}
		if kind, err := choices.Find(word); err == nil && (slashed || len(args) > 0) {
			return p.completeNames(kind, prefix)(cmd, args, typed)
		}
		var types []string
		for _, kind := range choices {
			types = append(types, kind.String()+"/")
		}
		return matching(types, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

func matching(candidates []string, typed string) []string {
	return slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, typed) })
}

// CompleteWith offers what candidates can read in a short time. A completion has nowhere to show an error.
func (p *Plugin) CompleteWith(candidates func(context.Context, *Session) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		session, err := p.Open()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		return matching(candidates(ctx, session), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func (p *Plugin) completeNames(kind *kinds.Kind, prefix string) cobra.CompletionFunc {
	return p.CompleteWith(func(ctx context.Context, session *Session) (names []string) {
		_ = cluster.Each(ctx, session.Headers(kind, session.Namespace).List, metav1.ListOptions{},
			func(object *metav1.PartialObjectMetadata) {
				names = append(names, prefix+object.Name)
			})
		return names
	})
}
