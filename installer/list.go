package installer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Summary describes an installation by its record.
type Summary struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Application is the name of the bundle that it is made from.
	Application string `json:"application"`
	// Installed is the version of the last completed revision. It is "" if there is none, or if that was an uninstall.
	Installed string   `json:"installed"`
	Latest    Revision `json:"latest"`
	// Problem says why the record cannot be read. All but the names is then empty.
	Problem string `json:"problem,omitempty"`
}

// List finds the installations of any application in a namespace, or in all for "". It leaves out those that were handed to Helm.
func List(ctx context.Context, config *rest.Config, namespace string) ([]Summary, error) {
	client, err := kube.New(config, func(string) {})
	if err != nil {
		return nil, err
	}
	found, err := record.NewStore(client, record.Installation{}).Others(ctx, namespace)
	if err != nil {
		return nil, fmt.Errorf("listing the records: %w", err)
	}
	all := make([]Summary, len(found))
	_ = parallel.Each(len(found), kube.InFlight, func(i int) error {
		all[i] = summaryOf(ctx, record.NewStore(client, found[i]))
		return nil
	})
	all = slices.DeleteFunc(all, func(s Summary) bool { return s.Name == "" })
	slices.SortFunc(all, func(a, b Summary) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return all, context.Cause(ctx)
}

// summaryOf is zero for a record that is no installation's own.
func summaryOf(ctx context.Context, store *record.Store) Summary {
	s := Summary{Name: store.Name, Namespace: store.Namespace}
	h, err := store.Heads(ctx)
	if err != nil {
		s.Problem = err.Error()
		return s
	}
	latest := h.Latest()
	if latest == nil || latest.Ejected || latest.Scope == record.ClusterScope {
		return Summary{}
	}
	s.Application, s.Latest = cmp.Or(latest.Bundle, store.Name), describeRevision(latest)
	s.Installed = h.InstalledVersion()
	return s
}

// FromRecord is a bundle with no versions, which stands for whatever application is installed under a name. An Installation of it
// does all that goes by the record: Status, History, the edits, Report, and plans for a rollback, an uninstall and an ejection.
func FromRecord(name, namespace string) *Bundle { return &Bundle{bundle.Absent(name, namespace)} }
