package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Component says which one files are added to, in place of the version itself.
type Component struct {
	Name, Namespace      string
	Needs, UnlessPresent []string
	// IsOptional leaves it off until someone switches it on.
	IsOptional bool
}

// fields are what bundle.yaml is to say of it.
func (c Component) fields() (object.Object, error) {
	fields := object.Object{}
	if err := bundle.CheckComponentName(c.Name); err != nil {
		return nil, err
	}
	if c.Namespace != "" {
		if err := bundle.CheckNamespace(c.Namespace); err != nil {
			return nil, err
		}
		fields["namespace"] = c.Namespace
	}
	for _, kind := range c.UnlessPresent {
		if _, err := bundle.ParseKind(kind); err != nil {
			return nil, err
		}
		fields["unlessPresent"] = append(fields.List("unlessPresent"), kind)
	}
	for _, need := range c.Needs {
		fields["needs"] = append(fields.List("needs"), need)
	}
	if c.IsOptional {
		fields["enabled"] = false
	}
	return fields, nil
}

// newComponentAddition begins a component that a version does not have yet. The version itself may be new too.
func newComponentAddition(dir, version string, c Component) (*addition, error) {
	fields, err := c.fields()
	if err != nil {
		return nil, err
	}
	existing, err := versionsIn(dir)
	if err != nil {
		return nil, err
	}
	folder := slices.IndexFunc(existing, func(name string) bool { return isSameVersion(name, version) })
	a := &addition{files: map[string]string{}}
	if folder < 0 || holdsOnlyStarter(dir, existing) {
		if a, err = newAddition(dir, version); err != nil {
			return nil, err
		}
	} else {
		a.Dir = filepath.Join(dir, bundle.ManifestsDir, existing[folder])
	}
	a.version, a.component, a.fields = filepath.Base(a.Dir), c.Name, fields
	a.Dir = filepath.Join(a.Dir, bundle.ComponentsDir, c.Name)
	if isFolder(a.Dir) {
		return nil, fmt.Errorf("version %s has a component %s; delete %s first to add it again", version, c.Name, a.Dir)
	}
	declared := declaredFor(dir, version).Map("components")
	for _, need := range c.Needs {
		if _, exists := declared[need]; !exists && need != product.Main || need == c.Name {
			return nil, fmt.Errorf("version %s has no other component %q; add that one first", version, need)
		}
	}
	return a, nil
}

func isSameVersion(folder, version string) bool {
	number, err := semver.NewVersion(version)
	return err == nil && semver.MustParse(folder).String() == number.String()
}

// holdsOnlyComponents reports whether a version's folder has yet to get its main part.
func holdsOnlyComponents(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && len(entries) == 1 && entries[0].Name() == bundle.ComponentsDir
}

// keysOf is where one of the addition's fields stands in bundle.yaml, below its version.
func (a *addition) keysOf(field string) []string {
	if a.component == "" {
		return []string{field}
	}
	return []string{"components", a.component, field}
}

// withFields returns the bytes of a bundle.yaml that declares the addition.
func (a *addition) withFields(file string, metadata []byte) (_ []byte, err error) {
	if a.component != "" && len(a.fields)+len(a.Images) == 0 {
		a.fields["enabled"] = true
	}
	for _, field := range object.Keys(a.fields) {
		keys := a.keysOf(field)
		metadata, err = withField(file, metadata, a.version, keys, a.fields[field])
		if errors.Is(err, errNotEditable) {
			return nil, fmt.Errorf("%s is %w; put '%s: %v' under version %s in it, and run this again", file, err, strings.Join(keys, "."), a.fields[field], a.version)
		} else if err != nil {
			return nil, err
		}
	}
	return a.withImages(file, metadata)
}
