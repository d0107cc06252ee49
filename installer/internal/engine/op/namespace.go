package op

import (
	"context"
	"fmt"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
)

// CreateNamespace creates the target namespace, which the Lease and the record live in.
type CreateNamespace struct {
	harmless
	Step *decide.Step
}

func (o CreateNamespace) String() string { return describe("create-home", o.Step) }

// Changes implements Operation.
func (o CreateNamespace) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Rights implements Operation.
func (o CreateNamespace) Rights(record.Installation) []Right {
	r := rightsOn(o.Step)
	r.need(o.Step.Ref(), "create")
	return r
}

// Run implements Operation. If another run has just created the namespace, that serves as well.
func (o CreateNamespace) Run(ctx context.Context, env *Env) error {
	if err := create(ctx, env, o.Step); err != nil && !kube.IsConflict(err) {
		return fmt.Errorf("creating %s: %w", o.Step.ID, err)
	}
	if o.Step.IsImplicit() {
		env.Report(Event{Code: code.NamespaceCreated, Object: o.Step.ID})
	}
	return nil
}

// AwaitNamespace watches a purged namespace go, which only the cluster can finish.
type AwaitNamespace struct {
	aside
	Step *decide.Step
}

// namespaceWait bounds that courtesy.
const namespaceWait = 30 * time.Second

func (o AwaitNamespace) String() string { return describe("await-namespace", o.Step) }

// Rights implements Operation.
func (o AwaitNamespace) Rights(record.Installation) []Right { return rightsOn(o.Step) }

// Run implements Operation.
func (o AwaitNamespace) Run(ctx context.Context, env *Env) error {
	s := &env.task(o.Step).step
	if s.Writes() && awaitGone(ctx, env, s, min(env.Timeout, namespaceWait)) != nil {
		env.Report(Event{Code: code.NamespaceTerminating, Object: s.ID})
	}
	return nil
}
