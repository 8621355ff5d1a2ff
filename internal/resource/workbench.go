package resource

import (
	"encoding/json"
	"time"

	"github.com/pawl-runtime/pawl/internal/workbench"
)

// A Workbench is a small app of an agent's. Its manifest is that of the live version, if there is one.
type Workbench struct {
	ID      string `json:"id"`
	Project string `json:"project,omitempty" doc:"With none, it is of the server's own directory, and for administrators."`
	Agent   string `json:"agent"`
	Plugin  string `json:"plugin,omitempty"`
	Folder  string `json:"folder" doc:"Where its files are, from the root of the project or the plugin."`
	workbench.Manifest
	Live       int    `json:"live,omitempty" doc:"The version that is shown. There is none before it is first opened."`
	RolledBack bool   `json:"rolled_back,omitempty" doc:"That is another than its files', by someone's choice."`
	Problem    string `json:"problem,omitempty" doc:"Why its files are not the live version."`
}

// A WorkbenchPlace is where to add something.
type WorkbenchPlace struct {
	Project string `json:"project,omitempty" maxLength:"128" doc:"Its id or name. An administrator who names none means the server's directory."`
}

// A WorkbenchRollback names the version to make live.
type WorkbenchRollback struct {
	Version int `json:"version" minimum:"1"`
}

// A WorkbenchReport says how a version loaded in a browser.
type WorkbenchReport struct {
	Version int    `json:"version" minimum:"1"`
	Problem string `json:"problem,omitempty" maxLength:"8000" doc:"Left out if all went well."`
}

// A WorkbenchOutput is the end of what a workbench's process has printed.
type WorkbenchOutput struct {
	Text string `json:"text"`
}

// NewWorkbenchToken asks for one.
type NewWorkbenchToken struct {
	Session string `json:"session,omitempty" maxLength:"128" doc:"The session that it is a tab of, which the token can then read."`
	Renew   string `json:"renew,omitempty" maxLength:"128" doc:"A token that is to last longer. If it cannot, the answer has another."`
}

// A WorkbenchToken is what a workbench's pages call the API with.
type WorkbenchToken struct {
	Token   string    `json:"token"`
	Files   string    `json:"files" doc:"The path below which its versions' files are served, as VERSION/NAME, to a frame."`
	Expires time.Time `json:"expires"`
}

// A WorkbenchValue is to be stored.
type WorkbenchValue struct {
	Value    json.RawMessage `json:"value"`
	Revision *int64          `json:"revision,omitempty" minimum:"0" doc:"Store it only if the key has this one, or with 0 if it does not exist."`
}
