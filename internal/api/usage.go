package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

type usageQuery struct {
	Paging
	By      string    `query:"by" enum:"day,model,agent,user,project,session" default:"day" doc:"A session counts for the user who began it, with its children."`
	Since   time.Time `query:"since"`
	Until   time.Time `query:"until"`
	Zone    string    `query:"zone" default:"UTC" maxLength:"64" doc:"Where days end, such as Europe/Lisbon."`
	Project string    `query:"project" doc:"Its id or name."`
	Session string    `query:"session" doc:"Its id or name."`
}

func (a *API) usageRoutes() {
	route(a, op{callers(), "GET /v1/usage", "usage", "Add up model calls, tokens and cost: days in order, and else the dearest first"}, http.StatusOK,
		func(ctx context.Context, in *usageQuery) (resource.Page[resource.Sum], error) {
			sums, err := a.usage(ctx, in)
			if err != nil {
				return resource.Page[resource.Sum]{}, err
			}
			return pageOf(sums, in.Paging)
		})
}

func (a *API) usage(ctx context.Context, in *usageQuery) (sums []resource.Sum, _ error) {
	zone, err := time.LoadLocation(in.Zone)
	if err != nil {
		return nil, resource.Invalidf("%q is no time zone, such as UTC or Europe/Lisbon", in.Zone)
	}
	var one store.Session
	scope, err := a.scope(ctx, in.Project)
	if err == nil && in.Session != "" {
		one, err = a.hub.Find(ctx, access.From(ctx), in.Session)
	}
	if err != nil {
		return nil, err
	}
	daily, err := a.hub.App.Usage(ctx, pawl.Period{Since: in.Since, Until: in.Until, Zone: zone})
	at := map[string]int{}
	for _, u := range daily {
		if !scope.Holds(u.Owner) || one.ID != "" && u.Session != one.ID {
			continue
		}
		id := map[string]string{"day": u.Day, "model": u.Model, "agent": u.Agent, "user": u.Owner.User, "project": u.Owner.Project, "session": u.Session}[in.By]
		if _, ok := at[id]; !ok {
			at[id], sums = len(sums), append(sums, resource.Sum{ID: id})
		}
		sum := &sums[at[id]]
		sum.Calls, sum.Usage = sum.Calls+u.Calls, sum.Usage.Add(u.Usage)
	}
	if in.By != "day" {
		slices.SortStableFunc(sums, func(a, b resource.Sum) int {
			return cmp.Or(cmp.Compare(b.Usage.Cost, a.Usage.Cost), cmp.Compare(b.Usage.Tokens(), a.Usage.Tokens()))
		})
	}
	return sums, err
}
