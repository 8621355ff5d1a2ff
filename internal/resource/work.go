package resource

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// A File is an entry of a session's workspace.
type File struct {
	Path     string    `json:"path" doc:"From the session's directory, or absolute if it lies in another of the workspace."`
	Kind     string    `json:"kind" enum:"file,directory,link,other"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// An Upload is the new content of a file.
type Upload struct {
	Path string `json:"path" minLength:"1" maxLength:"4096"`
	Data []byte `json:"data"`
}

// A StoredFile is an image or a PDF in a session's log.
type StoredFile struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Type string `json:"type"`
	Size int    `json:"size"`
	Turn string `json:"turn"`
	Call string `json:"call,omitempty" doc:"The call that returned it, unless it came with a prompt."`
}

// A Job is a command of a session.
type Job struct {
	ID      string `json:"id"`
	Command string `json:"command,omitempty"`
	Running bool   `json:"running"`
	Code    *int   `json:"exit_code,omitempty"`
	Output  string `json:"output,omitempty" doc:"Of more than 64 KiB, the head and the tail."`
	Next    int64  `json:"next,omitempty" doc:"The offset to read on from."`
}

// A Goal is a turn that goes on until its prompt is met.
type Goal struct {
	Turn
	Round     int    `json:"round"`
	MaxRounds int64  `json:"max_rounds,omitempty"`
	Check     string `json:"check,omitempty"`
	Judge     string `json:"judge,omitempty"`
}

// A Task is an entry of the model's task list.
type Task struct {
	Text   string `json:"text"`
	Status string `json:"status" enum:"pending,in_progress,done"`
}

// A Sum is what was spent on the day, model, agent, user, project or session that is its id.
type Sum struct {
	ID    string      `json:"id"`
	Calls int64       `json:"calls"`
	Usage event.Usage `json:"usage"`
}
