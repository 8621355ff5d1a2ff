package gemini

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/wire"
)

// traits are what differs between generations of models.
type traits struct {
	// levels are the levels of thinking that a model takes, for the efforts
	// minimal, low, medium and high. A model that has them is Gemini 3 or later,
	// which also pairs calls and results by id, takes files inside a result, and
	// refuses a call without a signature.
	levels []string
	// An older model takes a budget of tokens within these bounds, or does not think.
	minBudget, maxBudget int
}

func (t traits) modern() bool { return t.levels != nil }

// traitsOf goes by the first row whose word is in the model's name. A model
// that is newer than this table gets the levels that most models take.
func traitsOf(id string) traits {
	rows := []struct {
		words []string
		traits
	}{
		{[]string{"gemini-1", "gemini-2.0", "gemma"}, traits{}},
		{[]string{"gemini-2.5-pro"}, traits{minBudget: 128, maxBudget: 32768}},
		{[]string{"gemini-2.5"}, traits{maxBudget: 24576}},
		{[]string{"gemini-3-pro"}, traits{levels: []string{"LOW", "LOW", "HIGH", "HIGH"}}},
		{
			[]string{"gemini-3-flash", "gemini-3.1-flash", "gemini-3.5-flash", "gemini-3.6-flash"},
			traits{levels: []string{"MINIMAL", "LOW", "MEDIUM", "HIGH"}},
		},
	}
	for _, row := range rows {
		if slices.ContainsFunc(row.words, func(w string) bool { return strings.Contains(id, w) }) {
			return row.traits
		}
	}
	return traits{levels: []string{"LOW", "LOW", "MEDIUM", "HIGH"}}
}

type thinkingConfig struct {
	IncludeThoughts bool   `json:"includeThoughts,omitempty"`
	Level           string `json:"thinkingLevel,omitempty"`
	Budget          *int   `json:"thinkingBudget,omitempty"` // zero turns thinking off
}

func (t traits) thinking(effort string) thinkingConfig {
	if !t.modern() && t.maxBudget == 0 {
		return thinkingConfig{}
	}
	// Thoughts cost the same whether they are shown or not, and showing them keeps the stream alive.
	config := thinkingConfig{IncludeThoughts: effort != "none"}
	switch {
	case effort == "":
	case !t.modern():
		config.Budget = new(min(max(wire.Budget(effort), t.minBudget), t.maxBudget))
	case effort == "none" || effort == "minimal":
		config.Level = t.levels[0]
	case effort == "low":
		config.Level = t.levels[1]
	case effort == "medium":
		config.Level = t.levels[2]
	default:
		config.Level = t.levels[3]
	}
	return config
}
