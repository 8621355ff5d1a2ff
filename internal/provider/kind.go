package provider

// A Kind is what it takes to use a provider.
type Kind string

// The kinds.
const (
	Hosted  Kind = "hosted"  // a vendor's key
	Local   Kind = "local"   // a server on this machine, at its usual address
	Company Kind = "company" // an account with a cloud
	Own     Kind = "own"     // an entry with an address
)

// KindOf returns that of a provider, and for a hosted one the model that [Set.Default] would pick.
func KindOf(provider string) (_ Kind, model string) {
	switch b, ok := builtinNamed(provider); {
	case !ok:
		return Own, ""
	case b.cloud != nil:
		return Company, ""
	case b.local:
		return Local, ""
	default:
		return Hosted, b.defaultModel()
	}
}
