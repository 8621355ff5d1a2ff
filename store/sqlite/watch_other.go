//go:build !linux

package sqlite

import (
	"errors"
	"os"
)

// alarmOn fails, so polling goes on.
func alarmOn(string) (*os.File, error) { return nil, errors.ErrUnsupported }
