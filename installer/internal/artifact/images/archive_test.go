package images

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
)

// FuzzArchive holds that a hostile archive gives an error or a plan to push, and nothing worse.
func FuzzArchive(f *testing.F) {
	seed, err := os.ReadFile("../../../e2e/testdata/images-1.tar")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		archive, err := Open("a", io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		if err != nil {
			return
		}
		shipments, _ := archive.prepare(archive.Refs(), "mirror.example.com", Access{})
		for _, s := range shipments {
			if s.Target.Host != "mirror.example.com" || s.manifests[len(s.manifests)-1].descriptor().Digest != s.root.Digest {
				t.Errorf("would push %v with another digest, or elsewhere", s.Target)
			}
		}
	})
}

type refuseAll struct{}

var errSent = errors.New("sent")

func (refuseAll) RoundTrip(*http.Request) (*http.Response, error) { return nil, errSent }

func TestPlainHTTPNeedsLeaveBeyondLoopback(t *testing.T) {
	for _, c := range []struct {
		url       string
		plainHTTP bool
		want      error
	}{{"http://10.0.0.1:5000", false, errPlainHTTP}, {"http://10.0.0.1:5000", true, errSent}, {"http://127.0.0.1:5000", false, errSent}, {"https://example.com", false, errSent}} {
		if _, err := (guard{refuseAll{}, c.plainHTTP}).RoundTrip(httptest.NewRequest(http.MethodGet, c.url, nil)); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
