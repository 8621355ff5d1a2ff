package sandbox

import "slices"

// Within reports whether p is sure to allow nothing that q does not. Lists are
// compared by their entries, so two spellings of one bound count as different.
func (p Policy) Within(q Policy) bool {
	if !q.On() {
		return true
	}
	writes := !q.LimitsWrites() || p.Writes == ReadOnly || p.Writes == q.Writes
	network := !q.LimitsNetwork() || p.Network == NetworkOff ||
		p.Network == q.Network && subset(p.Hosts, q.Hosts) && subset(q.DeniedHosts, p.DeniedHosts)
	return writes && network && subset(p.Dirs, q.Dirs) && subset(q.Masked, p.Masked) && subset(q.Protected, p.Protected)
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(entry string) bool { return !slices.Contains(all, entry) })
}
