package pack

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// TestEveryExecutableFormat packs onto a small program built for each system.
func TestEveryExecutableFormat(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"go.mod": {Data: []byte("module example.com/cmd/davit")}, "main.go": {Data: []byte("package main; func main() {}")}}); err != nil {
		t.Fatal(err)
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		t.Run(system, func(t *testing.T) {
			build := exec.Command("go", "build", "-trimpath", "-o", system)
			build.Dir, build.Env = dir, append(os.Environ(), "GOOS="+system, "GOARCH=arm64", "CGO_ENABLED=0")
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			program, _ := os.Open(filepath.Join(dir, system))
			defer program.Close()
			base, err := Base(program)
			if info, _ := program.Stat(); err != nil || base.Size() != info.Size() {
				t.Fatalf("the base is %v, %v; the file has %d bytes", base, err, info.Size())
			}
			if payload, err := Read(program); payload != nil || err != nil {
				t.Fatalf("a plain program gives %v, %v", payload, err)
			}
			packAndRead(t, base)
		})
	}
}

func packAndRead(t *testing.T, base *io.SectionReader) {
	out, _ := os.Create(filepath.Join(t.TempDir(), "packed"))
	defer out.Close()
	images := func(w io.WriterAt) error { _, err := w.WriteAt([]byte("images"), 0); return err }
	if err := Write(out, base, fstest.MapFS{"a/b": {Data: []byte("text")}}, []string{"a/b"}, images); err != nil {
		t.Fatal(err)
	}
	payload, err := Read(out)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := fs.ReadFile(payload.Bundle, "a/b")
	if held, _ := io.ReadAll(payload.Images); string(text) != "text" || string(held) != "images" {
		t.Errorf("read %q and %q", text, held)
	}
	end, _ := out.Seek(0, io.SeekEnd)
	for size := end - 1; size > base.Size(); size-- {
		_ = out.Truncate(size)
		if _, err := Read(out); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Fatalf("cut to %d of %d bytes: %v", size, end, err)
		}
	}
}
