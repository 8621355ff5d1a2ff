package connector

import "strings"

// The states of a sign-in.
const (
	Waiting     = "waiting"
	Scanned     = "scanned"
	NeedsDigits = "needs_digits" // which the phone shows
	Confirmed   = "confirmed"
)

// A SignIn gets a bot's credentials by a QR code that its owner scans. It begins with only a base URL.
type SignIn struct {
	// Config has the credentials once the state is Confirmed.
	Config
	State string
	// QR is the text of the code, and Key the platform's name for it.
	QR, Key string
}

// MoveTo follows the platform to another base URL.
func (s *SignIn) MoveTo(address string) error {
	if err := s.mayReach(address); err != nil {
		return err
	}
	s.BaseURL = strings.TrimRight(address, "/")
	return CheckBaseURL(s.BaseURL)
}
