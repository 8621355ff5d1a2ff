package provider

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"charm.land/catwalk/pkg/embedded"
)

var update = flag.Bool("update", false, "write catalog.jsonl again")

func TestTheCatalogIsCatwalks(t *testing.T) {
	var want strings.Builder
	for _, p := range embedded.GetAll() {
		if _, ok := builtinNamed(string(p.ID)); !ok && p.ID != "vertexai" && p.ID != "bedrock-europe" {
			continue
		}
		var models []string
		for _, m := range p.Models {
			levels, _ := json.Marshal(m.ReasoningLevels)
			models = append(models, fmt.Sprintf(`{"id":%q,"cost_per_1m_in":%g,"cost_per_1m_out":%g,"cost_per_1m_in_cached":%g,`+
				`"cost_per_1m_out_cached":%g,"context_window":%d,"default_max_tokens":%d,"supports_attachments":%t,"reasoning_levels":%s}`,
				m.ID, m.CostPer1MIn, m.CostPer1MOut, m.CostPer1MInCached, m.CostPer1MOutCached, m.ContextWindow, m.DefaultMaxTokens,
				m.SupportsImages, levels))
		}
		fmt.Fprintf(&want, `{"id":%q,"default_large_model_id":%q,"models":[%s]}`+"\n", p.ID, p.DefaultLargeModelID, strings.Join(models, ","))
	}
	if *update {
		if err := os.WriteFile("catalog.jsonl", []byte(want.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if catalog != want.String() {
		t.Error("catalog.jsonl is out of date: run go generate ./internal/provider")
	}
}
