package images

import "sync/atomic"

// Progress is told of bytes to be transferred, and of those that have been.
type Progress interface {
	Expect(bytes int64)
	Advance(bytes int64)
}

// meter reports the bytes written to it, and can take them back.
type meter struct {
	progress Progress
	count    atomic.Int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.count.Add(int64(len(p)))
	m.progress.Advance(int64(len(p)))
	return len(p), nil
}

func (m *meter) resetTo(count int64) { m.progress.Advance(count - m.count.Swap(count)) }
func (m *meter) undo()               { m.resetTo(0) }

// NoProgress is for a caller that shows none.
type NoProgress struct{}

// Expect does nothing.
func (NoProgress) Expect(int64) {}

// Advance does nothing.
func (NoProgress) Advance(int64) {}
