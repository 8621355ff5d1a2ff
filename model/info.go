package model

// Info is what is known of a model. Its zero value knows nothing, and so rules out nothing.
type Info struct {
	// Window is how many tokens a request and its reply may have together.
	Window int
	// NoTools and NoVision say that it cannot call tools, or cannot look at images and PDFs.
	NoTools, NoVision bool
}

// InfoOf returns what m's method
//
//	Info() model.Info
//
// returns, if it has one. The runtime asks before each step, so a model may learn as it goes.
func InfoOf(m Model) Info {
	if known, ok := m.(interface{ Info() Info }); ok {
		return known.Info()
	}
	return Info{}
}

// WithInfo returns m with the given facts.
func WithInfo(m Model, info Info) Model { return described{m, info} }

type described struct {
	Model
	info Info
}

func (d described) Info() Info { return d.info }
