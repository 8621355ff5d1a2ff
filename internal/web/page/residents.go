package page

import (
	"slices"

	"github.com/pawl-runtime/pawl/internal/resource"
)

// Stuck returns the residents that need a person, and have no open request to say so.
func (r *Request) Stuck() []resource.Resident {
	all, _ := List[resource.Resident](r, "/v1/residents?limit=500") // which a limited key may not
	return slices.DeleteFunc(all, func(res resource.Resident) bool { return res.State != resource.ResidentBlocked || res.Request != "" })
}
