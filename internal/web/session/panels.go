package session

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/internal/unidiff"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const (
	maxFiles   = 200
	maxPreview = 256 << 10
)

// A panel is fetched only while it is open, since most read the whole log.
type panel struct {
	name, label string
	render      func(*page.Request, resource.Session) (g.Node, error)
}

func panels() []panel {
	return []panel{{"tasks", "Tasks", tasks}, {"goal", "Goal", goal}, {"jobs", "Jobs", jobs}, {"changes", "Changed files", changes}, {"artifacts", "Artifacts", artifacts}}
}

func aside(s resource.Session) g.Node {
	return h.Aside(h.ID("panel"), ui.Keep(), h.Hidden(""), h.Aria("label", "Tasks, goal, jobs and files"), g.Map(panels(), func(p panel) g.Node {
		return h.Details(h.Class("fold"), h.Open(), h.Data("panel", p.name), h.Summary(g.Text(p.label)), ui.Lazy(ui.Path("/s/%s/panels/%s", s.ID, p.name)))
	}))
}

func none(text string) g.Node { return h.P(h.Class("muted"), g.Text(text)) }

func tasks(r *page.Request, s resource.Session) (g.Node, error) {
	all, err := page.List[resource.Task](r, ui.Path("/v1/sessions/%s/tasks", s.ID))
	if len(all) == 0 {
		return none("The agent has made no list."), err
	}
	return h.Ul(h.Class("tasks"), g.Map(all, func(t resource.Task) g.Node {
		sign := ui.Icon(map[bool]string{true: "check", false: "circle"}[t.Status == "done"])
		if t.Status == "in_progress" && s.Status == event.Running {
			sign = ui.Mark(event.Running)
		}
		return h.Li(g.If(t.Status == "done", h.Class("muted")), h.Span(h.Class("sign"), sign), h.Span(h.Class("unseen"), g.Text(strings.ReplaceAll(t.Status, "_", " ")+": ")), ui.Text(t.Text))
	})), err
}

func goal(r *page.Request, s resource.Session) (g.Node, error) {
	goal, err := page.Get[resource.Goal](r, ui.Path("/v1/sessions/%s/goal", s.ID))
	if err != nil && resource.ProblemOf(err).Status == http.StatusNotFound {
		return none("Tick Goal under a prompt, and the agent goes on until it is met."), nil
	}
	round := ui.Itoa(goal.Round)
	if goal.MaxRounds > 0 {
		round += " of " + ui.Itoa(goal.MaxRounds)
	}
	return ui.Facts(
		ui.Fact("Goal", ui.Line(goal.Prompt)),
		ui.Fact("State", ui.Badge(cmp.Or(ui.ToneOf(goal.Status), map[bool]ui.Tone{true: ui.Good}[goal.Status == event.Completed]), string(goal.Status))),
		ui.Fact("Round", g.Text(round)),
		g.If(goal.Reason != "", ui.Fact("Why", ui.Line(goal.Reason))),
		g.If(goal.Check != "", ui.Fact("Check", h.Code(ui.Line(goal.Check)))),
		g.If(goal.Judge != "", ui.Fact("Judge", ui.Line(goal.Judge))),
	), err
}

func jobs(r *page.Request, s resource.Session) (g.Node, error) {
	api := ui.Path("/v1/sessions/%s/jobs", s.ID)
	all, err := page.List[resource.Job](r, api)
	if len(all) == 0 {
		return none("No command is running."), err
	}
	return g.Map(all, func(job resource.Job) g.Node {
		one := api + ui.Path("/%s", job.ID)
		now, _ := page.Get[resource.Job](r, one) // it may have just ended
		return h.Div(h.Class("job"), ui.Key(job.ID),
			ui.Fold(g.Group{ui.Mark(event.Running), h.Code(h.Class("clip"), ui.Line(cmp.Or(job.Command, job.ID)))},
				h.Div(h.Class("output"), h.TabIndex("0"), h.Div(ui.Code("", cmp.Or(plain.Output(now.Output), "No output yet."))))),
			ui.Action("Stop", "POST "+one+"/stop"))
	}), err
}

// changes lists the files, or with the parameter file gives the diff of that one.
func changes(r *page.Request, s resource.Session) (g.Node, error) {
	diff, err := page.Get[resource.Diff](r, ui.Path("/v1/sessions/%s/diff", s.ID))
	if err != nil && resource.ProblemOf(err).Status < http.StatusInternalServerError { // as before the first turn
		return none("Nothing yet."), nil
	}
	files := unidiff.Split(diff.Diff)
	var list g.Group
	for _, f := range files[:min(len(files), maxFiles)] {
		name := h.Code(h.Class("grow clip"), ui.Line(f.Path))
		if f.Note != "" {
			list = append(list, h.Div(ui.Key(f.Path), ui.Fold(name, none(ui.Sentence(f.Note)))))
			continue
		}
		if wanted := r.Query("file"); wanted == f.Path && len(f.Diff) > 4*maxPreview {
			return none("The change is too large to show. `pawl sessions diff` prints it."), nil
		} else if wanted == f.Path {
			return ui.Diff(f.Diff), nil
		}
		part := ui.WithQuery(ui.Path("/s/%s/panels/changes", s.ID), "file", f.Path, "v", ui.Digest(f.Diff))
		list = append(list, h.Div(ui.Key(f.Path), ui.Fold(g.Group{name, ui.DiffStat(f.Diff)}, ui.Lazy(part))))
	}
	if r.Query("file") != "" || list == nil {
		list = g.Group{none("Nothing yet.")}
	}
	return g.Group{
		list, g.If(len(files) > maxFiles, none(plain.Count(len(files)-maxFiles, "more file.", "more files."))),
		g.If(diff.Gaps > 0, ui.Notice(ui.Wait, g.Text(plain.Count(diff.Gaps, "call", "calls")+" had no checkpoint, so there may be more."))),
	}, err
}

func artifacts(r *page.Request, s resource.Session) (g.Node, error) {
	api := ui.Path("/v1/sessions/%s", s.ID)
	found, err := page.Get[resource.Page[resource.File]](r, api+"/artifacts?limit="+ui.Itoa(maxFiles))
	files := slices.DeleteFunc(found.Items, func(f resource.File) bool { return f.Kind != "file" })
	if len(files) == 0 {
		return none("Files that the agent makes can be seen and downloaded here."), err
	}
	return g.Group{g.Map(files, func(f resource.File) g.Node {
		version := ui.Itoa(f.Modified.UnixMilli())
		download := ui.WithQuery(api+"/file", "path", f.Path, "v", version)
		body := ui.Lazy(ui.WithQuery(ui.Path("/s/%s/preview", s.ID), "path", f.Path, "v", version))
		if slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(f.Path))) {
			body = h.Button(h.Class("picture"), g.Attr("data-enlarge"), h.Img(h.Src(download), h.Alt(plain.Line(f.Path, 200)), h.Loading("lazy")))
		}
		return h.Div(h.Class("job"), ui.Key(f.Path),
			ui.Fold(g.Group{h.Code(h.Class("grow clip"), ui.Line(f.Path)), h.Span(h.Class("stat muted"), g.Text(ui.Size(f.Size)))}, body),
			h.A(h.Class("icon"), h.Href(download), h.Download(""), h.Title("Download"), h.Aria("label", "Download "+plain.Line(f.Path, 200)), ui.Icon("down")))
	}), g.If(found.Next != "", none("There are more."))}, err
}

// preview shows the start of a text file. A page that an agent wrote is shown as its source.
func preview(r *page.Request, s resource.Session) (g.Node, error) {
	if r.Caller.Limited() {
		return nil, resource.Forbiddenf("a key that is limited to an agent downloads its artifacts")
	}
	name := r.Query("path")
	data, err := r.Download(ui.WithQuery(ui.Path("/v1/sessions/%s/file", s.ID), "path", name), maxPreview+1)
	if err != nil {
		return nil, err
	}
	if len(data) > maxPreview {
		return none("It is too large to show here."), nil
	}
	text, notText := textfile.Decode(data)
	switch {
	case notText != nil:
		return none("It is not text."), nil //nolint:nilerr // that is what the panel shows
	case strings.EqualFold(path.Ext(name), ".md"):
		return markdown.Render(text.String()), nil
	}
	return ui.Code(name, text.String()), nil
}
