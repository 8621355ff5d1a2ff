package resource

import (
	"encoding/json"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// PageOf never has null for its items.
func PageOf[T any](items []T, next string) Page[T] {
	if items == nil {
		items = []T{}
	}
	return Page[T]{items, next}
}

// A Session is one as a server shows it. Between two turns of its queue, it is queued.
type Session struct {
	store.Session
	Problem string `json:"problem,omitempty" doc:"Why the server cannot take up its turn."`
	// AwaitsPool marks a problem that ends by itself when a worker starts.
	AwaitsPool string `json:"awaits_pool,omitempty" doc:"The pool that its turn is queued for, while that has no worker."`
	Snippet    string `json:"snippet,omitempty" doc:"What a search found."`
	Event      int64  `json:"event,omitempty" doc:"The seq of the event that the snippet is from."`
}

// Choices are settings that a caller may ask for. What is left out stays as the session has it, or else is the server's.
type Choices struct {
	Cwd         string   `json:"cwd,omitempty" maxLength:"4096" doc:"The working directory: absolute, or from the project's root."`
	Agent       string   `json:"agent,omitempty" maxLength:"128" doc:"A named agent."`
	Model       string   `json:"model,omitempty" maxLength:"256" doc:"As provider/model."`
	Fallback    []string `json:"fallback,omitzero" maxItems:"8"`
	Effort      string   `json:"effort,omitempty" maxLength:"16" doc:"none, minimal, low, medium, high, xhigh or max."`
	Permissions string   `json:"permissions,omitempty" maxLength:"16" doc:"The mode: plan, ask, edit or all."`
	Sandbox     string   `json:"sandbox,omitempty" maxLength:"16" doc:"workspace, read-only or off."`
	Network     string   `json:"network,omitempty" maxLength:"4096" doc:"off, local, on, or hosts with commas between."`
	AddDirs     []string `json:"add_dirs,omitempty" maxItems:"32" doc:"Directories that join the workspace."`
	Mask        []string `json:"mask,omitempty" maxItems:"64" doc:"Paths or globs to hide from the agent."`
	Unattended  *bool    `json:"unattended,omitempty" doc:"Deny what would have been asked."`
}

// NewSession asks for a session with no turn yet.
type NewSession struct {
	Name     string `json:"name,omitempty" maxLength:"128" doc:"Works wherever the id does. It is unique on the server."`
	Title    string `json:"title,omitempty" maxLength:"1000"`
	Project  string `json:"project,omitempty" maxLength:"128" doc:"Its id or name. A member of just one project can leave it out."`
	Worktree bool   `json:"worktree,omitempty" doc:"Give the session a Git worktree and a branch of its own."`
	Choices
}

// A SessionChange alters what it names. While a turn is under way, only its model, effort and mode can change.
type SessionChange struct {
	Title    string `json:"title,omitempty" maxLength:"1000"`
	Archived *bool  `json:"archived,omitempty"`
	Kept     *bool  `json:"kept,omitempty" doc:"A session that is kept is not archived for being idle, and cannot be deleted."`
	Choices
}

// A Prompt asks for a turn.
type Prompt struct {
	Prompt      string       `json:"prompt" minLength:"1" doc:"Up to 8 MiB. It may be a slash command."`
	Attachments []Attachment `json:"attachments,omitempty" maxItems:"20"`
	Context     string       `json:"context,omitempty" doc:"Text that the model is shown beside the prompt."`
	Choices

	Limits       *event.Limits   `json:"limits,omitempty" doc:"Those above zero replace the configured ones, and -1 lifts one. Only an administrator can raise one."`
	Schema       json.RawMessage `json:"schema,omitempty" doc:"A JSON Schema that the answer must satisfy."`
	Check        string          `json:"check,omitempty" maxLength:"65536" doc:"A command that must succeed, or the answer is sent back."`
	CheckRetries *int            `json:"check_retries,omitempty" minimum:"-1" maximum:"1000" doc:"How often; 3 by default, -1 for no limit."`
	Goal         bool            `json:"goal,omitempty" doc:"Go on until the model declares the prompt met."`
	Judge        string          `json:"judge,omitempty" maxLength:"256" doc:"A model that must agree that a goal is met."`
	StopAfter    []string        `json:"stop_after,omitempty" maxItems:"32" doc:"Tools whose success completes the turn."`
	Strict       bool            `json:"strict,omitempty" doc:"Fail if the model lacks tools or vision."`

	Priority  int       `json:"priority,omitempty" minimum:"-100" maximum:"100" doc:"Higher goes first."`
	NotBefore time.Time `json:"not_before,omitzero"`
	Serial    string    `json:"serial,omitempty" maxLength:"255" doc:"The turns of a project that have the same run one at a time."`
	Attempts  int       `json:"attempts,omitempty" minimum:"0" maximum:"100" doc:"How often to try in all, after failures and outages. By default only outages are tried again, without end."`
}

// An Attachment is an image, a PDF or a text file.
type Attachment struct {
	Name string `json:"name" maxLength:"1024"`
	Data []byte `json:"data"`
}

// A Turn is the work that one prompt sets off.
type Turn struct {
	ID      string       `json:"id"`
	Session string       `json:"session"`
	Status  event.Status `json:"status"`
	Seq     int64        `json:"seq" doc:"Of the event that holds its prompt. Its other events follow that."`
	Prompt  string       `json:"prompt"`
	By      string       `json:"by,omitempty"`
	Order   event.Order  `json:"order,omitzero"`
	Goal    bool         `json:"goal,omitempty"`

	Text   string      `json:"text,omitempty" doc:"The answer."`
	Reason string      `json:"reason,omitempty" doc:"Why it failed, paused or was stopped."`
	Usage  event.Usage `json:"usage,omitzero"`

	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
}

// A Pending is a message that has yet to reach the model.
type Pending struct {
	Seq  int64  `json:"seq"`
	Text string `json:"text"`
	Held bool   `json:"held" doc:"It waits for a turn of its own. Otherwise it is steering."`
	Turn string `json:"turn,omitempty" doc:"The id that its turn will have."`
}

// A Decision closes a request.
type Decision struct {
	Decision event.Decision  `json:"decision,omitempty" enum:"approve,deny"`
	Answer   string          `json:"answer,omitempty" doc:"For a question, in place of a decision."`
	Reason   string          `json:"reason,omitempty" doc:"What the model is told of a denial."`
	Always   string          `json:"always,omitempty" enum:"session,project" doc:"Also allow such calls from now on."`
	Args     json.RawMessage `json:"args,omitempty" doc:"Approve the call with these arguments instead."`
	Mode     string          `json:"mode,omitempty" maxLength:"16" doc:"The mode in which to carry out a plan."`
}

// A Change says that a session is other than lists last showed it.
type Change struct {
	ID        int64    `json:"id"`
	Type      string   `json:"type" doc:"That of the event, or session.deleted."`
	SessionID string   `json:"session_id"`
	Seq       int64    `json:"seq,omitempty" doc:"Of the event."`
	Session   *Session `json:"session,omitempty" doc:"As it is now, unless it has been deleted."`
}

// An ErrorRecord is something that went wrong where no caller may have been watching.
type ErrorRecord struct {
	ID      string      `json:"id"`
	Time    time.Time   `json:"time"`
	Source  string      `json:"source" doc:"turn, queue, request, settings, schedule, resident, webhook or chat."`
	Message string      `json:"message"`
	Session string      `json:"session,omitempty"`
	Owner   event.Owner `json:"owner,omitzero"`
}
