package document

import "sync/atomic"

// maxValues bounds the values of a version, which cost up to 200 bytes each however short their text.
const maxValues = 4_000_000

// valueCost is what an alias pays for each value that it copies, beside the value's text.
const valueCost = 32

// Budget holds the files of one version to the limits together, while they are being read.
// The zero value is ready, and serves several goroutines at once.
type Budget struct{ documents, values, aliased atomic.Int64 }

// spend counts a document that has been read.
func (b *Budget) spend(file string, values int64) error {
	switch at := (Position{File: file}); {
	case b.documents.Add(1) > MaxObjects:
		return tooManyObjects(file)
	case b.values.Add(values) > maxValues:
		return at.Errorf("the version exceeds the limit of %d values", maxValues)
	}
	return nil
}

func tooManyObjects(file string) error {
	return Position{File: file}.Errorf("the version exceeds the limit of %d objects", MaxObjects)
}

// fileBudget is one file's part of a Budget.
type fileBudget struct {
	*Budget
	growth atomic.Int64
}

func (b *Budget) forText(text string) *fileBudget {
	f := &fileBudget{Budget: b}
	f.growth.Store(1<<20 + 200*int64(len(text)))
	return f
}

// copyValue counts a value that an alias copies, and reports whether that is within the limits.
func (f *fileBudget) copyValue(text string) bool {
	cost := int64(valueCost + len(text))
	return f.growth.Add(-cost) >= 0 && f.aliased.Add(cost) <= MaxBytes
}
