package op

import (
	"context"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
)

// EraseRecord ends a purge.
type EraseRecord struct {
	aside
	History *record.History
	// Partner is the record of the cluster half, if that goes too.
	Partner *snapshot.Partner
	// Values is how many generated values go with it.
	Values int
	// Retired are the Helm releases that a take-over may have left records of, which go too.
	Retired []adopt.Release
	// GoesWithNamespace is set if the run deletes the namespace that holds the record.
	GoesWithNamespace bool
}

func (EraseRecord) String() string { return "erase-record" }

// Rights implements Operation.
func (o EraseRecord) Rights(own record.Installation) []Right {
	var r rights
	r.onRecord(own, "delete", "list")
	for _, release := range o.Retired {
		r.mayUse(kube.Secrets.In(release.Namespace), "list", "delete")
	}
	if o.Partner != nil {
		r.need(kube.Secrets.In(o.Partner.Installation.Namespace), "delete", "list", "get")
	}
	return r
}

// Losses implements Operation.
func (o EraseRecord) Losses() []finding.Loss {
	if o.Values == 0 {
		return nil
	}
	return []finding.Loss{{Kind: finding.LostGeneratedValues, Asked: true, Count: o.Values}}
}

// Run implements Operation.
func (o EraseRecord) Run(ctx context.Context, env *Env) error {
	if o.Partner != nil {
		if err := record.NewStore(env.Client, o.Partner.Installation).Erase(ctx, o.Partner.History, nil); err != nil {
			return ofRecord(err)
		}
	}
	for _, release := range o.Retired {
		if err := (adopt.Storage{Release: release.Name, Namespace: release.Namespace}).DeleteRetired(ctx, env.Client); err != nil && !kube.DeniedByRBAC(err) {
			return ofRecord(err)
		}
	}
	var own *record.Revision
	if env.Revision.stored.Number != 0 {
		own, env.Revision.isOpen = &env.Revision.stored, false
	}
	err := env.Store.Erase(ctx, o.History, own)
	// The role that let us see the record may have gone with its namespace.
	if o.GoesWithNamespace && kube.DeniedByRBAC(err) {
		return nil
	}
	return ofRecord(err)
}
