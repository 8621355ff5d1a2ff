package setup_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/setup"
)

const goodKey = "sk-good-0123456789"

// serve is every provider: below /open it wants no key, below /locked it does, and elsewhere it has no models.
func serve(w http.ResponseWriter, r *http.Request) {
	var asked struct{ Model string }
	_ = json.NewDecoder(r.Body).Decode(&asked)
	switch place := strings.Split(r.URL.Path, "/")[1]; {
	case place == "locked" && !strings.Contains(r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), goodKey):
		http.Error(w, `{"error":{"message":"bad key"}}`, http.StatusUnauthorized)
	case place != "open" && place != "locked":
		fmt.Fprint(w, `{"data":[]}`)
	case r.Method == http.MethodGet:
		fmt.Fprint(w, `{"data":[{"id":"embedder"},{"id":"small"},{"id":"large"}]}`)
	case asked.Model == "unlisted":
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	default:
		http.Error(w, `{"error":{"message":"no such model"}}`, http.StatusNotFound)
	}
}

type user struct {
	t      *testing.T
	url    string
	app    *app.App
	flow   *setup.Flow
	result *setup.Result
}

// newUser has no keys, and every server that Pawl would ask is the test's own.
func newUser(t *testing.T, ollama string) *user {
	server := httptest.NewServer(http.HandlerFunc(serve))
	t.Cleanup(server.Close)
	for _, name := range (provider.Set{}).KeyVariables() {
		t.Setenv(name, "")
	}
	t.Setenv("ANTHROPIC_BASE_URL", server.URL+"/locked")
	paths, text := config.PathsIn(t.TempDir()), "# my notes\n"
	for name, place := range map[string]string{"ollama": ollama, "llamacpp": "none", "lmstudio": "none", "vllm": "none"} {
		text += fmt.Sprintf("[providers.%s]\nbase_url = '%s/%s'\n", name, server.URL, place)
	}
	if err := os.WriteFile(paths.ConfigFile(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := app.Open(t.Context(), app.Options{Paths: paths, Ephemeral: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return &user{t: t, url: server.URL, app: a}
}

func (u *user) start(current string, firstRun bool) *user {
	var cmd tea.Cmd
	u.flow, cmd = setup.New(u.t.Context(), u.app, look.Theme{}, event.Settings{Dir: u.t.TempDir(), Model: current}, firstRun)
	u.result = nil
	return u.send(cmd())
}

func (u *user) send(msg tea.Msg) *user {
	cmds, batch := msg.(tea.BatchMsg)
	if !batch {
		result, cmd := u.flow.Update(msg)
		if cmds = append(cmds, cmd); result != nil {
			u.result = result
		}
	}
	for _, cmd := range cmds {
		if cmd != nil {
			u.send(cmd())
		}
	}
	for rows := 1; rows < 25; rows++ {
		if lines, _, y := u.flow.View(40, rows); len(lines) > rows || y >= len(lines) {
			u.t.Fatalf("%d rows: %q", rows, lines)
		}
	}
	return u
}

func (u *user) enter(text string) *user {
	return u.send(tea.KeyPressMsg{Code: 'u', Mod: tea.ModCtrl}).send(tea.PasteMsg{Content: text}).send(tea.KeyPressMsg{Code: tea.KeyEnter})
}

func (u *user) sees(want string) *user {
	u.t.Helper()
	lines, _, _ := u.flow.View(400, 30)
	if got := ansi.Strip(strings.Join(lines, "\n")); !strings.Contains(got, want) || strings.Contains(got, "sk-") {
		u.t.Fatalf("the screen lacks %q, or has a key:\n%s", want, got)
	}
	return u
}

func (u *user) ends(want setup.Result) {
	u.t.Helper()
	if u.result == nil || *u.result != want {
		u.t.Fatalf("ended with %+v, want %+v", u.result, want)
	}
	c, err := u.app.Config(event.Settings{Dir: u.t.TempDir()})
	text, _ := os.ReadFile(u.app.Paths.ConfigFile())
	if err != nil || !strings.Contains(string(text), "# my notes") || strings.Contains(string(text), goodKey) {
		u.t.Fatalf("%v\n%s", err, text)
	}
	if saved := c.Model != "" && c.Model == want.Model && c.BaseURL == want.BaseURL; saved != want.Saved {
		u.t.Errorf("the app's default is %q at %q", c.Model, c.BaseURL)
	}
}

func TestAFirstRunSavesALocalModel(t *testing.T) {
	newUser(t, "open").start("", true).sees("› ollama/small").enter("").ends(setup.Result{Model: "ollama/small", Saved: true})
}

func TestLaterAModelIsSavedOnlyOnRequest(t *testing.T) {
	u := newUser(t, "open")
	u.start("ollama/large", false).sees("› ollama/large  current").enter("small").ends(setup.Result{Model: "ollama/small"})
	u.start("", false).send(tea.KeyPressMsg{Code: tea.KeyEsc}).ends(setup.Result{Cancelled: true})
	u.start("ollama/large", false).send(tea.KeyPressMsg{Code: 's', Mod: tea.ModCtrl}).ends(setup.Result{Model: "ollama/large", Saved: true})
}

func TestWithNothingFoundItSaysWhatToSetAndLooksAgain(t *testing.T) {
	u := newUser(t, "none").start("", true).sees("ANTHROPIC_API_KEY")
	t.Setenv("ANTHROPIC_API_KEY", "wrong")
	u.enter("look again").sees("› anthropic/claude-").sees("/$").enter("").sees("refuses the key")
	if u.result != nil {
		t.Error(u.result)
	}
}

func TestATypedModelMustAnswer(t *testing.T) {
	u := newUser(t, "open").start("", false).enter("ollama/typo").sees("no such model")
	u.enter("nobody/x").sees("unknown provider").enter("ollama/unlisted").ends(setup.Result{Model: "ollama/unlisted"})
}

func TestAPastedKeyIsTestedAndKeptEncrypted(t *testing.T) {
	u := newUser(t, "none").start("", true).enter("paste an").enter("anthropic").sees("ANTHROPIC_API_KEY")
	if u.enter("sk-bad").sees("refuses the key"); exists(u.app.KeyDir()) {
		t.Error("a bad key was kept")
	}
	u.enter(goodKey + "\n").sees("› anthropic/claude-").enter("")
	u.ends(setup.Result{Model: u.result.Model, Saved: true})
	files, _ := filepath.Glob(filepath.Join(u.app.KeyDir(), "*"))
	for _, file := range append(files, u.app.Paths.ConfigFile()) {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), goodKey) {
			t.Errorf("%s has the key in the clear", file)
		}
	}
	agent, err := u.app.For(t.Context(), event.Settings{Agent: app.AgentName, Dir: t.TempDir(), Model: u.result.Model})
	if err != nil || !strings.Contains(fmt.Sprint(agent.Secrets), goodKey) {
		t.Errorf("a turn would not redact the key: %v", err)
	}
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

func TestAnotherServerIsAskedForItsModels(t *testing.T) {
	u := newUser(t, "none")
	u.start("", true).enter("another server").enter("nonsense").sees("starts with http://").enter(u.url + "/open/").enter("large")
	u.ends(setup.Result{Model: "custom/large", BaseURL: u.url + "/open", Saved: true})

	u.start("", true).enter(u.url + "/locked").sees("The key for").enter(goodKey).enter("small")
	name := strings.NewReplacer("http://", "", ".", "-", ":", "-").Replace(u.url)
	u.ends(setup.Result{Model: name + "/small", Saved: true})
}
