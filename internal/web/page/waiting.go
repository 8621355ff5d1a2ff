package page

import (
	"slices"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// Stuck returns the residents that need a person, and have no open request to say so.
func (r *Request) Stuck() []resource.Resident {
	all, _ := List[resource.Resident](r, "/v1/residents?limit=500") // which a limited key may not
	return slices.DeleteFunc(all, func(res resource.Resident) bool { return res.State != resource.ResidentBlocked || res.Request != "" })
}

// A Hire is a proposal that waits for a person.
type Hire struct {
	crew.Hire
	Team crew.Head
}

// Hires returns those of all the caller's teams.
func (r *Request) Hires() (hires []Hire) {
	teams, _ := List[resource.Team](r, "/v1/teams") // which a limited key may not
	for _, t := range teams {
		for _, h := range t.Proposals() {
			hires = append(hires, Hire{h, t.Head})
		}
	}
	return hires
}
