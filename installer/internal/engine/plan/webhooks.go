package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file orders a run around the application's own admission webhooks. A new one comes before the custom resources
// that it covers. One that is down is repaired before the writes that it would refuse, and is told to pass over its repair.

func planWebhooks(d *draft) {
	configurations := d.StepsWhere(func(s *Step) bool { return s.ID.Traits().Webhooks })
	inForce := registeredWebhooks(d)
	planned := slices.Clone(inForce)
	for _, s := range configurations {
		inForce, planned = append(inForce, s.Live.Webhooks()...), append(planned, s.After().Webhooks()...)
		// One that exists is in force already, and its new version may be what the new pods need.
		if s.Live != nil && !s.IsDropped() && s.Event == "" {
			s.Stage = stage.Configuration
		}
	}
	d.Webhooks.Admission = slices.Concat(planned, inForce)
	d.Webhooks.Converted = slices.SortedFunc(maps.Keys(d.Decider.Inventory.Definitions()), func(a, b object.Type) int { return strings.Compare(a.String(), b.String()) })
	if !d.Changes {
		return
	}
	awaitNewWebhooks(d, configurations)
	down := webhooksThatAreDown(d, slices.Concat(inForce, d.Webhooks.Strays))
	for _, hook := range inForce {
		if s := d.index[hook.Configuration]; down[hook.Name()] && s != nil && s.Writes() && s.Event == "" {
			s.Stage = stage.RepairWebhooks
		}
	}
	planExemptions(d, down)
	for _, hook := range planned {
		putBehind(d, hook, inForce, down[hook.Name()])
	}
}

// Foreseen lists the questions that Make is likely to ask late. Answering them first spares it a second round.
func Foreseen(in Input) []snapshot.Question {
	changesVersion := in.Goal.From != "" && in.Goal.From != in.Goal.Version
	for _, seen := range in.Objects {
		if changesVersion && isDown(seen.Live) {
			return []snapshot.Question{snapshot.ClusterWebhooks{}}
		}
	}
	return nil
}

func isDown(workload object.Object) bool {
	return workload.KeepsPodsRunning() && !workload.HasReadyPods()
}

// registeredWebhooks lists those that the application has registered by itself, while a workload of its is down.
func registeredWebhooks(d *draft) []object.Webhook {
	staysAndIsDown := func(s *Step) bool { return !s.IsDropped() && s.LeavesDependents() && isDown(s.Live) }
	if !slices.ContainsFunc(d.Steps, staysAndIsDown) || !slices.ContainsFunc(d.Steps, writes) {
		return nil
	}
	inventory := d.Decider.Inventory
	return slices.DeleteFunc(slices.Clone(d.q.ClusterWebhooks()), func(hook object.Webhook) bool {
		return !inventory.Wants(hook.Service()) || inventory.Tracks(hook.Configuration)
	})
}

// operationsOf is what a webhook's rules call the requests of each action.
var operationsOf = map[decide.Action][]string{
	decide.Create: {"CREATE"}, decide.Update: {"UPDATE"}, decide.Adopt: {"UPDATE"}, decide.Replace: {"CREATE", "DELETE"}, decide.Delete: {"DELETE"},
}

// trialsOf lists the requests of a step that a webhook may be asked about. A configuration's own writes pass none.
func trialsOf(d *draft, hook object.Webhook, s *Step) []snapshot.Trial {
	if s.ID.Traits().Webhooks {
		return nil
	}
	var trials []snapshot.Trial
	for _, operation := range operationsOf[s.Action] {
		sent := s.Live
		if operation == "CREATE" {
			sent = s.Result.Intent
		}
		trials = append(trials, snapshot.Trial{Request: snapshot.Request{Operation: operation, Collection: s.Resource.In(s.ID.Namespace)}, Object: sent})
	}
	return seenBy(d, hook, trials...)
}

// podTrials is the creation of a workload's pods, if the webhook may be asked about that.
func podTrials(d *draft, hook object.Webhook, s *Step) []snapshot.Trial {
	if s.Result.Merged.PodSpecPath() == nil {
		return nil
	}
	return seenBy(d, hook, snapshot.Trial{Request: snapshot.Request{Operation: "CREATE", Collection: kube.Pods.In(s.ID.Namespace)}, Object: s.Result.Merged.SamplePod()})
}

// recordTrials is the writes of the record and the Lease that a webhook may be asked about.
func recordTrials(d *draft, hook object.Webhook) []snapshot.Trial {
	var trials []snapshot.Trial
	for _, in := range leaseHolders(d) {
		for _, resource := range []kube.Resource{kube.Leases, kube.Secrets} {
			sample := d.Goal.Settings.AddTo(object.Object{"apiVersion": resource.GVK.GroupVersion().String(), "kind": resource.GVK.Kind}).
				With(in.LeaseName(), "metadata", "name").With(in.Namespace, "metadata", "namespace").With("lease", "metadata", "labels", object.RecordLabel)
			for _, operation := range []string{"CREATE", "UPDATE", "DELETE"} {
				trials = append(trials, snapshot.Trial{Request: snapshot.Request{Operation: operation, Collection: resource.In(in.Namespace)}, Object: sample})
			}
		}
	}
	return seenBy(d, hook, trials...)
}

// seenBy keeps the requests that a webhook's rules and selectors let it see, as far as the plan knows their namespaces.
func seenBy(d *draft, hook object.Webhook, trials ...snapshot.Trial) []snapshot.Trial {
	hook = hook.WithoutExemptions()
	return slices.DeleteFunc(trials, func(t snapshot.Trial) bool {
		isSeen := t.Object != nil && hook.Guards(t.Operation, t.Collection.GVK.Group, t.Collection.Plural) && hook.Selects(t.Object)
		if namespace := d.NamespaceOf(t.Object.ID()); isSeen && namespace != nil && namespace.After() != nil {
			isSeen = hook.SelectsNamespace(namespace.After())
		}
		return !isSeen
	})
}

// awaitNewWebhooks has a custom resource written after a new webhook that covers it, which may have to fill in its defaults.
func awaitNewWebhooks(d *draft, configurations []*Step) {
	for _, configuration := range configurations {
		if !configuration.Writes() || configuration.Event != "" {
			continue
		}
		for _, hook := range configuration.Manifest.Webhooks() {
			comeFirst := neededByBackend(d, hook)
			for _, s := range d.StepsWhere(func(s *Step) bool { return s.Stage == stage.CustomResources && !slices.Contains(comeFirst, s) }) {
				if len(trialsOf(d, hook, s)) > 0 && !isSeenAlready(d, configuration.Live.Webhooks(), hook, s) {
					s.Stage = stage.GuardedResources
				}
			}
		}
	}
}

// isSeenAlready reports whether a webhook, as it is in force, sees a step's requests.
func isSeenAlready(d *draft, inForce []object.Webhook, hook object.Webhook, s *Step) bool {
	return slices.ContainsFunc(inForce, func(old object.Webhook) bool { return old.Name() == hook.Name() && len(trialsOf(d, old, s)) > 0 })
}

// neededByBackend lists the custom resources without which a webhook's pods cannot start: those that name a Secret
// which the pods need and the bundle does not hold, as a Certificate does, and the ones that those name in turn.
func neededByBackend(d *draft, hook object.Webhook) []*Step {
	lacking := map[string]bool{}
	for _, s := range backendOf(d, hook) {
		for _, id := range s.Result.Merged.PodNeeds() {
			lacking[id.Name] = lacking[id.Name] || !d.Decider.Inventory.Wants(id)
		}
	}
	resources := d.StepsWhere(func(s *Step) bool { return s.ID.Traits().Custom && !s.IsDropped() })
	var needed []*Step
	for _, s := range resources {
		if slices.ContainsFunc(textsIn(s.Manifest), func(text string) bool { return lacking[text] }) {
			needed = append(needed, s)
		}
	}
	for i := 0; i < len(needed); i++ {
		named := textsIn(needed[i].Manifest)
		for _, s := range resources {
			if slices.Contains(named, s.ID.Name) && !slices.Contains(needed, s) {
				needed = append(needed, s)
			}
		}
	}
	return needed
}

func textsIn(o object.Object) []string {
	var texts []string
	for _, value := range o.Map("spec").Leaves() {
		if text, isText := value.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// webhooksThatAreDown tries the requests that a webhook sees before the run has repaired or deleted it. It goes by their names.
func webhooksThatAreDown(d *draft, inForce []object.Webhook) map[string]bool {
	var failing []string
	for _, hook := range slices.DeleteFunc(slices.Clone(inForce), func(hook object.Webhook) bool { return !hook.FailsClosed() }) {
		configuration := d.index[hook.Configuration]
		isDropped := configuration != nil && configuration.Action == decide.Delete
		var trials []snapshot.Trial
		for _, s := range d.StepsWhere(func(s *Step) bool {
			return s.Writes() && s.Kind == decide.Served && (s.Stage <= stage.Workloads || isDropped)
		}) {
			trials = append(trials, trialsOf(d, hook, s)...)
			if s.ChangesPods() {
				trials = append(trials, podTrials(d, hook, s)...)
			}
		}
		// The record and the Lease can only be tried as they are created.
		trials = append(trials, slices.DeleteFunc(recordTrials(d, hook), func(t snapshot.Trial) bool { return t.Operation != "CREATE" })...)
		for _, trial := range trials {
			failing = append(failing, d.q.FailingWebhook(trial))
		}
	}
	// The server names only the first that fails, and the others of the same backend are down too.
	down := map[string]bool{}
	for _, failed := range slices.DeleteFunc(slices.Clone(inForce), func(hook object.Webhook) bool { return !slices.Contains(failing, hook.Name()) }) {
		for _, hook := range inForce {
			sharesBackend := hook.Service().Name != "" && hook.Service() == failed.Service()
			down[hook.Name()] = down[hook.Name()] || sharesBackend || hook.Name() == failed.Name()
		}
	}
	return down
}

// backendOf lists the steps of what answers for a webhook: its Service, the workloads behind that, and their
// accounts and configuration.
func backendOf(d *draft, hook object.Webhook) []*Step {
	service := d.index[hook.Service()]
	if service == nil || service.IsDropped() {
		return nil
	}
	parts := []object.ID{service.ID}
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.Event == "" && service.Result.Merged.SendsTo(s.Result.Merged) }) {
		account := object.NewID(object.ServiceAccount, s.ID.Namespace, s.Result.Merged.PodTemplate().Str("spec", "serviceAccountName"))
		parts = slices.Concat(parts, []object.ID{s.ID, account}, s.Result.Merged.PodNeeds())
	}
	return d.StepsWhere(func(s *Step) bool { return d.index[s.ID] == s && slices.Contains(parts, s.ID) })
}

// putBehind moves the writes that a webhook would refuse to after its repair. Beside one that is down, that
// is one which only the new pods may be able to serve.
func putBehind(d *draft, hook object.Webhook, inForce []object.Webhook, isDown bool) {
	configuration := d.index[hook.Configuration]
	comesLater := configuration != nil && configuration.Stage > stage.Workloads
	backend := backendOf(d, hook)
	if comesLater || !hook.FailsClosed() || !slices.ContainsFunc(backend, writes) {
		return
	}
	movable := d.StepsWhere(func(s *Step) bool {
		isInReach := stage.Configuration <= s.Stage && s.Stage <= stage.Workloads
		return s.Writes() && isInReach && s.Event == "" && !s.IsDropped() && !slices.Contains(backend, s)
	})
	slices.SortStableFunc(movable, func(a, b *Step) int { return cmp.Compare(a.Stage, b.Stage) })
	movedConfiguration, movedRole := false, false
	for _, s := range movable {
		isRefused := len(trialsOf(d, hook, s)) > 0 && (isDown || !isSeenAlready(d, inForce, hook, s))
		// While a namespace is exempt, its new pods would pass the webhook unseen.
		wouldSlipPast := isDown && s.ChangesPods() && len(podTrials(d, hook, s)) > 0
		mustFollow := movedConfiguration && runsPods(s) || movedRole && s.ID.Traits().Binding
		if isRefused || wouldSlipPast || mustFollow {
			movedConfiguration = movedConfiguration || s.Stage < stage.Workloads
			movedRole = movedRole || s.ID.Traits().Authorizes
			s.Stage, s.Turn = stage.BehindWebhooks, int(s.Stage)
		}
	}
}
