package kube

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/davit/davit/installer/internal/model/object"
)

// Warning is one that the server has sent with an answer.
type Warning struct {
	// Object is zero if the request named none.
	Object object.ID
	Text   string
}

func (w Warning) String() string {
	if w.Object == (object.ID{}) {
		return w.Text
	}
	return w.Object.String() + ": " + w.Text
}

// Warnings gathers the warnings of some requests.
type Warnings struct {
	// private ones are not passed on to the client's listener.
	private bool

	mu   sync.Mutex
	seen map[Warning]bool
}

type warningsKey struct{}

// Noting gathers the warnings of the requests that are sent with the new context.
func Noting(ctx context.Context) (context.Context, *Warnings) {
	w := &Warnings{seen: map[Warning]bool{}}
	return context.WithValue(ctx, warningsKey{}, w), w
}

// Probing is Noting for requests about objects that are not the operator's, whose warnings no one else is to hear.
func Probing(ctx context.Context) (context.Context, *Warnings) {
	ctx, w := Noting(ctx)
	w.private = true
	return ctx, w
}

type namespaceKey struct{}

// Regarding is for dry runs in a stand-in namespace: their warnings name the object in its own.
func Regarding(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, namespaceKey{}, namespace)
}

// All lists the warnings so far, by object.
func (w *Warnings) All() []Warning {
	w.mu.Lock()
	defer w.mu.Unlock()
	var all []Warning
	for warning := range w.seen {
		all = append(all, warning)
	}
	slices.SortFunc(all, func(a, b Warning) int { return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Text, b.Text)) })
	return all
}

func (w *Warnings) add(warning Warning) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[warning] = true
}

func (c *Client) noteWarnings(ctx context.Context, about object.ID, resp *http.Response) {
	headers, _ := utilnet.ParseWarningHeaders(resp.Header["Warning"])
	if namespace, standsIn := ctx.Value(namespaceKey{}).(string); standsIn {
		about.Namespace = namespace
	}
	for _, header := range headers {
		warning := Warning{Object: about, Text: header.Text}
		if noted, _ := ctx.Value(warningsKey{}).(*Warnings); noted != nil {
			if noted.add(warning); noted.private {
				continue
			}
		}
		if _, seen := c.warned.LoadOrStore(warning.Text, true); !seen {
			c.warn(warning.String())
		}
	}
}
