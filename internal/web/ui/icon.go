package ui

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// icons has a line for each: its name, and its strokes in a square of 16.
const icons = `
pawl M1.5 13l6.5-5v5l6.5-5v5zM1.5 7L8 3v2.5z
menu M2.5 4h11M2.5 8h11M2.5 12h11
close M4 4l8 8M12 4l-8 8
plus M8 3v10M3 8h10
minus M3 8h10
more M3 8h.5M7.75 8h.5M12.5 8h.5
search M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5l3 3
inbox M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14
archive M2 3h12v3H2zM3 6v7h10V6M6.5 9h3
team M6 2h4v3.5H6zM2 10.5h4V14H2zM10 10.5h4V14h-4zM8 5.5V8M4 10.5V8h8v2.5
house M2.5 7.5L8 2.5l5.5 5v6h-11zM6.5 13.5v-4h3v4
bench M2 3h12v10H2zM2 6h12M6 6v7
chart M3 13V8M8 13V3M13 13V6
sliders M2 5h7M12 5h2M2 11h2M7 11h7M9 3.5h3v3H9zM4 9.5h3v3H4z
theme M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 2.5v11M8 6l3-2M8 9l5-3M8 12l5-3
leave M6.5 3H3v10h3.5M10.5 5l3 3-3 3M13.5 8H7
copy M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1
check M3 8.5l3.5 3.5L13 4.5
alert M8 2.5l6 11H2zM8 7v2.5M8 11.5v.1
denied M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 4.2l7.6 7.6
circle M8 3a5 5 0 100 10A5 5 0 008 3z
up M8 13V3M3.5 7.5L8 3l4.5 4.5
down M8 3v10M3.5 8.5L8 13l4.5-4.5
stop M4.5 4.5h7v7h-7z
clip M12.5 7.5l-4.7 4.7a3 3 0 01-4.2-4.2l5-5a2 2 0 012.8 2.8l-5 5a1 1 0 01-1.4-1.4L9.5 5
fork M4.5 2.5v11M4.5 10c0-3 7-1.5 7-5V2.5M9.5 4.5l2-2 2 2
rewind M3 3v3.5h3.5M3.3 6.5A5 5 0 113.5 10.2
panel M2 3h12v10H2zM10 3v10
file M4 2h5l3 3v9H4zM9 2v3h3
trace M2 4h6M5 8h9M8 12h4
`

// Icon is a decoration: what it stands for needs a label of its own.
func Icon(name string) g.Node {
	_, rest, _ := strings.Cut(icons, "\n"+name+" ")
	strokes, _, _ := strings.Cut(rest, "\n")
	return h.SVG(h.Class("i"), g.Attr("viewBox", "0 0 16 16"), h.Aria("hidden", "true"), g.El("path", g.Attr("d", strokes)))
}
