package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/store"
)

// A pass compares each file with how it was agreed and with the index, once.
// It ends in [store.ErrConflict] if another machine replaces the index meanwhile.
type pass struct {
	*Mirror
	pulls     bool
	conflicts []error

	state
	head  head
	index map[string]file
	// sent are the files to be published, and spent the blobs that they replace.
	sent  map[string]file
	spent []string
}

// locked remembers what was agreed even if the pass fails, or a file that it wrote could pass for an edit.
func (p *pass) locked(ctx context.Context) (failure error) {
	unchanged := errors.New("unchanged")
	err := private.Update(p.State, func(old []byte) ([]byte, error) {
		if json.Unmarshal(old, &p.state) != nil || p.Files == nil {
			p.state = state{Files: map[string]file{}}
		}
		if failure = p.compare(ctx); failure == nil && p.pulls {
			p.synced.Store(new(p.head))
		}
		data, err := json.Marshal(p.state)
		if string(data) == string(old) {
			err = unchanged
		}
		return data, err
	})
	if errors.Is(err, unchanged) {
		err = nil
	}
	return cmp.Or(failure, err)
}

func (p *pass) compare(ctx context.Context) (err error) {
	var version int64
	if p.head, version, err = readHead(ctx, p.DB); err != nil {
		return err
	}
	if p.head.Serial <= p.Head.Serial && p.head != p.Head {
		clear(p.Files) // the database is back at a backup, which is no reason to remove what came later
	} else if p.head == p.Head && !p.Behind && !p.isEdited() {
		return nil
	}
	if p.index, err = readIndex(ctx, p.DB, p.head); err != nil {
		return err
	}
	p.Head, p.Behind, p.sent = p.head, true, map[string]file{}
	behind := false
	for _, a := range p.Areas {
		a = a.resolved()
		for _, name := range p.names(a, p.index) {
			settled, err := p.settle(ctx, a, name)
			if behind = behind || !settled; err != nil {
				p.dropSent(ctx)
				return err
			}
		}
	}
	if len(p.sent) > 0 {
		if err := p.commit(ctx, version); err != nil {
			return err
		}
	}
	p.Behind = behind
	return nil
}

// names lists an area's files: those that are here, were agreed, or are in an index.
// Those that it lacks come first, since their removal may make room for the others.
func (p *pass) names(a Area, index map[string]file) []string {
	names := slices.AppendSeq(slices.AppendSeq(a.discover(), maps.Keys(p.Files)), maps.Keys(index))
	names = slices.DeleteFunc(names, func(name string) bool { _, ok := a.pathOf(name); return !ok })
	rank := func(name string) int {
		if index[name].exists() {
			return 1
		}
		return 0
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	return slices.Compact(names)
}

// isEdited reports whether any file is not as it was agreed.
func (p *pass) isEdited() bool {
	for _, a := range p.Areas {
		a = a.resolved()
		for _, name := range p.names(a, nil) {
			path, _ := a.pathOf(name)
			here, _, err := a.read(path, p.Files[name])
			if err != nil || !here.is(p.Files[name]) {
				return true
			}
			p.agree(name, here)
		}
	}
	return false
}

func (p *pass) agree(name string, f file) {
	if f.Blob = ""; f.exists() {
		p.Files[name] = f
	} else {
		delete(p.Files, name)
	}
}

// settle brings one file into agreement. It reports false if the one here stays behind the index. Only the database's failures are errors.
func (p *pass) settle(ctx context.Context, a Area, name string) (bool, error) {
	path, _ := a.pathOf(name)
	agreed, shared := p.Files[name], p.index[name]
	here, _, err := a.read(path, agreed)
	switch {
	case err != nil:
		p.Warn(fmt.Errorf("%s is not shared with the other machines: %w", path, err))
		return false, nil
	case here.is(shared):
		p.agree(name, here)
		return true, nil
	case shared.is(agreed), here.exists() && !shared.exists() && !here.is(agreed): // an edit outlives a removal
		return shared.is(agreed), p.send(ctx, a, name, path)
	}
	backup, conflict := "", here.exists() && !here.is(agreed)
	if !p.pulls {
		if conflict {
			p.conflicts = append(p.conflicts, fmt.Errorf("%s %w, and was not published", path, ErrOvertaken))
		}
		return false, nil
	} else if conflict {
		backup = path + aside + here.Digest[:8]
	}
	data, err := readBlob(ctx, p.DB, p.head, shared.Blob)
	if err != nil {
		return false, err
	}
	if err := a.replace(path, here, shared, data, backup); errors.Is(err, errMoved) {
		return false, store.ErrConflict
	} else if err != nil {
		p.Warn(fmt.Errorf("%s is not the one that the other machines share, and holds here alone: %w", path, err))
		return false, nil
	}
	if p.agree(name, shared); !shared.exists() {
		a.tidy(path)
	} else if conflict {
		p.conflicts = append(p.conflicts, fmt.Errorf("%s %w, which has taken its place; it is kept as %s", path, ErrOvertaken, backup))
		p.Warn(p.conflicts[len(p.conflicts)-1])
	}
	return true, nil
}

// send stores a file's content, or notes its removal, for [pass.commit].
func (p *pass) send(ctx context.Context, a Area, name, path string) error {
	here, data, err := a.read(path, file{})
	if err == nil && len(data) > 0 && a.Sealed {
		err = p.checkKey(p.head)
	}
	if err == nil && here.exists() && a.Check != nil {
		err = a.Check(path)
	}
	if err != nil {
		p.Warn(fmt.Errorf("%s is not shared with the other machines: %w", path, err))
		return nil
	}
	here.Blob, err = writeBlob(ctx, p.DB, data)
	p.sent[name], p.spent = here, append(p.spent, p.index[name].Blob)
	return err
}

func (p *pass) dropSent(ctx context.Context, more ...string) {
	for _, f := range p.sent {
		more = append(more, f.Blob)
	}
	dropBlobs(ctx, p.DB, more)
}

// commit publishes all that was sent at once.
func (p *pass) commit(ctx context.Context, version int64) (err error) {
	for name, f := range p.sent {
		if f.Stamp = ""; f.exists() {
			p.index[name] = f
		} else {
			delete(p.index, name)
		}
	}
	next := head{Serial: p.head.Serial + 1}
	if next.Key, err = p.nextKey(); err != nil {
		return err
	}
	index, _ := json.Marshal(p.index)
	if next.Index, err = writeBlob(ctx, p.DB, index); err != nil {
		return err
	}
	// After any other error the index may count, so its blobs stay.
	if err := writeHead(ctx, p.DB, next, version); errors.Is(err, store.ErrConflict) {
		p.dropSent(ctx, next.Index)
		return err
	} else if err != nil {
		return err
	}
	dropBlobs(ctx, p.DB, append(p.spent, p.head.Index))
	p.head, p.Head = next, next
	for name, f := range p.sent {
		p.agree(name, f)
	}
	return nil
}

// nextKey makes the first key to seal a file the cluster's, until no such file is left.
func (p *pass) nextKey() (string, error) {
	if !slices.ContainsFunc(p.Areas, func(a Area) bool { return a.Sealed }) {
		return p.head.Key, nil // it has no say
	}
	for name, f := range p.index {
		area, _, _ := strings.Cut(name, "/")
		if f.Blob == "" || !slices.ContainsFunc(p.Areas, func(a Area) bool { return a.Sealed && a.Name == area }) {
			continue
		} else if p.head.Key != "" {
			return p.head.Key, nil
		}
		return p.Key()
	}
	return "", nil
}
