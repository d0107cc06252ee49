package kube

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

const (
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	defaultPageSize    = 500
)

// ListOptions narrow a list.
type ListOptions struct {
	Labels, Fields string
	MetadataOnly   bool
	PageSize       int
}

// ErrStop, returned by a page's reader, ends the listing early without an error.
var ErrStop = errors.New("stop listing")

// Pages reads a collection, holding one page in memory at a time.
func (c *Client) Pages(ctx context.Context, ref Ref, opts ListOptions, read func(items []object.Object, more bool) error) error {
	r := request{method: http.MethodGet, path: ref.path(), query: url.Values{"limit": {strconv.Itoa(cmp.Or(opts.PageSize, defaultPageSize))}}}
	for name, selector := range map[string]string{"labelSelector": opts.Labels, "fieldSelector": opts.Fields} {
		if selector != "" {
			r.query.Set(name, selector)
		}
	}
	if opts.MetadataOnly {
		r.accept = acceptMetadataList
	}
	for {
		page, err := c.decode(ctx, r)
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && Code(err) == http.StatusGone && status.ErrStatus.Continue != "" {
			r.query.Set("continue", status.ErrStatus.Continue) // the snapshot has expired; go on from the same key
			continue
		} else if err != nil {
			return err
		}
		items, next := page.Maps("items"), page.Str("metadata", "continue")
		for _, item := range items {
			item["apiVersion"], item["kind"] = ref.GVK.ToAPIVersionAndKind()
		}
		if err := read(items, next != ""); errors.Is(err, ErrStop) {
			return nil
		} else if err != nil || next == "" {
			return err
		}
		r.query.Set("continue", next)
	}
}

// List reads a whole collection.
func (c *Client) List(ctx context.Context, ref Ref, opts ListOptions) ([]object.Object, error) {
	var all []object.Object
	err := c.Pages(ctx, ref, opts, func(items []object.Object, _ bool) error {
		all = append(all, items...)
		return nil
	})
	return all, err
}

// Read is the outcome of reading one object. Both fields are nil if it does not exist.
type Read struct {
	Object object.Object
	Err    error
}

// listAbove is how many objects of one collection make a list cheaper than a request each.
const listAbove = 32

// GetAll reads many objects with as few requests as is polite. An object may be asked for twice.
func (c *Client) GetAll(ctx context.Context, refs []Ref) []Read {
	wanted := map[Ref]map[string]int{}
	readAt := make(map[Ref]int, len(refs))
	for i, ref := range refs {
		readAt[ref] = i
		collection := ref.In(ref.Namespace)
		if wanted[collection] == nil {
			wanted[collection] = map[string]int{}
		}
		wanted[collection][ref.Name] = i
	}
	reads := make([]Read, len(refs))
	collections := slices.Collect(maps.Keys(wanted))
	_ = parallel.Each(len(collections), InFlight, func(n int) error {
		names := wanted[collections[n]]
		// Other people's CRDs are too large to be read in passing.
		if len(names) > listAbove && collections[n].Resource != CRDs {
			c.listInto(ctx, collections[n], names, reads)
		}
		rest := slices.Collect(maps.Values(names))
		return parallel.Each(len(rest), InFlight, func(k int) error {
			reads[rest[k]].Object, reads[rest[k]].Err = c.Get(ctx, refs[rest[k]])
			return nil
		})
	})
	for i, ref := range refs {
		reads[i] = reads[readAt[ref]]
	}
	return reads
}

// listInto takes what it settles out of names. It gives up on a collection that is mostly
// other people's, or that it may not list.
func (c *Client) listInto(ctx context.Context, collection Ref, names map[string]int, reads []Read) {
	budget := 2 * len(names)
	_ = c.Pages(ctx, collection, ListOptions{PageSize: min(budget, 1000)}, func(items []object.Object, more bool) error {
		for _, item := range items {
			if i, ok := names[item.Name()]; ok {
				reads[i].Object = item
				delete(names, item.Name())
			}
		}
		if !more {
			clear(names)
		}
		if budget -= len(items); budget <= 0 || len(names) == 0 {
			return ErrStop
		}
		return nil
	})
}
