package cli

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// obtain gets a bot's credentials from the person, or the ticket of a sign-in where the platform has those.
func obtain(ctx context.Context, r routes, p connector.Platform, baseURL string) (_ resource.ChatCredentials, ticket string, err error) {
	if p.SignIn == nil {
		c, err := readCredentials(p)
		return c, "", err
	}
	ticket, err = signInByQR(ctx, r, p, resource.ChatSignInStep{Platform: p.Name, BaseURL: baseURL})
	return resource.ChatCredentials{}, ticket, err
}

func signInByQR(ctx context.Context, r routes, p connector.Platform, step resource.ChatSignInStep) (ticket string, _ error) {
	typed := bufio.NewScanner(os.Stdin)
	for state := ""; ; {
		s, err := client.Call[resource.ChatSignIn](ctx, r.Client, http.MethodPost, "/v1/chat-sign-ins", step)
		if err != nil || s.State == connector.Confirmed {
			return s.Ticket, err
		}
		step.Ticket, step.Digits = s.Ticket, ""
		switch {
		case state == "":
			say("Scan this with %s:", p.Title)
			fmt.Fprint(os.Stderr, drawQR(s.QR, progress.IsTerminal(os.Stderr)))
		case s.State == connector.NeedsDigits:
			if say("Type the digits that the phone shows:"); !typed.Scan() {
				return "", usagef("standard input ended before the digits")
			}
			step.Digits = typed.Text()
		case s.State == state:
			time.Sleep(time.Second)
		case s.State == connector.Scanned:
			say("Scanned. Confirm it on the phone.")
		}
		state = s.State
	}
}

// drawQR puts two rows on a line. On a terminal it is black on white, whatever the theme.
func drawQR(rows []string, colour bool) string {
	var out strings.Builder
	for y := 0; y < len(rows); y += 2 {
		var line strings.Builder
		for x := range rows[y] {
			upper, lower := rows[y][x]&1, rows[min(y+1, len(rows)-1)][x]&1
			line.WriteRune([]rune(" ▀▄█")[upper|lower<<1])
		}
		if colour {
			fmt.Fprintf(&out, "\x1b[30;107m%s\x1b[0m\n", line.String())
		} else {
			fmt.Fprintln(&out, line.String())
		}
	}
	return out.String()
}
