package workbench

import (
	"slices"
	"time"
)

// A Version is a copy of a folder that passed the checks. Its files never change.
type Version struct {
	ID int `json:"id" doc:"Counts from 1."`
	Manifest
	Created  time.Time `json:"created"`
	Digest   string    `json:"digest"`
	Replaces int       `json:"replaces,omitempty" doc:"The one that was live before."`
	Loaded   bool      `json:"loaded,omitempty" doc:"A browser has loaded it without an error."`
	Problem  string    `json:"problem,omitempty" doc:"Why a browser could not."`
}

// A History is what has become of a workbench's files.
type History struct {
	ID       string    `json:"id"`
	Versions []Version `json:"versions"` // oldest first
	Last     int       `json:"last"`     // the highest id so far
	Live     int       `json:"live"`     // or 0
	// Stamp and Digest are those of the files that were last offered, and Problem is why they are not live.
	Stamp   string    `json:"stamp"`
	Digest  string    `json:"digest"`
	Problem string    `json:"problem"`
	Missed  time.Time `json:"missed,omitzero"` // since when the folder is gone
}

// Version returns one that is kept, or nil.
func (h History) Version(id int) *Version {
	if i := slices.IndexFunc(h.Versions, func(v Version) bool { return v.ID == id }); i >= 0 {
		return &h.Versions[i]
	}
	return nil
}

// promote makes a version live: a new one, unless one that is kept has the same files.
func (h *History) promote(v Version) {
	i := slices.IndexFunc(h.Versions, func(kept Version) bool { return kept.Digest == v.Digest })
	if i < 0 {
		h.Last++
		v.ID, i = h.Last, len(h.Versions)
		h.Versions = append(h.Versions, v)
	}
	if h.Versions[i].ID != h.Live {
		h.Versions[i].Replaces = h.Live
	}
	h.Live, h.Versions[i].Problem = h.Versions[i].ID, ""
	if len(h.Versions) > maxVersions {
		// Failures go first, so that a run of them cannot push out all that worked.
		before := h.Versions[i].Replaces
		drop := slices.IndexFunc(h.Versions, func(v Version) bool { return v.Problem != "" })
		if drop < 0 {
			drop = slices.IndexFunc(h.Versions, func(v Version) bool { return v.ID != before })
		}
		h.Versions = slices.Delete(h.Versions, drop, drop+1)
	}
}

// demote goes back from the live version to the one before it, or else to the newest with no problem.
func (h *History) demote() {
	before := h.Version(h.Version(h.Live).Replaces)
	h.Live = 0
	for _, v := range h.Versions {
		if v.Problem == "" {
			h.Live = v.ID
		}
	}
	if before != nil && before.Problem == "" {
		h.Live = before.ID
	}
}
