package setup

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
)

// The values of the items that are no models. Nobody types a NUL.
const (
	pasteKey      = "\x00key"
	anotherServer = "\x00server"
	lookAgain     = "\x00again"
)

const listRows = 11

func valueOf(o provider.Offer) string { return strings.TrimSuffix(o.Name+"\x00"+o.BaseURL, "\x00") }

// offers returns the current model, then each source's default, so that no long list buries those, and then the rest.
func (f *Flow) offers() []provider.Offer {
	var first, rest []provider.Offer
	for _, s := range f.sources {
		if len(s.offers) > 0 {
			first, rest = append(first, s.offers[0]), append(rest, s.offers[1:]...)
		}
	}
	all := slices.Concat(first, rest)
	if i := slices.IndexFunc(all, f.isCurrent); i >= 0 {
		return slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	if f.settings.Model != "" && f.only == nil {
		return slices.Insert(all, 0, provider.Offer{Name: f.settings.Model, BaseURL: f.settings.BaseURL})
	}
	return all
}

func (f *Flow) isCurrent(o provider.Offer) bool {
	s := f.settings
	return o.BaseURL == s.BaseURL && (o.Name == s.Model || o.Name == "custom/"+s.Model)
}

func (f *Flow) looking() bool {
	return slices.ContainsFunc(f.sources, func(s source) bool { return !s.done })
}

func (f *Flow) items() (items []pick.Item) {
	for _, o := range f.offers() {
		var facts []string
		if f.isCurrent(o) {
			facts = append(facts, "current")
		}
		if o.Window >= 1e6 {
			facts = append(facts, fmt.Sprintf("%.2gM", float64(o.Window)/1e6))
		} else if o.Window > 0 {
			facts = append(facts, fmt.Sprintf("%dk", o.Window/1000))
		}
		if p := o.Price; p != nil {
			facts = append(facts, fmt.Sprintf("$%g/$%g", math.Round(p.Input*100)/100, math.Round(p.Output*100)/100))
		}
		if o.BaseURL != "" {
			facts = append(facts, o.BaseURL)
		}
		items = append(items, pick.Item{Label: o.Name, Detail: strings.Join(facts, " · "), Value: valueOf(o)})
	}
	if f.only != nil {
		return items
	}
	return append(items,
		pick.Item{Label: "Paste an API key…", Value: pasteKey},
		pick.Item{Label: "Use another server…", Value: anotherServer},
		pick.Item{Label: "Look again", Value: lookAgain},
	)
}

// words returns what a screen says above and below its list or field.
func (f *Flow) words() (title, help, hint string) {
	switch f.screen {
	case vendors:
		return "Whose key is it?", "", "enter chooses · esc goes back"
	case address:
		return "The server's address", "Any that speaks OpenAI's Chat Completions, as in http://127.0.0.1:8080/v1", "enter lists its models · esc goes back"
	case key:
		variable := "PAWL_API_KEY"
		if i := slices.IndexFunc(f.vendors, func(v provider.Vendor) bool { return v.Name == f.keyFor.provider }); i >= 0 {
			variable = f.vendors[i].KeyVariable
		}
		return "The key for " + f.keyFor.String(),
			fmt.Sprintf("It is kept encrypted, under %s. To keep nothing, set %s before you start Pawl.", f.app.KeyDir(), variable),
			"enter tests and keeps it · esc goes back"
	}
	title = "Choose a model"
	hint = "enter uses it · ctrl+s also saves it as the default"
	if f.firstRun {
		hint = "enter tests it and saves it as the default"
	}
	if f.only != nil {
		title, hint = title+" of "+f.only.String(), hint+" · esc goes back"
	} else {
		hint += " · esc cancels"
	}
	switch {
	case len(f.offers()) > 0:
	case f.looking():
		help = "Looking for keys and servers…"
	case f.only != nil:
		help = "Type a model's name, or press ctrl+r to look again. Most servers' addresses end in /v1."
	default:
		var names []string
		for _, v := range f.vendors {
			names = append(names, v.KeyVariable)
		}
		help = "No key or local server was found. Choose a way below; or start Ollama, llama.cpp, LM Studio or vLLM, and look again; " +
			"or start Pawl with one of " + strings.Join(names, ", ") + " set."
	}
	return title, help, hint
}

// View returns at most maxRows lines. With few rows, the words give way to the list.
func (f *Flow) View(width, maxRows int) (lines []string, cursorX, cursorY int) {
	t, spare := f.theme, maxRows-min(4, (maxRows+1)/2)
	say := func(prefix, text string, most int, paint func(string) string) []string {
		if text == "" {
			return nil
		}
		lines := look.Wrap(look.Clean(text), width-len(prefix))
		lines = lines[:max(0, min(len(lines), most, spare))]
		spare -= len(lines)
		return look.Paint(prefix, lines, paint)
	}
	title, help, hint := f.words()
	if f.task != nil {
		hint = f.task.doing + "… · esc stops"
	}
	lines = say("", title, 1, t.Bold)
	foot := say("  ", f.failure, 5, t.Bad)
	last := say("  ", hint, 2, t.Dim)
	lines = append(lines, say("  ", help, 8, func(s string) string { return s })...)
	for _, s := range f.sources {
		if s.err != nil && f.screen == models {
			foot = append(foot, say("  ", s.String()+": "+s.err.Error(), 2, t.Warn)...)
		}
	}
	foot = append(foot, last...)
	cursorY = len(lines)
	if f.screen == address || f.screen == key {
		line, x := f.field.View(width - 2)
		return slices.Concat(lines, []string{t.Accent(t.Bold("› ")) + line}, foot), x + 2, cursorY
	}
	list, x, y := f.list.View(width, min(listRows, maxRows-len(lines)-len(foot)))
	return slices.Concat(lines, list, foot), x, cursorY + y
}
