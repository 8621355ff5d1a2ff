package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/team"
)

type teamKey struct{}

// inTeam finds the team {id}, for [teamOf].
func inTeam() guard {
	return users().and(guard{"those who can see the team", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		l, err := team.Of(a.hub).Find(ctx, c, param(ctx, "id"))
		return context.WithValue(ctx, teamKey{}, l), err
	}})
}

func teamOf(ctx context.Context) *crew.Log { return ctx.Value(teamKey{}).(*crew.Log) }

func inTeamDo(ctx context.Context, act func(*crew.State) (crew.Entry, error)) (crew.Entry, error) {
	return team.Do(ctx, access.From(ctx), teamOf(ctx), act)
}

// number returns a part of the path that is one.
func number(ctx context.Context, name string) (int, error) {
	n, err := strconv.Atoi(param(ctx, name))
	if err != nil {
		return 0, resource.NotFound(name, param(ctx, name))
	}
	return n, nil
}

func (a *API) teamRoutes() {
	teams := team.Of(a.hub)
	view := func(ctx context.Context, err error) (resource.Team, error) {
		if err != nil {
			return resource.Team{}, err
		}
		return teams.View(ctx, teamOf(ctx))
	}

	route(a, op{users(), "GET /v1/teams", "listTeams", "List teams of agents"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Team], error) {
			logs, err := teams.List(ctx, access.From(ctx))
			list := make([]resource.Team, len(logs))
			for i := 0; i < len(logs) && err == nil; i++ {
				list[i], err = team.Summary(ctx, logs[i])
			}
			return whole(list, err)
		})

	route(a, op{users(), "POST /v1/teams", "applyTeam", "Make a team of a file, or change the one with its name; it acts with the caller's rights"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.TeamFile]) (resource.Team, error) {
			l, err := teams.Apply(ctx, access.From(ctx), in.Body)
			return view(context.WithValue(ctx, teamKey{}, l), err)
		})

	route(a, op{inTeam(), "GET /v1/teams/{id}", "getTeam", "Get a team: its chart, calendars, spending and hires"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Team, error) { return view(ctx, nil) })

	route(a, op{inTeam(), "POST /v1/teams/{id}/pause", "pauseTeam", "Keep a team's agents from being woken"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Team, error) {
			return view(ctx, team.Pause(ctx, access.From(ctx), teamOf(ctx), true))
		})

	route(a, op{inTeam(), "POST /v1/teams/{id}/resume", "resumeTeam", "Let a team's agents be woken again"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Team, error) {
			return view(ctx, team.Pause(ctx, access.From(ctx), teamOf(ctx), false))
		})

	action(a, op{inTeam(), "DELETE /v1/teams/{id}", "deleteTeam", "Delete a team with its tickets and channels; its sessions stay"},
		func(ctx context.Context, _ *none) error { return teams.Delete(ctx, teamOf(ctx)) })

	route(a, op{inTeam(), "GET /v1/teams/{id}/hires", "listHires", "List the hires that managers have proposed, oldest first"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[crew.Hire], error) {
			t, err := team.Summary(ctx, teamOf(ctx))
			return whole(t.Hires, err)
		})

	route(a, op{inTeam(), "POST /v1/teams/{id}/hires/{hire}", "decideHire", "Approve or deny a hire that a manager has proposed"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.HireDecision]) (resource.Team, error) {
			id, err := number(ctx, "hire")
			if err == nil {
				err = teams.Decide(ctx, access.From(ctx), teamOf(ctx), crew.Decision{Hire: int64(id), Approve: in.Body.Decision == "approve"})
			}
			return view(ctx, err)
		})

	action(a, op{inTeam(), "DELETE /v1/teams/{id}/agents/{name}", "dismissAgent", "Dismiss an agent that was hired"},
		func(ctx context.Context, _ *none) error {
			_, err := inTeamDo(ctx, func(s *crew.State) (crew.Entry, error) { return s.Dismiss(param(ctx, "name")) })
			return err
		})

	a.ticketRoutes(teams)
	a.channelRoutes()
}

type ticketQuery struct {
	Paging
	State    string `query:"state" enum:"open,todo,doing,review,blocked,done,dropped"`
	Assignee string `query:"assignee" maxLength:"64"`
}

func (a *API) ticketRoutes(teams team.Teams) {
	change := func(ctx context.Context, act func(*crew.State) (crew.Entry, error)) (resource.Ticket, error) {
		e, err := inTeamDo(ctx, act)
		if err != nil {
			return resource.Ticket{}, err
		}
		return teams.Ticket(ctx, teamOf(ctx), e.Changed.Ticket)
	}

	route(a, op{inTeam(), "GET /v1/teams/{id}/tickets", "listTickets", "List a team's tickets, oldest first"}, http.StatusOK,
		func(ctx context.Context, in *ticketQuery) (resource.Page[resource.Ticket], error) {
			list, err := teams.Tickets(ctx, teamOf(ctx), in.State, in.Assignee)
			if err != nil {
				return resource.Page[resource.Ticket]{}, err
			}
			return pageOf(list, in.Paging)
		})

	route(a, op{inTeam(), "POST /v1/teams/{id}/tickets", "openTicket", "Open a ticket"}, http.StatusCreated,
		func(ctx context.Context, in *with[crew.Edit]) (resource.Ticket, error) {
			return change(ctx, func(s *crew.State) (crew.Entry, error) { return s.Open(in.Body) })
		})

	route(a, op{inTeam(), "GET /v1/teams/{id}/tickets/{ticket}", "getTicket", "Get a ticket, with its history"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Ticket, error) {
			id, err := number(ctx, "ticket")
			if err != nil {
				return resource.Ticket{}, err
			}
			return teams.Ticket(ctx, teamOf(ctx), id)
		})

	route(a, op{inTeam(), "PATCH /v1/teams/{id}/tickets/{ticket}", "changeTicket", "Change a ticket, or comment on it"}, http.StatusOK,
		func(ctx context.Context, in *with[crew.Edit]) (resource.Ticket, error) {
			id, err := number(ctx, "ticket")
			if err != nil {
				return resource.Ticket{}, err
			}
			return change(ctx, func(s *crew.State) (crew.Entry, error) { return s.Change(id, in.Body) })
		})
}

func (a *API) channelRoutes() {
	route(a, op{inTeam(), "GET /v1/teams/{id}/channels/{channel}", "readChannel", "List a channel's messages, newest first"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[crew.Message], error) {
			return crew.Read(ctx, teamOf(ctx), func(s *crew.State) (page resource.Page[crew.Message], _ error) {
				before, err := strconv.ParseInt("0"+in.Cursor, 10, 64)
				if err != nil {
					return page, resource.Invalidf("the cursor is not that of a page: leave it out to start at the top")
				}
				name, err := s.FindChannel(param(ctx, "channel"))
				found := s.Channel(name, before, in.Limit+1)
				if len(found) > in.Limit {
					return resource.PageOf(found[:in.Limit], strconv.FormatInt(found[in.Limit-1].ID, 10)), err
				}
				return whole(found, err)
			})
		})

	route(a, op{inTeam(), "POST /v1/teams/{id}/channels/{channel}", "sayInChannel", "Say something in a channel"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.TeamPost]) (crew.Message, error) {
			e, err := inTeamDo(ctx, func(s *crew.State) (crew.Entry, error) { return s.Say(param(ctx, "channel"), in.Body.Text) })
			if err != nil {
				return crew.Message{}, err
			}
			return crew.Read(ctx, teamOf(ctx), func(s *crew.State) (crew.Message, error) { return s.After(e.Seq - 1)[0], nil })
		})
}
