// Package gemini speaks that vendor's wire format.
package gemini

import "github.com/pawl-runtime/pawl/model"

// New is not implemented yet.
func New(model.Config) model.Model { return nil }
