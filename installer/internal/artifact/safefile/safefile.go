// Package safefile writes files that are either whole or absent.
package safefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Write fills a temporary file beside name, and gives it that name only if fill succeeds.
func Write(name string, mode fs.FileMode, fill func(*os.File) error) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it exists and is not a file", name)
	}
	if name == "-" {
		return errors.New("cannot write to standard output; name a file")
	}
	// In plain sight, since a killed process leaves it behind.
	file, err := os.OpenFile(fmt.Sprintf("%s.%.8s.partial", name, rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
