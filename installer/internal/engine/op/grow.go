package op

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// GrowClaim asks for more storage for a claim that a StatefulSet has made.
type GrowClaim struct {
	harmless
	// Step is the StatefulSet's.
	Step  *decide.Step
	Claim object.Object
	Size  string
}

func (o GrowClaim) String() string { return fmt.Sprintf("grow-claim %s to %s", o.Claim.Name(), o.Size) }

// Changes implements Operation.
func (o GrowClaim) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Rights implements Operation.
func (o GrowClaim) Rights(record.Installation) []Right {
	var r rights
	r.need(kube.Claims.Of(o.Claim), "get", "patch")
	return r
}

// Run implements Operation. A claim that is gone, or large enough by now, is left alone.
func (o GrowClaim) Run(ctx context.Context, env *Env) error {
	err := kube.RetryOnConflict(ctx, env.Timeout, func(bool) error {
		live, err := env.Client.Get(ctx, kube.Claims.Of(o.Claim))
		if err != nil || live == nil || live.ClaimBytes() >= live.With(o.Size, object.ClaimSizePath...).ClaimBytes() {
			return err
		}
		_, err = env.Client.SetIfUnchanged(ctx, kube.Claims, live, o.Size, object.ClaimSizePath...)
		return err
	})
	if err != nil {
		return fmt.Errorf("growing %s: %w", o.Claim.ID(), err)
	}
	return nil
}
