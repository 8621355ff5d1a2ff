package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type setup struct {
	Code string `json:"code" maxLength:"128" doc:"What follows the # in the link that the server printed."`
	resource.Credentials
}

type passwordChange struct {
	Current  string `json:"current" maxLength:"1024"`
	Password string `json:"password" minLength:"1" maxLength:"1024"`
}

func (a *API) signInRoutes() {
	route(a, op{strangers(), "POST /v1/setup", "setUp", "Make the first administrator, and sign them in"}, http.StatusCreated,
		func(ctx context.Context, in *with[setup]) (resource.Caller, error) {
			if err := a.hub.Access.SetUp(ctx, in.Body.Code, in.Body.Credentials); err != nil {
				return resource.Caller{}, err
			}
			return a.signIn(ctx, in.Body.Credentials)
		})

	route(a, op{strangers(), "POST /v1/signin", "signIn", "Trade a name and a password for a cookie"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.Credentials]) (resource.Caller, error) {
			return a.signIn(ctx, in.Body)
		})

	action(a, op{signedIn(), "POST /v1/signout", "signOut", "End this sign-in"}, func(ctx context.Context, _ *none) error {
		a.setCookie(ctx, "", -1)
		return a.hub.Access.SignOut(ctx, access.From(ctx))
	})

	route(a, op{callers(), "GET /v1/me", "me", "Say who the caller is"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Caller, error) { return access.From(ctx).Caller, nil })

	action(a, op{signedIn(), "PUT /v1/me/password", "changePassword", "Change one's own password, and end one's other sign-ins"},
		func(ctx context.Context, in *with[passwordChange]) error {
			own := resource.Credentials{Name: access.From(ctx).User, Password: in.Body.Current}
			err := a.hub.Access.ChangePassword(ctx, own, in.Body.Password, a.addressOf(exchangeOf(ctx).r))
			own.Password = in.Body.Password
			if err == nil {
				_, err = a.signIn(ctx, own)
			}
			return err
		})
}

func (a *API) signIn(ctx context.Context, credentials resource.Credentials) (resource.Caller, error) {
	secret, err := a.hub.Access.SignIn(ctx, credentials, a.addressOf(exchangeOf(ctx).r))
	if err != nil {
		return resource.Caller{}, err
	}
	a.setCookie(ctx, secret, int(access.LoginLasts.Seconds()))
	c, err := a.hub.Access.Cookie(ctx, secret)
	return c.Caller, err
}

func (a *API) setCookie(ctx context.Context, value string, seconds int) {
	http.SetCookie(exchangeOf(ctx).w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(a.options.URL, "https:"),
	})
}
