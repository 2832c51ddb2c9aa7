package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/trash"
	"atmostone.io/atmostone/policy/kinds"
)

// completerName is the program that kubectl runs to complete a plugin's arguments. A link of that name
// to this one is enough.
const completerName = "kubectl_complete-atmostone"

const completionTimeout = 5 * time.Second

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	// It fails only for a flag that does not exist, which any run would show.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func (p *plugin) completeGlobalFlags(root *cobra.Command) {
	completeFlag(root, "namespace", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return matching(p.names(cmd.Context(), kinds.Namespace, ""), typed), cobra.ShellCompDirectiveNoFileComp
	})
	completeFlag(root, "context", p.completeContext)
}

func (p *plugin) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	raw, _ := p.connection.ToRawKubeConfigLoader().RawConfig()
	return matching(slices.Sorted(maps.Keys(raw.Contexts)), typed), cobra.ShellCompDirectiveNoFileComp
}

// completeTarget completes the type, and then the name, of TYPE/NAME.
func (p *plugin) completeTarget(choices kube.Kinds) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		word, _, slashed := strings.Cut(typed, "/")
		prefix := word + "/"
		if !slashed && len(args) > 0 {
			word, prefix = args[0], ""
		}
		if kind, err := choices.Find(word); err == nil && (slashed || len(args) > 0) {
			return matching(p.names(cmd.Context(), kind, prefix), typed), cobra.ShellCompDirectiveNoFileComp
		}
		var types []string
		for _, kind := range choices {
			types = append(types, kind.String()+"/")
		}
		return matching(types, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

// completeTrash offers what is in the trash, since those claims and namespaces are gone.
func (p *plugin) completeTrash(cmd *cobra.Command, _ []string, typed string) (targets []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if session, err := p.open(); err == nil {
		contents, _ := trash.Read(ctx, session)
		targets = contents.Targets(session.Namespace)
	}
	return matching(targets, typed), cobra.ShellCompDirectiveNoFileComp
}

// names returns what it can list in a short time. A completion has nowhere to show an error.
func (p *plugin) names(ctx context.Context, kind *kinds.Kind, prefix string) (names []string) {
	session, err := p.open()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	_ = kube.Each(ctx, session.Headers(kind, session.Namespace).List, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) {
		names = append(names, prefix+object.Name)
	})
	return names
}

func matching(candidates []string, typed string) []string {
	return slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, typed) })
}
