package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/resident"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func (a *API) residentRoutes() {
	residents := resident.Of(a.hub)
	seers := users().and(guard{"those who can see the resident", func(ctx context.Context, _ *API, c access.Caller) (context.Context, error) {
		_, err := residents.Find(ctx, c, param(ctx, "id"))
		return ctx, err
	}})
	one := func(pattern, id, summary string, do func(context.Context, access.Caller, string) (resource.Resident, error)) {
		route(a, op{seers, pattern, id, summary}, http.StatusOK, func(ctx context.Context, _ *none) (resource.Resident, error) {
			return do(ctx, access.From(ctx), param(ctx, "id"))
		})
	}

	route(a, op{users(), "GET /v1/residents", "listResidents", "List residents, oldest first"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[resource.Resident], error) {
			list, err := residents.List(ctx, access.From(ctx))
			if err != nil {
				return resource.Page[resource.Resident]{}, err
			}
			return pageOf(list, *in)
		})

	route(a, op{users(), "POST /v1/residents", "createResident", "Make a resident, which acts with the caller's rights and takes its first step at once"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.NewResident]) (resource.Resident, error) {
			return residents.Add(ctx, access.From(ctx), in.Body)
		})

	route(a, op{seers, "PUT /v1/residents/{id}", "replaceResident", "Change a resident, which then acts with the caller's rights"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.NewResident]) (resource.Resident, error) {
			return residents.Replace(ctx, access.From(ctx), param(ctx, "id"), in.Body)
		})

	route(a, op{seers, "GET /v1/residents/{id}/history", "listResidentSteps", "List the steps that a resident has ended, newest first"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[diary.Entry], error) {
			before, err := strconv.ParseInt("0"+in.Cursor, 10, 32)
			if err != nil {
				return resource.Page[diary.Entry]{}, resource.Invalidf("the cursor is not that of a page: leave it out to start at the top")
			}
			steps, more, err := residents.Steps(ctx, access.From(ctx), param(ctx, "id"), int(before), in.Limit)
			if err != nil || !more {
				return resource.PageOf(steps, ""), err
			}
			return resource.PageOf(steps, strconv.Itoa(steps[len(steps)-1].Number)), nil
		})

	route(a, op{seers, "POST /v1/residents/{id}/wake", "wakeResident", "Have a resident take its next step as soon as it can, and tell it something"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.Waking]) (resource.Resident, error) {
			return residents.Wake(ctx, access.From(ctx), param(ctx, "id"), in.Body.Message)
		})

	one("GET /v1/residents/{id}", "getResident", "Get a resident by its id or name", residents.Get)
	one("POST /v1/residents/{id}/pause", "pauseResident", "Let a resident's step end, and start no other", residents.Pause)
	one("POST /v1/residents/{id}/stop", "stopResident", "Cancel a resident's step, and start no other", residents.Stop)
	one("POST /v1/residents/{id}/resume", "resumeResident", "Have a resident go on, with the caller's rights", residents.Resume)

	action(a, op{seers, "DELETE /v1/residents/{id}", "deleteResident", "Stop a resident and remove it with its memory; its sessions stay"},
		func(ctx context.Context, _ *none) error {
			return residents.Delete(ctx, access.From(ctx), param(ctx, "id"))
		})
}
