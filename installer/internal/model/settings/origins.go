package settings

import (
	"bytes"
	"path/filepath"

	"github.com/davit/davit/installer/internal/model/object"
)

// Origins says where the values and patches came from, so that a file which is given again can replace what it gave before.
type Origins struct {
	// ValueFiles are laid over each other in order, and Set goes over them all.
	ValueFiles []ValueFile   `json:"valueFiles,omitempty"`
	Set        object.Object `json:"set,omitempty"`
	// PatchFiles apply in order, and then Patches, which came in no file.
	PatchFiles []PatchFile     `json:"patchFiles,omitempty"`
	Patches    []object.Object `json:"patches,omitempty"`
}

// FileName is the base name of a file.
type FileName string

const (
	// Pipe is the name that all pipes share.
	Pipe FileName = "-"
	// Unknown is the name of what Helm, or a record before format 3, has stored.
	Unknown FileName = ""
)

// NameOf is the name by which the file at a path is remembered.
func NameOf(file string) FileName {
	if file == "" {
		return Pipe
	}
	return FileName(filepath.Base(file))
}

func (n FileName) String() string {
	switch n {
	case Pipe:
		return "a pipe"
	case Unknown:
		return "an earlier run"
	}
	return string(n)
}

// ValueFile is what one file of values has given.
type ValueFile struct {
	Name   FileName      `json:"name"`
	Values object.Object `json:"values,omitempty"`
}

// PatchFile is what one file of patches has given.
type PatchFile struct {
	Name    FileName        `json:"name"`
	Patches []object.Object `json:"patches,omitempty"`
}

// IsZero reports whether nothing was given.
func (o Origins) IsZero() bool {
	return len(o.ValueFiles)+len(o.Set)+len(o.PatchFiles)+len(o.Patches) == 0
}

// Equal reports whether two Origins would be written alike.
func (o Origins) Equal(other Origins) bool { return bytes.Equal(object.JSON(o), object.JSON(other)) }

// OfUnknownOrigin is the settings as if one file without a name had given all their values, and another all their patches.
func (s Settings) OfUnknownOrigin() Settings {
	s.Origins = Origins{}
	if len(s.Values) > 0 {
		s.Origins.ValueFiles = []ValueFile{{Unknown, s.Values}}
	}
	if len(s.Patches) > 0 {
		s.Origins.PatchFiles = []PatchFile{{Unknown, s.Patches}}
	}
	return s
}
