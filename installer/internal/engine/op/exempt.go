package op

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file breaks the circle in which the application's webhook is down, and so refuses its own repair.

// Exempt tells a webhook to pass over the record, or over the namespace in which it is being repaired. It weakens the
// webhook, so it is in no wave: a plan lists it apart, and it is run only once the webhook has refused what it is for.
type Exempt struct {
	aside
	Webhook object.Webhook
	// For are the steps that a namespace is exempted for. With none, it is the record that is exempted.
	For []*decide.Step
	// IsExpected is set if the webhook was down when the plan was made.
	IsExpected bool
}

func (o Exempt) String() string { return fmt.Sprintf("exempt %s from %s", o.What(), o.Webhook.Name()) }

// What says in words what the webhook passes over.
func (o Exempt) What() string {
	if len(o.For) == 0 {
		return "the record of this run"
	}
	return "namespace " + o.Webhook.Service().Namespace
}

func (o Exempt) exemption() object.Exemption {
	if len(o.For) == 0 {
		return object.ExemptRecord()
	}
	return object.ExemptNamespace(o.Webhook.Service().Namespace)
}

// Cures reports whether the exemption is for an operation that the webhook has failed.
func (o Exempt) Cures(refused Operation, err error) bool {
	if IsOfRecord(err) {
		return o.CuresRecord(err)
	}
	steps := refused.Changes()
	if trial, isTrial := refused.(AdmitPod); isTrial {
		steps = []*decide.Step{trial.Step}
	}
	return o.hasFailed(err) && len(steps) == 1 && slices.Contains(o.For, steps[0])
}

// CuresRecord is Cures for the error of a write to the record or the Lease.
func (o Exempt) CuresRecord(err error) bool { return o.hasFailed(err) && len(o.For) == 0 }

func (o Exempt) hasFailed(err error) bool {
	name, isDown := kube.FailedWebhook(err)
	return isDown && name == o.Webhook.Name()
}

// Rights implements Operation.
func (o Exempt) Rights(record.Installation) []Right {
	return configurationRights(o.Webhook.Configuration)
}

// Run implements Operation. A write of the configuration may undo it, and then it is run again.
func (o Exempt) Run(ctx context.Context, env *Env) error {
	session := env.Session
	session.mu.Lock()
	defer session.mu.Unlock()
	if !slices.ContainsFunc(session.exempted, func(other Exempt) bool { return other.String() == o.String() }) {
		session.exempted = append(session.exempted, o)
		detail := fmt.Sprintf("its webhook %s is down, so %s is exempt from it for now", o.Webhook.Name(), o.What())
		env.Report(Event{Code: code.WebhookExemption, Object: o.Webhook.Configuration, Detail: detail})
	}
	return reconfigure(ctx, env.Client, o.Webhook.Configuration, func(live object.Object) object.Object {
		return o.exemption().AddTo(live, o.Webhook.Name())
	})
}

// EndExemptions takes one sort of exemption out of the webhooks again.
type EndExemptions struct {
	aside
	Sort object.Exemption
	// Leftovers are the configurations in which a killed run has left one.
	Leftovers []object.ID
	// Starting are the workloads whose controllers have to get their pods past the webhook first.
	Starting []*decide.Step
}

func (o EndExemptions) String() string { return describe("end-exemptions", o.Starting...) }

// Rights implements Operation.
func (o EndExemptions) Rights(record.Installation) []Right {
	r := waitRights(o.Starting...)
	for _, id := range o.Leftovers {
		r.need(configurationRef(id), "patch")
	}
	return r
}

// Run implements Operation.
func (o EndExemptions) Run(ctx context.Context, env *Env) error {
	session := env.Session
	isOfSort := func(e Exempt) bool { return e.exemption().IsOfRecord() == o.Sort.IsOfRecord() }
	configurations := slices.Clone(o.Leftovers)
	session.mu.Lock()
	for _, e := range session.exempted {
		if isOfSort(e) && !slices.Contains(configurations, e.Webhook.Configuration) {
			configurations = append(configurations, e.Webhook.Configuration)
		}
	}
	session.mu.Unlock()
	if len(configurations) == 0 {
		return nil
	}
	if err := (AwaitReady{Steps: o.Starting}).Run(ctx, env); err != nil {
		return err
	}
	for _, id := range configurations {
		if err := reconfigure(Declare(ctx, configurationRights(id)), env.Client, id, o.Sort.RemoveFrom); err != nil {
			return fmt.Errorf("%s may still hold an exemption, which the next upgrade removes: %w", id, err)
		}
	}
	session.mu.Lock()
	defer session.mu.Unlock()
	session.exempted = slices.DeleteFunc(session.exempted, isOfSort)
	return nil
}

func configurationRef(id object.ID) kube.Ref {
	if id.Type() == object.MutatingWebhooks {
		return kube.MutatingWebhooks.At("", id.Name)
	}
	return kube.ValidatingWebhooks.At("", id.Name)
}

func configurationRights(id object.ID) []Right {
	var r rights
	r.mayUse(configurationRef(id), "get", "patch")
	return r
}

// reconfigure changes the webhooks of a configuration as it is now.
func reconfigure(ctx context.Context, client *kube.Client, id object.ID, change func(object.Object) object.Object) error {
	ref := configurationRef(id)
	return kube.RetryOnConflict(ctx, 0, func(bool) error {
		live, err := client.Get(ctx, ref)
		wanted := change(live)
		if err != nil || object.Equal(wanted["webhooks"], live["webhooks"]) {
			return err
		}
		_, err = client.SetIfUnchanged(ctx, ref.Resource, live, wanted["webhooks"], "webhooks")
		return err
	})
}

// AdmitPod tries one of a workload's pods as a dry run. It fails only if the application's own webhook is down.
type AdmitPod struct {
	aside
	Step *decide.Step
}

func (o AdmitPod) String() string { return describe("admit-pod", o.Step) }

// Rights implements Operation.
func (o AdmitPod) Rights(record.Installation) []Right {
	var r rights
	r.mayTry(kube.Pods.In(o.Step.ID.Namespace))
	return r
}

// Run implements Operation.
func (o AdmitPod) Run(ctx context.Context, env *Env) error {
	ctx, _ = kube.Probing(ctx)
	_, err := env.Client.Create(ctx, kube.Pods.In(o.Step.ID.Namespace), o.Step.Result.Merged.SamplePod(), kube.WriteOptions{DryRun: true, Discard: true})
	if env.Webhooks.IsDown(err) {
		return about(o.Step, err)
	}
	return nil
}

// AwaitWebhooks gives the API server time to take up new webhook configurations. Nothing tells when it has.
type AwaitWebhooks struct{ aside }

// webhookLag is several times what a server's cache of them takes.
const webhookLag = 500 * time.Millisecond

func (AwaitWebhooks) String() string { return "await-webhooks" }

// Rights implements Operation.
func (AwaitWebhooks) Rights(record.Installation) []Right { return nil }

// Run implements Operation.
func (AwaitWebhooks) Run(ctx context.Context, _ *Env) error { return kube.Sleep(ctx, webhookLag) }
