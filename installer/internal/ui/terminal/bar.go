package terminal

import (
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// Bar shows how many bytes of a transfer are done. Without a terminal it shows nothing.
type Bar struct {
	progress    *mpb.Progress
	bar         *mpb.Bar
	done, total atomic.Int64
}

// Bar starts a bar, which must be closed before anything else is printed.
func (t *Terminal) Bar(title string) *Bar {
	b := &Bar{}
	if t.live {
		b.progress = mpb.New(mpb.WithOutput(t.errOut), mpb.WithWidth(40), mpb.WithAutoRefresh())
		b.bar = b.progress.AddBar(0, mpb.PrependDecorators(decor.Name(title)), mpb.AppendDecorators(decor.CountersKibiByte("% .1f / % .1f")))
	}
	return b
}

// Expect adds to the bytes that there are to transfer.
func (b *Bar) Expect(bytes int64) {
	if b.bar != nil {
		b.bar.SetTotal(b.total.Add(bytes), false)
	}
}

// Advance adds to the bytes that are done. A retry takes its own back with a negative number.
func (b *Bar) Advance(bytes int64) {
	if b.bar != nil {
		b.bar.SetCurrent(b.done.Add(bytes))
	}
}

// Close leaves the bar as it stands.
func (b *Bar) Close() {
	if b.bar != nil {
		b.bar.Abort(b.total.Load() == 0)
		b.progress.Wait()
	}
}
