package openai

import "github.com/pawl-runtime/pawl/model"

// Responses is not implemented yet.
func Responses(model.Config) model.Model { return nil }
