package web_test

import (
	"os"
	"path/filepath"
	"testing"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func TestAnAgentIsEditedEvaluatedAgainstItsPastAndRolledBack(t *testing.T) {
	s, b := start(t, `say {\"reason\": \"It is <b>polite</b>.\", \"pass\": true}`)
	for name, text := range map[string]string{
		"greets": "prompt = 'Greet.'\nrubric = 'It is polite.'", "answers": `prompt = 'Answer.'` + "\n" + `check = 'test -s "$ANSWER"'`,
		"counts": "prompt = 'Count.'\ncheck = 'cat count'",
	} {
		st.Check(t, os.MkdirAll(filepath.Join(s.work, "evals", name), 0o700))
		st.Check(t, os.WriteFile(filepath.Join(s.work, "evals", name, "case.toml"), []byte(text), 0o600))
	}
	s.call("PUT /v1/agents/clerk", `{"description": "Sells.", "instructions": "Be brief."}`)
	b.open("/settings/agents/clerk?tab=versions")
	b.click("button", "Import")
	b.fill("#import [name=text]", "---\ndescription: Sells.\n---\nBe kind.")
	b.click("#import button", "Import")
	b.waitFor(".diff .added", "Be kind.")
	b.inspect("agent-versions")

	b.click("#places a", "Evaluations")
	b.click("button", "New evaluation")
	b.fill("#new [name=folder]", "evals")
	b.fill("#new [name=agents]", "clerk@1 clerk")
	b.fill("#new [name=runs]", "1")
	b.inspect("evals-new")
	b.click("#new button", "Begin")
	b.waitFor("#top .badge", "finished")
	b.waitFor(".rate", "67%")
	b.waitFor(".rate", "model-judged")
	b.inspect("eval")
	b.click("td a", "greets")
	b.waitFor(".trial", "It is <b>polite</b>.")
	b.waitFor(".trial", "model-judged")
	b.shot("eval-runs")
	b.click(".trial a", "Judging")
	b.waitFor("#main", "Does the work meet all of the rubric?")
	b.click("#places a", "Evaluations")
	b.waitFor("td", "clerk@2: 67%")
	b.inspect("evals")

	b.open("/settings/agents/clerk?tab=versions")
	b.agree()
	b.click("button", "Roll back")
	b.waitFor(".items li", "rolled back to version 1")
	b.waitFor(".diff .added", "Be brief.")
}
