package server_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/mirror"
	"github.com/pawl-runtime/pawl/internal/outputs"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

// homes are two servers that have only a database in common. At first b runs the turns.
type homes struct {
	a, b *st.Server
	t    *testing.T

	mu     sync.Mutex
	result string // of the last call
}

func workers(n int) func(*server.Options) { return func(o *server.Options) { o.Hub.Workers = n } }

// answer makes the call that a prompt such as `do read {"path": "x"}` spells out.
func (h *homes) answer(_ context.Context, req *model.Request) (model.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	for _, part := range last.Parts {
		if last.Call != nil {
			h.mu.Lock()
			h.result = part.Text
			h.mu.Unlock()
		} else if call := regexp.MustCompile(`do (\w+) (\{.*\})`).FindStringSubmatch(part.Text); call != nil {
			return modeltest.Reply(modeltest.Call(call[1], call[2])), nil
		}
	}
	return modeltest.Reply(modeltest.Say("Done.")), nil
}

// call has a session make one, and returns the result.
func (h *homes) call(session, name, args string) string {
	h.a.Prompt(session, "do "+name+" "+args)
	h.a.Await(session, event.Completed)
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.result
}

func (h *homes) want(got, part string) {
	if h.t.Helper(); !strings.Contains(got, part) {
		h.t.Errorf("got %.300q, want %q in it", got, part)
	}
}

func plant(t *testing.T, dir string, files map[string]string) string {
	for name, text := range files {
		st.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		st.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestServersWithSeparateHomes(t *testing.T) {
	pg := pgtest.Start(t)
	key := []byte("a key of thirty-two bytes, known")
	for name, test := range map[string]func(*testing.T, *homes){
		"share what is made through the API": func(t *testing.T, h *homes) {
			a, b, admin := h.a, h.b, h.a.User("ada")
			a.Do("PUT /v1/agents/ship", `{"description": "Ships"}`).Want(http.StatusOK)
			b.Do("GET /v1/agents/ship", nil).Want(http.StatusOK, "Ships")
			b.Do("PUT /v1/skills/lint", `{"description": "Lints often"}`).Want(http.StatusOK)
			a.Do("GET /v1/skills/lint", nil).Want(http.StatusOK, "Lints often")
			a.Do("DELETE /v1/skills/lint", nil).Want(http.StatusNoContent)
			b.Do("GET /v1/skills/lint", nil).Want(http.StatusNotFound)
			admin.Do("PUT /v1/settings/instructions", `{"text": "Be kind."}`).Want(http.StatusNoContent)
			b.Do("GET /v1/settings/instructions", nil).Want(http.StatusOK, "Be kind.")

			admin.Do("POST /v1/plugins", map[string]string{"source": plant(t, t.TempDir(), map[string]string{
				"plugin.json": `{"name": "kit", "userConfig": {"token": {"sensitive": true, "required": true}}}`, "skills/fix/SKILL.md": "---\ndescription: Fixes.\n---",
			})}).Want(http.StatusOK)
			admin.Do("PATCH /v1/plugins/kit", `{"settings": {"token": "tern-of-a-plugin"}}`).Want(http.StatusOK)
			b.Do("GET /v1/skills/kit:fix", nil).Want(http.StatusOK, "Fixes.")
			admin.Do("DELETE /v1/plugins/kit", nil).Want(http.StatusNoContent)
			b.Do("GET /v1/skills/kit:fix", nil).Want(http.StatusNotFound)

			st.Check(t, a.Hub.App.StoreKey("groq", "tern-of-a-provider"))
			b.Do("GET /v1/connections/groq", nil).Want(http.StatusOK, "stored")
			a.Do("PUT /v1/agents/pawl/secrets/DEPLOY", `{"value": "tern-0123"}`).Want(http.StatusNoContent)
			session := a.Session(nil)
			h.want(h.call(session, "bash", `{"command": "echo $DEPLOY | rev"}`), "3210-nret")
			blobs, err := a.Hub.DB.Records(t.Context(), mirror.BlobKind, "", 1000)
			st.Check(t, err)
			for _, blob := range blobs {
				if bytes.Contains(blob.Data, []byte("tern-")) || bytes.Contains(blob.Data, key) {
					t.Errorf("the database has %q", blob.Data)
				}
			}

			h.call(session, "memory", `{"action": "save", "id": "project/deploys", "text": "Never on Fridays."}`)
			notes, err := a.Hub.App.Memory(a.Work, "")
			st.Check(t, err)
			index, _ := notes.Index()
			h.want(index, "Never on Fridays.")
			a.Do("PUT /v1/notes/style?scope=user", `{"text": "Answer tersely."}`).Want(http.StatusOK)
			h.want(h.call(session, "memory", `{"action": "read", "id": "user/style"}`), "Answer tersely.")

			plant(t, b.Home, map[string]string{"agents/hand.md": "---\ndescription: By hand.\n---\nWork."})
			if !st.Eventually(func() bool { return a.Do("GET /v1/agents/hand", nil).Status == http.StatusOK }) {
				t.Error("a file that was written by hand never arrives")
			}
		},
		"lose none of the changes that they make at once": func(t *testing.T, h *homes) {
			var all sync.WaitGroup
			for i := range 8 {
				all.Go(func() {
					if err := []*st.Server{h.a, h.b}[i%2].Hub.App.Vault.Set(fmt.Sprint("S", i), "tern-0123"); err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			if secrets, err := h.a.Hub.App.VaultOf("").Read(); len(secrets) != 8 {
				t.Errorf("%d secrets are left (%v)", len(secrets), err)
			}
		},
		"say so when their keys differ": func(t *testing.T, h *homes) {
			t.Setenv(vault.KeyVariable, "")
			hook := resource.NewWebhook{URL: h.a.URL + "/nowhere"}
			h.a.Do("POST /v1/webhooks", hook).Want(http.StatusCreated)
			h.b.Do("POST /v1/webhooks", hook).Want(http.StatusConflict, vault.KeyVariable)
			h.want(h.b.Do("PUT /v1/agents/pawl/secrets/DEPLOY", `{"value": "tern-0123"}`).Text, vault.KeyVariable)
			h.a.Do("GET /v1/agents/pawl/secrets", nil).Want(http.StatusOK, `"items":[]`)
		},
		"read each other's spilled output": func(t *testing.T, h *homes) {
			session := h.a.Session(nil)
			_, path, _ := strings.Cut(h.call(session, "bash", `{"command": "seq 100000"}`), "the whole in ")
			path, _, _ = strings.Cut(path, " …]")
			h.want(path, filepath.Base(h.b.Home))
			h.b.Stop()
			st.Check(t, os.Remove(path))
			h.a.Restart(workers(1))
			h.want(h.call(session, "grep", fmt.Sprintf(`{"pattern": "^5432[1]$", "path": %q}`, path)), "54321")
			h.want(h.call(session, "bash", fmt.Sprintf(`{"command": "wc -l < %s"}`, path)), "100000")

			kept := func() int {
				found, err := h.a.Hub.DB.Records(t.Context(), "output-data", "", 10)
				st.Check(t, err)
				return len(found)
			}
			other := h.a.Session(nil)
			h.call(other, "bash", `{"command": "seq 100000"}`)
			st.Check(t, outputs.Of(h.a.Hub.DB).Sweep(t.Context(), time.Now()))
			before := kept()
			h.a.Do("DELETE "+session, nil).Want(http.StatusNoContent)
			after := kept()
			st.Check(t, outputs.Of(h.a.Hub.DB).Sweep(t.Context(), time.Now().Add(spill.Retention+time.Hour)))
			if before != 2 || after != 1 || kept() != 0 {
				t.Errorf("the database has %d files, %d after a deletion and %d after a week", before, after, kept())
			}
		},
		"show each other's versions of a workbench": func(t *testing.T, h *homes) {
			p := h.a.Project("shop")
			id := p.ID + ".pawl.notes"
			for _, page := range []string{"First", "The second"} {
				plant(t, filepath.Join(p.Root, ".agents/workbenches/pawl/notes"), map[string]string{"workbench.json": `{"title": "Notes"}`, "index.html": page})
				h.a.Do("POST /v1/workbenches/"+id+"/check", nil).Want(http.StatusOK)
			}
			history, err := h.b.Hub.Benches.History(t.Context(), id)
			if err != nil || history.Live != 2 {
				t.Fatalf("version %d is live (%v)", history.Live, err)
			}
			page, _, err := h.b.Hub.Benches.Serve(id, *history.Version(1), "index.html")
			st.Check(t, err)
			h.want(string(page), "First")
		},
		"take either's set-up link once, and keep an administrator": func(t *testing.T, h *homes) {
			first, errA := h.a.Hub.Access.SetupCode(t.Context())
			second, errB := h.b.Hub.Access.SetupCode(t.Context())
			st.Check(t, errA)
			st.Check(t, errB)
			st.Check(t, h.b.Hub.Access.SetUp(t.Context(), first, resource.Credentials{Name: "ada", Password: st.Password}))
			h.a.Stranger().Do("POST /v1/setup", map[string]string{"code": second, "name": "eve", "password": st.Password}).Want(http.StatusUnauthorized)
			h.a.User("bob")
			servers := map[string]*st.Server{"ada": h.a, "bob": h.b}
			for range 20 {
				refused := make(chan error, 2)
				for name, s := range servers {
					go func() {
						_, err := s.Hub.Access.ChangeUser(t.Context(), name, resource.UserChange{Admin: new(false)})
						refused <- err
					}()
				}
				if one, two := <-refused, <-refused; (one == nil) == (two == nil) {
					t.Fatalf("the two administrators stepped down with %v and %v", one, two)
				}
				for name, s := range servers {
					_, err := s.Hub.Access.ChangeUser(t.Context(), name, resource.UserChange{Admin: new(true)})
					st.Check(t, err)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Setenv(vault.KeyVariable, base64.StdEncoding.EncodeToString(key))
			h, url := &homes{t: t}, pg.Database(t)
			m, join := &modeltest.Model{Answer: h.answer}, func(o *server.Options) { o.Hub.App.Paths.DatabaseURL = url }
			h.a, h.b = st.Start(t, m, join, workers(0)), st.Start(t, m, join)
			test(t, h)
		})
	}
}
