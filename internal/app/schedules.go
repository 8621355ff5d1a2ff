package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// ScheduleSource is the source of the sessions that schedules make.
const ScheduleSource = "schedule"

// addSchedules leaves out children and the sessions that schedules made, so that schedules cannot breed,
// and those that work for something else, which has its own times.
func (a *App) addSchedules(_ context.Context, b *assembly) error {
	s := b.settings
	if b.config.Schedules.OffersTool(s.Owner.User != "") && s.Parent.Session == "" && s.Owner.Source != ScheduleSource && backend.IsOwn(s.Owner) && !a.options.Ephemeral {
		b.Tools = append(b.Tools, timetable.In(a.Store.Backend()).Tool(a.heir))
	}
	return nil
}

// heir reads the session again, since its mode may have changed during the turn.
func (a *App) heir(ctx context.Context, session string) (event.Settings, error) {
	info, err := a.Session(session).Info(ctx)
	if err != nil {
		return event.Settings{}, err
	}
	s := info.Settings
	if info.By != "" { // who may be another than the one who began the session
		s.Owner.User, s.Owner.Key = info.By, info.ByKey
	}
	c, err := a.Config(s)
	s.Schema = nil
	s.Finish = event.Finish{}
	s.ClientTools = nil
	s.Editor = false
	s.Owner.Source = ""
	s.Limits.Rounds = 0
	if s.Limits == c.Limits.Event() {
		s.Limits = event.Limits{} // to follow the settings
	}
	return s, err
}

// Vet finds what would keep a wish from becoming a turn, as far as that shows without running
// anything. It returns the secrets that the turn would keep out of its log.
func (a *App) Vet(ctx context.Context, before event.Settings, w Wish, prompt string) (secrets []string, _ error) {
	if name, _, _ := extend.Invocation(prompt); strings.HasPrefix(name, "mcp__") {
		prompt = "" // which only its server can fill in
	}
	s, _, err := a.prepare(ctx, store.Session{Settings: before}, w, prompt)
	if err != nil {
		return nil, settingsError{err}
	}
	_, errMode := policy.ParseMode(s.Mode)
	_, errEffort := model.ParseEffort(s.Effort)
	b, err := a.assemble(s)
	b.running = true
	if err = cmp.Or(err, errMode, errEffort, checkSchema(s.Schema)); err == nil {
		err = a.addModels(ctx, b)
	}
	if err == nil {
		_, err = a.sideModel(ctx, b, s.Finish.Judge)
	}
	if err != nil {
		return nil, settingsError{err}
	}
	return b.Secrets, nil
}

func checkSchema(text json.RawMessage) error {
	if text == nil {
		return nil
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(text, &schema)
	if err == nil {
		_, err = schema.Resolve(nil)
	}
	if err != nil {
		return fmt.Errorf("the schema: %w", err)
	}
	return nil
}
