package inbox

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/computer"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/store"
)

// The log is read backwards in small pages, since each screenshot in it is large.
const screenPage, screenPages = 8, 25

// screen shows, for a request to use the computer, the screenshot that its places are in, with a ring on each.
func screen(r *page.Request, request store.Request) g.Node {
	marks, ok := computer.Marks(request.RequestOpened)
	if !ok || len(marks) == 0 {
		return nil
	}
	shot, size := lastScreenshot(r, cmp.Or(request.Child, request.Session))
	if size == (image.Point{}) {
		return nil
	}
	number := func(name string, n int) g.Node { return g.Attr(name, ui.Itoa(n)) }
	return h.Figure(h.Class("screen"),
		h.SVG(g.Attr("viewBox", fmt.Sprintf("0 0 %d %d", size.X, size.Y)), h.Role("img"), h.Aria("label", "The last screenshot, with the places of the actions"),
			g.El("image", h.Href(ui.Path("/v1/sessions/%s/attachments/%s", shot.Session, ui.Itoa(shot.Seq)+"-0")), number("width", size.X), number("height", size.Y)),
			g.Map(marks, func(m computer.Mark) g.Node {
				label := m.At.Add(image.Pt(28, 14))
				if label.X > size.X-60 {
					label.X -= 84
				}
				return g.Group{
					g.El("circle", number("cx", m.At.X), number("cy", m.At.Y), number("r", 20)),
					g.El("text", number("x", label.X), number("y", min(max(label.Y, 36), size.Y-6)), g.Text(ui.Itoa(m.Number))),
				}
			})),
		h.FigCaption(h.Class("muted small"), g.Text("The screen at "), ui.When(shot.Time), g.Text(". It may have changed since.")))
}

func lastScreenshot(r *page.Request, session string) (event.Event, image.Point) {
	s, err := r.Site.Hub.Find(r.Context(), r.Caller, session)
	for end := s.Seq; err == nil && end > max(s.Seq-screenPage*screenPages, 0); end -= screenPage {
		var events []event.Event
		events, err = r.Site.Hub.App.Store.Read(r.Context(), s.ID, max(end-screenPage, 0), screenPage)
		for _, e := range slices.Backward(events) {
			switch d := e.Data.(type) {
			case event.SessionRewound: // what came before may not be what the model saw
				return event.Event{}, image.Point{}
			case event.ToolFinished:
				if d.Name == computer.Name && len(d.Files) > 0 {
					size, _ := png.DecodeConfig(bytes.NewReader(d.Files[0].Data))
					e.Session = s.ID // a fork's first events are its parent's
					return e, image.Pt(size.Width, size.Height)
				}
			}
		}
	}
	return event.Event{}, image.Point{}
}
