package app

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/tool/web"
)

// addWeb adds fetch, and search if an engine is set. A missing key costs the turn only its search.
func (a *App) addWeb(_ context.Context, b *assembly) error {
	c := b.config.Web
	if c.Fetch == nil || *c.Fetch {
		b.Tools = append(b.Tools, web.Fetch(c.AllowPrivate...))
	}
	if c.Search == "" {
		return nil
	}
	engine, variable := c.Engine(), c.KeyVariable()
	if engine.Key = strings.TrimSpace(os.Getenv(variable)); variable != "" && engine.Key == "" {
		if b.running {
			a.warn(fmt.Errorf("search is off: set %s to the key for %s", variable, engine.Name))
		}
		return nil
	}
	search, err := web.Search(engine)
	if err == nil {
		b.Tools = append(b.Tools, search)
	}
	return err
}

// webKeyVariables names the variables that hold search keys.
func webKeyVariables(c *config.Config) []string { return c.Web.KeyVariables() }
