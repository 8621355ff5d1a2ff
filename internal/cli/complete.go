package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/store"
)

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeFirst completes a command's first argument from the home or the server.
func completeFirst(cmd *cobra.Command, args []string, list func(context.Context, front.Host) []cobra.Completion) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	ctx, stop := context.WithTimeout(context.WithValue(cmd.Context(), targetKey{}, readTarget(cmd)), 2*time.Second)
	defer stop()
	a, err := openPlace(ctx, app.Options{Warn: warn})
	if err != nil {
		return nil, directive
	}
	defer a.Close()
	if len(args) > 0 && cmd.Name() != "exec" { // there it is a flag's value
		return nil, directive
	}
	return list(ctx, a), directive
}

func completeSessions(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeFirst(cmd, args, func(ctx context.Context, a front.Host) (words []cobra.Completion) {
		sessions, _ := a.Sessions(ctx, store.Filter{Limit: 200, Own: true, Roots: targetOf(ctx).url != ""})
		for _, s := range sessions {
			words = append(words, cobra.CompletionWithDesc(cmp.Or(s.Name, s.ID), string(s.Status)+": "+plain.Line(s.Title, 50)))
		}
		return words
	})
}

func completeRequests(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeFirst(cmd, args, func(ctx context.Context, a front.Host) (words []cobra.Completion) {
		requests, _ := a.Requests(ctx)
		for _, r := range requests {
			words = append(words, cobra.CompletionWithDesc(r.ID, plain.Line(cmp.Or(r.Question, r.Tool+" "+r.Subject), 60)))
		}
		return words
	})
}
