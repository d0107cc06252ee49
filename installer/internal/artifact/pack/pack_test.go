package pack

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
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

// The fixtures are what released versions have packed, on a stub of an executable. Change none.
func TestEveryFormatOpensAndShowsAChangedByte(t *testing.T) {
	for format := 1; format <= 2; format++ {
		whole, err := os.ReadFile(fmt.Sprintf("../../../e2e/testdata/packed-%d.bin", format))
		if err != nil {
			t.Fatal(err)
		}
		file, _ := os.Create(filepath.Join(t.TempDir(), "packed"))
		defer file.Close()
		read := func(data []byte) (*Payload, error) {
			_, _ = file.WriteAt(data, 0)
			payload, err := Read(file)
			if payload == nil {
				return nil, cmp.Or(err, errors.New("no payload"))
			}
			return payload, payload.Verify()
		}
		payload, err := read(whole)
		if err != nil || payload.Format != format || payload.Images == nil {
			t.Fatalf("format %d: %+v, %v", format, payload, err)
		}
		if text, err := fs.ReadFile(payload.Bundle, "manifests/bundle.yaml"); !strings.Contains(string(text), "fixture") {
			t.Errorf("format %d: read %q, %v", format, text, err)
		}
		for i := 0; i < len(whole) && format > 1; i++ {
			altered := bytes.Clone(whole)
			altered[i] ^= 1
			if _, err := read(altered); err == nil {
				t.Fatalf("a change of byte %d goes unnoticed", i)
			}
		}
	}
}

func TestWindowsStartsNothingOf4GiB(t *testing.T) {
	for magic, isRefused := range map[string]bool{"MZ..": true, elf.ELFMAG: false} {
		if err := CheckSize(io.NewSectionReader(strings.NewReader(magic), 0, 4), 4<<30); (err != nil) != isRefused {
			t.Errorf("%q: %v", magic, err)
		}
	}
}
