// Package skill gives an agent skills in the Agent Skills format: instructions for a
// kind of task, which stay out of the prompt until the model asks for them.
//
//	skills, err := skill.Load("skills")
//	agent.Instructions += "\n\n" + skill.Instructions(skills)
//	agent.Tools = append(agent.Tools, skill.New(skills))
//
// To let the agent read a skill's files where they lie outside its workspace, add
// [Skill.Dir] to the Protected paths of its sandbox.
package skill

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/match"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxListing     = 16_000 // bytes of the instructions
	maxDescription = 1024
	maxFiles       = 40 // that are named with a body
)

// A Skill is a directory with a SKILL.md, or a value that a program makes.
type Skill struct {
	Name string
	// Description says when to use it.
	Description string
	Body        string
	// Dir holds the files that Body refers to. It may be empty.
	Dir string
}

// Load reads the skills in and below the directories, but for those whose front matter
// says disable-model-invocation. Of two with one name, the first counts. If some cannot
// be read, it returns the others along with the error.
//
// It follows symbolic links to Markdown files anywhere, so the directories must be ones that you trust.
func Load(dirs ...string) ([]Skill, error) {
	var skills []Skill
	f := frontmatter.Finder{Admit: func(string) error { return nil }}
	for _, dir := range dirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return skills, err
		}
		for _, d := range f.Skills(dir) {
			if !d.Bool("disable-model-invocation", false) && index(skills, d.Name) < 0 {
				skills = append(skills, Skill{d.Name, d.Description(), d.Body, filepath.Dir(d.Path)})
			}
		}
	}
	return skills, errors.Join(f.Problems...)
}

func index(skills []Skill, name string) int {
	return slices.IndexFunc(skills, func(s Skill) bool { return strings.EqualFold(s.Name, name) })
}

// Instructions lists the skills for a system prompt, in at most about 16,000 bytes.
// The more there are, the shorter their descriptions get.
func Instructions(skills []Skill) string {
	if len(skills) == 0 {
		return ""
	}
	size := func(share int) (n int) {
		for _, s := range skills {
			n += len(s.Name) + min(len(s.Description), share) + len("\n- : ")
		}
		return n
	}
	share := maxDescription
	for share > 64 && size(share) > maxListing {
		share -= 32
	}
	var b strings.Builder
	b.WriteString("Skills hold instructions for certain tasks. When one fits the task, load it with the skill tool before you start:")
	for i, s := range skills {
		if b.Len() > maxListing {
			fmt.Fprintf(&b, "\nThere are %d more. Give the tool a keyword as the name to find them.", len(skills)-i)
			break
		}
		fmt.Fprintf(&b, "\n- %s: %s", s.Name, textfile.Clip(strings.Join(strings.Fields(s.Description), " "), share))
	}
	return b.String()
}

type input struct {
	Name string `json:"name"`
}

func (in input) Intent(context.Context) tool.Intent { return tool.Intent{Subject: in.Name} }

// New returns the tool skill, which loads one of these.
func New(skills []Skill) tool.Tool {
	return tool.New("skill", "Load the instructions of one of the listed skills.", func(ctx context.Context, in input) (string, error) {
		i := index(skills, in.Name)
		if i < 0 {
			return "", missing(skills, in.Name)
		}
		s, call := skills[i], tool.CallOf(ctx)
		loaded := fmt.Sprintf("%d %.6x", call.Compactions, sha256.Sum256([]byte(s.Dir+s.Body)))
		if tool.SetNote(ctx, "skill:"+s.Name, loaded) == loaded {
			return "You loaded this skill earlier in the conversation, and it has not changed. Follow those instructions.", nil
		}
		return s.text(call.Hides), nil
	}, tool.ReadOnly)
}

func missing(skills []Skill, name string) error {
	var names, near []string
	for _, s := range skills {
		names = append(names, s.Name)
		if strings.Contains(strings.ToLower(s.Name+" "+s.Description), strings.ToLower(name)) {
			near = append(near, s.Name)
		}
	}
	if near = append(near, match.Closest(name, names, 3)...); len(near) == 0 {
		near = names
	}
	near = slices.Compact(slices.Sorted(slices.Values(near[:min(len(near), 30)])))
	return fmt.Errorf("there is no skill named %q; try one of: %s", name, strings.Join(near, ", "))
}

func (s Skill) text(hides func(string) bool) string {
	if s.Dir == "" {
		return s.Body
	}
	text := strings.ReplaceAll(s.Body, "${CLAUDE_SKILL_DIR}", s.Dir) + "\n\n[The skill's relative paths start at " + s.Dir
	var files []string
	looked := 0
	_ = filepath.WalkDir(s.Dir, func(path string, e fs.DirEntry, err error) error {
		looked++
		switch {
		case len(files) == maxFiles || looked > 10*maxFiles:
			files = append(files, "and perhaps more")
			return fs.SkipAll
		case err != nil || path == s.Dir:
		case e.Name()[0] == '.' || e.Name() == "node_modules" || hides != nil && hides(path):
			if e.IsDir() {
				return fs.SkipDir
			}
		case !e.IsDir() && !strings.EqualFold(e.Name(), "SKILL.md"):
			files = append(files, path[len(filepath.Clean(s.Dir))+1:])
		}
		return err
	})
	if len(files) > 0 {
		text += ", which holds: " + strings.Join(files, ", ")
	}
	return text + "]"
}
