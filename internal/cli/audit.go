package cli

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
)

// An auditEntry is a decision, read from the event whose seq is its id.
type auditEntry struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Decision string    `json:"decision"`
	By       string    `json:"by"`
	Tool     string    `json:"tool,omitempty"`
	Subject  string    `json:"subject"`
}

func printAudit(log iter.Seq2[event.Event, error], after int64, asJSON bool) error {
	var entries []auditEntry
	requests := map[string]event.RequestOpened{}
	for e, err := range log {
		if err != nil {
			return err
		}
		if entry := auditOf(e.Data, requests); entry.Decision != "" && e.Seq > after {
			entry.ID, entry.Time = strconv.FormatInt(e.Seq, 10), e.Time
			entries = append(entries, entry)
		}
	}
	if asJSON {
		return printArray(entries)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SEQ\tTIME\tDECISION\tBY\tWHAT")
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			e.ID, e.Time.Local().Format(time.DateTime), e.Decision, plain.Line(cmp.Or(e.By, "-"), 80), plain.Line(e.Tool+" "+e.Subject, 200))
	}
	return table.Flush()
}

func auditOf(data event.Data, requests map[string]event.RequestOpened) auditEntry {
	switch d := data.(type) {
	case event.TurnQueued:
		return auditEntry{Decision: "turn", By: cmp.Or(d.By, "settings"), Subject: boundsOf(d.Settings)}
	case event.SessionConfigured:
		return auditEntry{Decision: "settings", Subject: boundsOf(d.Settings)}
	case event.ToolStarted:
		return auditEntry{Decision: "allow", By: d.By, Tool: d.Name, Subject: d.Subject}
	case event.ToolFinished:
		if d.DeniedBy != "" {
			return auditEntry{Decision: "deny", By: d.DeniedBy, Tool: d.Name, Subject: d.Subject}
		}
	case event.RequestOpened:
		requests[d.ID] = d
		return auditEntry{Decision: "ask", By: cmp.Or(d.By, "the tool"), Tool: d.Tool, Subject: cmp.Or(d.Question, d.Subject, string(d.Args))}
	case event.RequestResolved:
		r := requests[d.ID]
		subject := cmp.Or(r.Question, r.Subject, string(r.Args))
		if d.Args != nil {
			subject = "edited to " + string(d.Args)
		} else if d.Remember != nil {
			subject += ", and always " + strings.Join(d.Remember, ", ")
		}
		return auditEntry{Decision: string(d.Decision), By: d.By, Tool: r.Tool, Subject: subject}
	case event.LimitsChanged:
		limits, _ := event.Encode(d)
		return auditEntry{Decision: "limits", Subject: string(limits)}
	case event.ModeChanged:
		return auditEntry{Decision: "mode", By: d.By, Subject: d.Mode}
	case event.SessionRewound:
		return auditEntry{Decision: "rewind", By: d.By, Subject: fmt.Sprintf("to before event %d %s", d.To, strings.Join(d.Paths, ", "))}
	}
	return auditEntry{}
}

func boundsOf(s event.Settings) string {
	text := fmt.Sprintf("mode %s, sandbox %s, network %s, in %s", s.Mode, s.Sandbox, s.Network, strings.Join(append([]string{s.Dir}, s.AddDirs...), " and "))
	if s.Unattended {
		text += ", unattended"
	}
	return text
}
