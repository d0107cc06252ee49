package values

import (
	"cmp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// ReadAsHelm reads a file of values as Helm does: it may have several documents, and of two equal keys the later one wins.
func ReadAsHelm(file string, data []byte) (object.Object, error) {
	text, err := document.Text(file, data)
	if err != nil {
		return nil, err
	}
	if len(text) > document.MaxBytes {
		return nil, document.Position{File: file}.Errorf("the file exceeds the limit of %d MiB", document.MaxBytes>>20)
	}
	read, err := loader.LoadValues(strings.NewReader(text))
	if err != nil {
		// Our own reader gives the line, and quotes no value.
		_, located := document.Mapping(file, data)
		return nil, cmp.Or(located, document.Position{File: file}.Errorf("%s", document.WithoutAlias(err.Error())))
	}
	stored, err := Stored(read)
	return object.AsMap(stored), err
}
