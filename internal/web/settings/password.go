package settings

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func password(v *visit) page.Page {
	return body(ui.Section("Your password", "A new one ends your other sign-ins.", nil, ui.Form("PUT /v1/me/password", ui.Done("Your password is changed"),
		h.Input(g.Attr("hidden"), h.AutoComplete("username"), h.Value(v.Caller.User)), // for a password manager
		line("Current password", "", "current", "", h.Type("password"), h.AutoComplete("current-password"), h.Required()),
		secret("New password", passwordRule, "password", h.Required(), h.MinLength("10")),
		ui.Buttons(ui.Submit("Change it")))))
}
