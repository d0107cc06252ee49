package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// probe is an operation that notes its turns, and ends as it is told.
type probe struct {
	name string
	step *decide.Step
	// outcomes are those of its tries, of which the last is repeated.
	outcomes []error
	log      *journal
}

type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(line string) (earlier int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	earlier = len(slices.DeleteFunc(slices.Clone(j.lines), func(other string) bool { return other != line }))
	j.lines = append(j.lines, line)
	return earlier
}

func (p probe) String() string                        { return p.name }
func (p probe) Rights(record.Installation) []op.Right { return nil }
func (p probe) Losses() []finding.Loss                { return nil }

func (p probe) Changes() []*decide.Step {
	if p.step == nil {
		return nil
	}
	return []*decide.Step{p.step}
}

func (p probe) Run(context.Context, *op.Env) error {
	try := p.log.add(p.name)
	if len(p.outcomes) == 0 {
		return nil
	}
	return p.outcomes[min(try, len(p.outcomes)-1)]
}

// writing is a plan that writes one object for each list of outcomes, all in one wave, and then closes its revision.
func writing(log *journal, outcomes ...[]error) *Job {
	p := &plan.Plan{Waves: []plan.Wave{{Stage: stage.Workloads}, {Stage: stage.CloseRevision, Operations: []op.Operation{probe{name: "close", log: log}}}}}
	for i, ends := range outcomes {
		s := &plan.Step{Stage: stage.Workloads}
		s.ID, s.Action = object.NewID(object.ConfigMap, "shop", fmt.Sprint(i)), decide.Create
		p.Steps = append(p.Steps, s)
		p.Waves[0].Operations = append(p.Waves[0].Operations, probe{name: "write " + s.ID.Name, step: &s.Step, outcomes: ends, log: log})
	}
	configuration := object.Object{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "webhooks": []any{map[string]any{"name": "own.example.com"}}}
	p.Webhooks.Admission = configuration.Webhooks()
	return &Job{Plan: p, Record: record.NewStore(nil, record.Installation{Namespace: "shop", Name: "shop"})}
}

func options(log *journal, timeout time.Duration) Options {
	return Options{Timeout: timeout, Report: func(e op.Event) {
		if e.Code == code.ObjectDone {
			log.add("printed " + e.Object.Name)
		}
	}}
}

func webhookDown(name string) error {
	return apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: connection refused", name))
}

func TestARevisionCompletesOnlyIfEveryOperationIsDone(t *testing.T) {
	own, others := webhookDown("own.example.com"), webhookDown("theirs.example.com")
	for name, test := range map[string]struct {
		outcomes []error
		isDone   bool
	}{
		"it succeeds":                       {nil, true},
		"it fails":                          {[]error{errors.New("no")}, false},
		"our webhook comes back":            {[]error{own, own, nil}, true},
		"our webhook stays down":            {[]error{own}, false},
		"it fails once our webhook is back": {[]error{own, errors.New("no")}, false},
		"someone else's webhook is down":    {[]error{others, nil}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log := &journal{}
				err := Run(t.Context(), nil, writing(log, nil, test.outcomes), options(log, time.Minute))
				isClosed, isPrinted := slices.Contains(log.lines, "close"), slices.Contains(log.lines, "printed 1")
				if (err == nil) != test.isDone || isClosed != test.isDone || isPrinted != test.isDone {
					t.Errorf("the run ended with %v after %q", err, log.lines)
				}
			})
		})
	}
}

// Whatever lets a wave end with an operation left over, the revision must not be closed.
func TestTheClosingWaveLooksForItself(t *testing.T) {
	log := &journal{}
	r := newRunner(nil, writing(log, nil, nil), options(log, time.Minute), &op.Session{})
	r.progress.done(0, 0)
	err := r.runWave(t.Context(), 1)
	if err == nil || !strings.Contains(err.Error(), "not done: write 1") || slices.Contains(log.lines, "close") {
		t.Errorf("got %v after %q", err, log.lines)
	}
}

func TestObjectsArePrintedInThePlansOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, slow := &journal{}, []error{webhookDown("own.example.com"), nil}
		if err := Run(t.Context(), nil, writing(log, slow, nil, nil), options(log, time.Minute)); err != nil {
			t.Fatal(err)
		}
		printed := slices.DeleteFunc(log.lines, func(line string) bool { return !strings.HasPrefix(line, "printed") })
		if want := []string{"printed 0", "printed 1", "printed 2"}; !slices.Equal(printed, want) {
			t.Errorf("got %q", printed)
		}
	})
}

func TestOnlyAQuotaOnSecretsBesideTheRecordCostsHistory(t *testing.T) {
	exceeded := func(resource, name string) error {
		cause := fmt.Errorf("exceeded quota: q, requested: %s=1, used: %[1]s=1, limited: %[1]s=1", resource)
		return apierrors.NewForbidden(schema.GroupResource{Resource: resource}, name, cause)
	}
	r := newRunner(nil, writing(&journal{}), Options{}, &op.Session{})
	for _, test := range []struct {
		namespace string
		refusal   error
		want      bool
	}{
		{"shop", exceeded("secrets", "login"), true},
		{"other", exceeded("secrets", "login"), false},
		{"shop", exceeded("services", "external-secrets"), false},
		{"shop", errors.New("secrets are too many"), false},
	} {
		step := &decide.Step{Subject: decide.Subject{ID: object.NewID(object.Secret, test.namespace, "login")}}
		if got := r.competesWithRecord(probe{step: step}, test.refusal); got != test.want {
			t.Errorf("%v in %s: got %t", test.refusal, test.namespace, got)
		}
	}
}
