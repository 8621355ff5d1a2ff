package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/reach"
	"github.com/pawl-runtime/pawl/tool/web"
)

// Web is the table [web].
type Web struct {
	Fetch        *bool    `toml:"fetch"`
	AllowPrivate []string `toml:"allow_private"`
	Search       string   `toml:"search"`
	SearchURL    string   `toml:"search_url"`
	SearchKeyEnv string   `toml:"search_key_env"`

	usersKeyEnv string // stays a secret in a project that has an engine of its own
}

// Engine returns the search engine, without its key.
func (t Web) Engine() web.Engine {
	return web.Engine{Name: strings.ToLower(t.Search), URL: t.SearchURL}
}

// KeyVariable names the variable that holds the engine's key, if it has one.
func (t Web) KeyVariable() string {
	if name := t.Engine().Name; t.SearchKeyEnv == "" && (name == "brave" || name == "tavily") {
		return strings.ToUpper(name) + "_API_KEY"
	}
	return t.SearchKeyEnv
}

// KeyVariables names every variable that may hold an engine's key.
func (t Web) KeyVariables() []string {
	names := []string{"BRAVE_API_KEY", "TAVILY_API_KEY", t.SearchKeyEnv, t.usersKeyEnv}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (t Web) validate() (key []string, err error) {
	if err := reach.List(t.AllowPrivate).Check(); err != nil {
		return []string{"web", "allow_private"}, err
	}
	if strings.Trim(strings.ToLower(t.SearchKeyEnv), "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return []string{"web", "search_key_env"}, errors.New("this is the name of a variable, such as MY_KEY, not the key itself")
	}
	switch engine := t.Engine(); {
	case t.Search == "" && t.SearchURL+t.SearchKeyEnv != "":
		return []string{"web"}, errors.New(`search_url and search_key_env need search = "searxng", "brave" or "tavily"`)
	case engine.Name == "searxng" && t.SearchURL == "":
		return []string{"web", "search"}, errors.New("searxng needs search_url, the address of an instance")
	case t.Search != "":
		engine.Key = "read when a turn starts"
		_, err = web.Search(engine)
	}
	return []string{"web", "search"}, err
}

// over takes an engine whole, so that one's key never goes to another's address.
func (t Web) over(user Web) Web {
	if t.Search == "" {
		t.Search = user.Search
		t.SearchURL = user.SearchURL
		t.SearchKeyEnv = user.SearchKeyEnv
	}
	t.Fetch = cmp.Or(t.Fetch, user.Fetch)
	t.AllowPrivate = slices.Concat(user.AllowPrivate, t.AllowPrivate)
	t.usersKeyEnv = user.SearchKeyEnv
	return t
}
