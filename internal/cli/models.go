package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

func modelsCommand() *cobra.Command {
	var asJSON, live bool
	list := &cobra.Command{
		Use: "list [PROVIDER]", Short: "List the providers and which are ready, or one provider's models", Args: cobra.MaximumNArgs(1),
		RunE: withProviders(func(ctx context.Context, _ *app.App, providers provider.Set, args []string) error {
			if len(args) == 1 {
				return listModels(ctx, providers, args[0], live, asJSON)
			}
			if live {
				return usagef("--live asks one provider's server: name it")
			}
			return listProviders(providers, asJSON)
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	list.Flags().BoolVar(&live, "live", false, "ask the server even if the catalog knows the provider")

	return group("models", "List, test and sign in to model providers", list, &cobra.Command{
		Use: "test PROVIDER[/MODEL]", Short: "Test a provider's address and key for free, or a model for a few tokens", Args: cobra.ExactArgs(1),
		RunE: withProviders(func(ctx context.Context, _ *app.App, providers provider.Set, args []string) error {
			name, id, _ := strings.Cut(args[0], "/")
			took, err := providers.Test(ctx, name, id)
			if err == nil {
				fmt.Printf("%s answered in %v\n", plain.Visible(args[0]), took.Round(time.Millisecond))
			}
			return asUsage(err)
		}),
	}, &cobra.Command{
		Use: "login PROVIDER", Short: "Sign in with a code, or store a key, which is typed unseen or piped in", Args: cobra.ExactArgs(1),
		RunE: withProviders(func(ctx context.Context, a *app.App, providers provider.Set, args []string) error {
			if login, err := providers.Login(args[0]); err == nil {
				return signIn(ctx, login)
			}
			return storeKey(ctx, a, args[0])
		}),
	}, &cobra.Command{
		Use: "logout PROVIDER", Short: "Forget a provider's login or stored key", Args: cobra.ExactArgs(1),
		RunE: withProviders(func(_ context.Context, a *app.App, providers provider.Set, args []string) error {
			st, err := providers.Status(args[0])
			if err != nil {
				return usageError{err}
			}
			if st.Credential != provider.Stored && st.Credential != provider.FromOAuth {
				return usagef("Pawl keeps no key or login for %s; its key is: %s", st.Name, sourceOf(st))
			}
			return a.SignOut(st.Name)
		}),
	})
}

func withProviders(run func(context.Context, *app.App, provider.Set, []string) error) func(*cobra.Command, []string) error {
	return withApp(func(ctx context.Context, a *app.App, args []string) error {
		dir, err := new(boundsFlags).dir()
		if err != nil {
			return err
		}
		providers, err := a.Providers(event.Settings{Dir: dir})
		if err != nil {
			return err
		}
		return run(ctx, a, providers, args)
	})
}

// asUsage marks a failure that came before anything was sent.
func asUsage(err error) error {
	if err != nil && provider.CauseOf(err) == provider.BadSettings {
		return usageError{err}
	}
	return err
}

func sourceOf(st provider.Status) string {
	if st.Variable != "" {
		return "$" + st.Variable
	}
	return string(st.Credential)
}

func listProviders(providers provider.Set, asJSON bool) error {
	type item struct {
		ID         string              `json:"id"`
		Status     provider.Readiness  `json:"status"`
		API        string              `json:"api"`
		BaseURL    string              `json:"base_url,omitempty"`
		Credential provider.Credential `json:"credential"`
		Variable   string              `json:"variable,omitempty"`
	}
	var items []item
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, st := range providers.Statuses() {
		i := item{st.Name, st.Readiness, st.API, provider.Shown(st.Address), st.Credential, st.Variable}
		items = append(items, i)
		if !asJSON {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", plain.Line(i.ID, 64), i.Status, sourceOf(st), i.API, plain.Line(cmp.Or(i.BaseURL, "-"), 200))
		}
	}
	if asJSON {
		return printArray(items)
	}
	return w.Flush()
}

func listModels(ctx context.Context, providers provider.Set, name string, live, asJSON bool) (err error) {
	cards := providers.Catalog(name)
	if live || len(cards) == 0 || name == "" {
		if cards, err = providers.Served(ctx, name); err != nil {
			return asUsage(err)
		}
	}
	if asJSON {
		return printArray(cards)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, c := range cards {
		window, price := "-", "-"
		if c.Window > 0 {
			window = fmt.Sprint(c.Window, " tokens")
		}
		if c.Price != nil {
			price = fmt.Sprintf("$%.4g in, $%.4g out", c.Price.Input, c.Price.Output)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", plain.Line(c.ID, 200), window, price)
	}
	return w.Flush()
}

func signIn(ctx context.Context, login oauth.Device) error {
	p, err := login.Start(ctx)
	if err != nil {
		return err
	}
	say("Open %s and enter the code %s", cmp.Or(p.FullPage, p.Page), p.Code)
	for p.Stage == oauth.Waiting {
		if sleep.For(ctx, time.Until(p.Next)) != nil {
			return ctx.Err()
		}
		if p, err = login.Poll(ctx); err != nil {
			return err
		}
		if p.Stage == oauth.Waiting && p.Problem != "" {
			warn(errors.New(p.Problem))
		}
	}
	if p.Stage != oauth.SignedIn {
		return fmt.Errorf("you are not signed in: %s", cmp.Or(p.Problem, "the code has expired; run this again"))
	}
	say("Signed in to %s.", login.Account.Name)
	return nil
}

// storeKey goes by the user's own entry, since that is where the key is named, and not by a project's.
func storeKey(ctx context.Context, a *app.App, name string) error {
	providers, err := a.UserProviders()
	if err != nil {
		return err
	}
	if _, err := providers.Status(name); err != nil {
		return usageError{err}
	}
	if e := providers.Entries[name]; e.APIKeyEnv != "" || a.HasOwnKeyCommand(e) {
		return usagef("[providers.%s] has an api_key_env or an api_key_command: remove that first", name)
	}
	key, err := readSecret()
	if key = strings.TrimSpace(key); cmp.Or(err, keyring.CheckKey(key)) != nil {
		return usageError{cmp.Or(err, keyring.CheckKey(key))}
	}
	if _, err := providers.WithKey(name, "", key).Test(ctx, name, ""); provider.Denied(err) {
		return err
	} else if err != nil {
		warn(fmt.Errorf("the key could not be tested: %w", err))
	}
	if err := a.StoreKey(name, key); err != nil {
		return err
	}
	say("Stored the key of %s.", name)
	return nil
}
