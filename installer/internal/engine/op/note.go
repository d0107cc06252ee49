package op

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/settings"
)

// WriteNote tells the namespace half that the cluster half is done.
type WriteNote struct {
	aside
	// For is the installation as the operator names it.
	For      record.Installation
	Metadata settings.Metadata
	// Note is nil if the note is deleted.
	Note *record.Note
}

func (o WriteNote) String() string {
	if o.Note == nil {
		return "delete-note"
	}
	return "write-note"
}

// Rights implements Operation.
func (o WriteNote) Rights(record.Installation) []Right {
	var r rights
	ref := kube.Secrets.At(o.For.Namespace, o.For.NoteID().Name)
	r.needIf(o.Note != nil, ref, "get", "create", "patch")
	r.needIf(o.Note == nil, ref, "delete")
	return r
}

// Run implements Operation.
func (o WriteNote) Run(ctx context.Context, env *Env) (err error) {
	store := record.NewStore(env.Client, o.For).Labelled(o.Metadata)
	if o.Note == nil {
		err = store.DeleteNote(ctx)
	} else {
		err = store.SaveNote(ctx, *o.Note)
	}
	if err != nil {
		return ofRecord(fmt.Errorf("the note for the namespace half, %s: %w", o.For.NoteID(), err))
	}
	return nil
}
