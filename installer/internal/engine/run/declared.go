package run

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/engine/plan"
)

// Each request of a run carries, in its context, the rights that its operation declares. The
// end-to-end tests compare the two, which is what keeps the permissions check true.

type declaredKey struct{}

func declare(ctx context.Context, rights []plan.Right) context.Context {
	return context.WithValue(ctx, declaredKey{}, rights)
}

// declareAlso adds the rights of a decision that was made anew.
func declareAlso(ctx context.Context, rights []plan.Right) context.Context {
	declared, _ := Declared(ctx)
	return declare(ctx, slices.Concat(declared, rights))
}

// declareFor declares the rights of one of the plan's operations, for work that a failure takes out of its turn.
func (r *run) declareFor(ctx context.Context, action plan.Action) context.Context {
	for _, op := range r.plan.Operations() {
		if op.Action == action {
			return declare(ctx, op.Rights)
		}
	}
	return declare(ctx, nil)
}

// Declared is the rights of the operation that sends a request. applying is false for a request that is not part of a run's walk.
func Declared(ctx context.Context) (rights []plan.Right, applying bool) {
	rights, applying = ctx.Value(declaredKey{}).([]plan.Right)
	return rights, applying
}
