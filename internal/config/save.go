package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// ErrValue marks a change that would make the settings wrong, where an [*Error] says that the file is at fault.
var ErrValue = errors.New("wrong value")

// SaveModel makes a model the default in a config.toml. The address there
// belongs to the model before, so an empty baseURL removes it.
func SaveModel(path, model, baseURL string) error {
	return Edit(path, func(c *Config) error {
		c.Model, c.BaseURL = model, baseURL
		return nil
	})
}

// Edit lets change alter the settings of a config.toml, and rewrites the values that then differ.
// Comments and all other text stay. It holds a lock against other processes from reading to writing.
// The tables of providers, servers and plugins are never nil.
func Edit(path string, change func(*Config) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if _, err := Load(path); err != nil { // before Update reads what may be no ordinary file
		return err
	}
	unchanged := errors.New("unchanged")
	err := private.Update(path, func(old []byte) ([]byte, error) {
		c, err := Load(path)
		if err != nil {
			return nil, err
		}
		text, err := c.edited(change)
		if err != nil || text == c.text {
			return nil, cmp.Or(err, unchanged)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
			return nil, &Error{File: path, Problem: "it is read-only"}
		}
		file, err := textfile.Decode(bytes.Clone(old))
		if err != nil {
			return nil, err
		}
		return file.Rewrite(text)
	})
	if errors.Is(err, unchanged) {
		return nil
	}
	return err
}

// edited returns the text after a change, and only if it means just the changed settings.
func (c *Config) edited(change func(*Config) error) (string, error) {
	before := treeOf(reflect.ValueOf(c))
	c.Providers, c.MCP, c.Plugins = orEmpty(c.Providers), orEmpty(c.MCP), orEmpty(c.Plugins)
	if err := change(c); err != nil {
		return "", err
	}
	if key, err := c.validate(); err != nil {
		return "", fmt.Errorf("%w for %s: %w", ErrValue, strings.Join(key, "."), err)
	}
	after := treeOf(reflect.ValueOf(c))
	if _, err := parse(c.path, after.lines()); err != nil {
		return "", fmt.Errorf("%w: TOML cannot hold it, as it cannot a null", ErrValue)
	}
	text := c.text
	for _, key := range differences(before, after, nil) {
		text = withKey(text, key, after)
	}
	if len(text) > maxSize {
		return "", fmt.Errorf("%w: the settings would be over 1 MiB", ErrValue)
	}
	if got, err := parse(c.path, text); err != nil || treeOf(reflect.ValueOf(got)).String() != after.String() {
		return "", &Error{File: c.path, Problem: "it is written in a way that cannot be changed safely, so edit it by hand"}
	}
	return text, nil
}

func orEmpty[M ~map[string]V, V any](m M) M {
	if m == nil {
		return M{}
	}
	return m
}
