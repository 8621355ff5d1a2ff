package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// A tab is one of a real Chromium. An error in its console fails the test, unless it is expected.
type tab struct {
	t    testing.TB
	site *site
	ctx  context.Context

	mu       sync.Mutex
	errors   []string
	expected []*regexp.Regexp
}

// need skips a test that lacks a tool, but never in CI.
func need(t testing.TB, err error, how string) {
	if t.Helper(); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s: %v", how, err)
	} else if err != nil {
		t.Skipf("%s: %v", how, err)
	}
}

// browse starts a browser that has no cookies.
func (s *site) browse() *tab {
	s.t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		path, err = exec.LookPath("google-chrome")
	}
	need(s.t, err, "install Chromium")
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	})
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	s.t.Cleanup(cancel)
	return (&tab{t: s.t, site: s, ctx: ctx}).another()
}

// another opens a tab of the same browser.
func (b *tab) another() *tab {
	b.t.Helper()
	ctx, cancel := chromedp.NewContext(b.ctx)
	next := &tab{t: b.t, site: b.site, ctx: ctx}
	st.Check(b.t, chromedp.Do(ctx))
	console := chromedp.Console(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for m, err := range console {
			if err == nil && (m.Type == "error" || m.IsException()) {
				// Once the test is over, its server may be killed before its tabs are closed.
				if b.t.Context().Err() != nil && regexp.MustCompile(serverAway).MatchString(m.Text) {
					continue
				}
				next.mu.Lock()
				next.errors = append(next.errors, m.Text+" at "+m.URL)
				next.mu.Unlock()
			}
		}
	})
	b.t.Cleanup(func() {
		cancel()
		listener.Wait()
		for _, text := range next.errors {
			if !slices.ContainsFunc(next.expected, func(e *regexp.Regexp) bool { return e.MatchString(text) }) {
				b.t.Errorf("in the console: %s", text)
			}
		}
	})
	next.resize(1280, 800)
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	st.Check(b.t, err)
	return next
}

// serverAway is what a browser itself says of a server that is.
const serverAway = `net::ERR_CONNECTION_|net::ERR_EMPTY_RESPONSE|WebSocket connection to`

// expect allows errors that match, such as the browser's own for a status of 400 and above.
func (b *tab) expect(pattern string) { b.expected = append(b.expected, regexp.MustCompile(pattern)) }

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	st.Check(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) open(path string) { b.t.Helper(); b.do(chromedp.Navigate(b.site.url + path)) }
func (b *tab) reload()          { b.t.Helper(); b.do(chromedp.Reload()) }

func (b *tab) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

func (b *tab) signIn(name string) {
	b.t.Helper()
	b.open("/signin")
	b.fill("[name=name]", name)
	b.fill("[name=password]", st.Password+"\r")
	b.waitFor("#side")
}

// try evaluates JavaScript, and awaits it.
func try[T any](b *tab, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	v, err := try[T](b, script)
	st.Check(b.t, err)
	return v
}

// wait goes on across a change of page.
func (b *tab) wait(condition string) {
	b.t.Helper()
	var err error
	if !st.Eventually(func() (holds bool) {
		holds, err = try[bool](b, "document.readyState === 'complete' && Boolean("+condition+")")
		return holds
	}) {
		b.shot("failed")
		b.t.Fatalf("%s never held (%v). The page says:\n%.4000s", condition, err, eval[string](b, "document.body.innerText"))
	}
}

// first is JavaScript for the first visible element that matches a selector and holds a text, which may be empty.
func first(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && (e.innerText + (e.ariaLabel ?? "")).includes(%s))`, quote(selector), quote(text))
}

// waitFor waits for an element that holds the text, if one is given.
func (b *tab) waitFor(selector string, text ...string) {
	b.t.Helper()
	b.wait(first(selector, strings.Join(text, "")))
}

// waitGone is the opposite.
func (b *tab) waitGone(selector string, text ...string) {
	b.t.Helper()
	b.wait("!" + first(selector, strings.Join(text, "")))
}

// click waits as waitFor does, and then until the element is what the mouse would hit.
func (b *tab) click(selector string, text ...string) {
	b.t.Helper()
	for missed := true; missed; missed, _ = try[bool](b, "window.missed === true") {
		b.wait(`(e => {
			e?.scrollIntoView({block: "nearest"});
			const r = e?.getBoundingClientRect();
			if (!e?.contains(document.elementFromPoint(...(window.aim = [r.x + r.width / 2, r.y + r.height / 2])))) return false;
			// If the page moves under the mouse, the click does nothing and is tried again.
			window.missed = false;
			addEventListener("click", (click) => (window.missed = !click.composedPath().includes(e)) && (click.preventDefault(), click.stopPropagation()), {capture: true, once: true});
			return true;
		})(` + first(selector, strings.Join(text, "")) + `)`)
		at := eval[[]float64](b, "window.aim")
		b.do(chromedp.MouseClickXY(at[0], at[1]))
	}
}

// fill types over what a field has, once its form has no request under way. "\r" is Enter.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.wait(`(e => (e?.focus(), e?.select(), e && e === document.activeElement && !e.closest("[data-busy]")))(` + first(selector, "") + `)`)
	b.press(text)
}

// choose picks the option of a select that has a value.
func (b *tab) choose(selector, value string) {
	b.t.Helper()
	b.wait(fmt.Sprintf(`(e => e && (e.value = %s, e.value === %[1]s) && ["input", "change"].map(type => e.dispatchEvent(new Event(type, {bubbles: true}))))(%s)`,
		quote(value), first(selector, "")))
}

// press sends keys to whatever has the focus: see package kb. As on a keyboard, one that the page handles types nothing.
func (b *tab) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		if len(events) == 3 { // down, its character, and up
			events[0].Text = events[1].Text
			events = slices.Delete(events, 1, 2)
		}
		for _, e := range events {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *e)
			st.Check(b.t, err)
		}
	}
}

// agree answers yes to the questions of this page.
func (b *tab) agree() { eval[bool](b, "(window.confirm = () => true)()") }

func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, "[...document.querySelectorAll("+quote(selector)+")].map(e => e.innerText).join('\\n')")
}

// inspect checks the page as it stands, wide in the light and at 380 pixels in the dark: axe-core must find nothing
// serious, and nothing may stick out sideways. With PAWL_SHOTS set to a directory, it leaves four pictures there.
func (b *tab) inspect(name string) {
	b.t.Helper()
	axe, err := os.ReadFile("../../clients/node_modules/axe-core/axe.min.js")
	need(b.t, err, "run `npm ci` in clients/")
	eval[bool](b, string(axe)+";true")
	for _, look := range []struct {
		scheme  string
		width   int64
		checked bool
	}{{"dark", 380, true}, {"light", 380, false}, {"dark", 1280, false}, {"light", 1280, true}} {
		if !look.checked && os.Getenv("PAWL_SHOTS") == "" {
			continue
		}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
		st.Check(b.t, err)
		b.resize(look.width, 800)
		eval[bool](b, "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
		b.shot(fmt.Sprintf("%s-%d-%s", name, look.width, look.scheme))
		for _, fault := range eval[[]string](b, `axe.run({iframes: false, preload: false, resultTypes: ["violations"]}).then(r => [
			...r.violations.filter(v => ["serious", "critical"].includes(v.impact)).map(v => v.id + ": " + v.nodes.map(n => n.html + " " + n.failureSummary).slice(0, 2)),
			...[...document.querySelectorAll("body, #main, #top, dialog[open], .scroller")].filter(e => e.scrollWidth > e.clientWidth).map(e => (e.id || e.localName) + " is too wide"),
		])`) {
			b.t.Errorf("%s, %s at %d: %s", name, look.scheme, look.width, fault)
		}
	}
}

func (b *tab) shot(name string) {
	if dir := os.Getenv("PAWL_SHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		st.Check(b.t, err)
		st.Check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}
