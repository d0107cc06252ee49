package images

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/davit/davit/installer/internal/model/imageref"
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
		p, err := archive.prepare(archive.Refs(), PushOptions{Mirror: imageref.Mirror{Registry: "mirror.example.com"}})
		if err != nil {
			return
		}
		for _, s := range p.shipments {
			if s.Target.Host != "mirror.example.com" {
				t.Errorf("would push %v elsewhere", s.Target)
			}
		}
	})
}

type refuseAll struct{}

var errSent = errors.New("sent")

func (refuseAll) RoundTrip(*http.Request) (*http.Response, error) { return nil, errSent }

// No request leaves this test: the guard stands before a transport that sends none.
func TestTheGuard(t *testing.T) {
	for _, c := range []struct {
		url    string
		access Access
		want   error
	}{
		{"http://10.0.0.1:5000", Access{}, errPlainHTTP},
		{"http://10.0.0.1:5000", Access{PlainHTTP: true}, errSent},
		{"https://example.com", Access{}, errSent},
		{"https://10.0.0.1:5001", Access{}, errSent},
		{"https://10.0.0.2", Access{}, privateHostError("10.0.0.2")},
		{"https://[::ffff:10.0.0.2]", Access{}, privateHostError("::ffff:10.0.0.2")},
		{"http://127.0.0.1:5000", Access{}, privateHostError("127.0.0.1")},
		{"http://127.0.0.1:5000", Access{AllowedHosts: []string{"127.0.0.1"}}, errSent},
	} {
		g := guard{Access: c.access, next: refuseAll{}, registry: "10.0.0.1"}
		if _, err := g.RoundTrip(httptest.NewRequest(http.MethodGet, c.url, nil)); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
