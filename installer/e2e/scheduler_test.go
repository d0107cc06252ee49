package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// This file holds the check fit against the real scheduler.

var schedulerCases = flag.Int("scheduler-cases", 30, "how many generated workloads to give the scheduler")

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func generatedPodSpec(random *rand.Rand) string {
	shunning := func(app, key string) string {
		return fmt.Sprintf("podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}", key, app)
	}
	inZones := "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: %s, values: [%s]}]}]}}"
	return fmt.Sprintf(`nodeSelector: {%s}, tolerations: [%s], affinity: {%s}, containers: [{name: c, image: c, resources: {%s: {cpu: "%s"}}, ports: [%s]}]`,
		oneOf(random, "", "", "", "disk: ssd", "zone: b"), oneOf(random, "", "{key: gpu, operator: Exists}", "{operator: Exists}"),
		oneOf(random, "", "", shunning("web", "zone"), shunning("web", "kubernetes.io/hostname"), shunning("other", "zone"), fmt.Sprintf(inZones, oneOf(random, "In", "NotIn"), oneOf(random, "a", "a, b"))),
		oneOf(random, "requests", "limits"), oneOf(random, "100m", "100m", "500m", "1", "2", "5"), oneOf(random, "", "", "{containerPort: 80, hostPort: 80}"))
}

func (a *app) generateSite(random *rand.Rand) {
	for _, node := range must(a.client().List(a.t.Context(), kube.Nodes.In(""), kube.ListOptions{})) {
		a.delete("Node/" + node.Name())
	}
	a.removePods("")
	for i := range 2 + random.IntN(4) {
		name := fmt.Sprint("node-", random.Int32())
		a.addNode(name, oneOf(random, "zone: a, disk: ssd", "zone: a", "zone: b", "disk: ssd"),
			oneOf(random, "", "", "", "unschedulable: true", "taints: [{key: gpu, effect: NoSchedule}]", "taints: [{key: gpu, effect: PreferNoSchedule}]"), oneOf(random, "2", "4", "8"))
		if random.IntN(2) == 0 {
			a.create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: other-%d, labels: {app: other}}, spec: {nodeName: %s,
				containers: [{name: c, image: c, resources: {requests: {cpu: "1"}}, ports: [%s]}]}}`, i, name, oneOf(random, "", "{containerPort: 80, hostPort: 80}")))
		}
	}
}

func (a *app) removePods(selector string) {
	pods := must(kubernetes.NewForConfig(a.config)).CoreV1().Pods(a.ns)
	check(pods.DeleteCollection(a.t.Context(), metav1.DeleteOptions{GracePeriodSeconds: new(int64)}, metav1.ListOptions{LabelSelector: selector}))
}

// isScheduled creates the pods, and reports whether the scheduler places them all.
func (a *app) isScheduled(spec string, count int, patience time.Duration) bool {
	defer a.removePods("app=web")
	for i := range count {
		name := fmt.Sprint("web-", i)
		a.create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web}}, spec: {%s}}`, name, spec))
		eventually(a.t, "a verdict", func() bool { return a.get("Pod/"+name).Condition("PodScheduled") != nil })
	}
	// The scheduler may not have heard yet that the last case's pods have gone.
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		isPlaced := !slices.ContainsFunc(a.list("Pod"), func(pod object.Object) bool { return pod.Str("spec", "nodeName") == "" })
		if isPlaced || time.Now().After(deadline) {
			return isPlaced
		}
	}
}

func TestFitAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t).on(ownCluster(t, testcluster.Options{Scheduler: true}))
	a.create(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`)
	random := rand.New(rand.NewPCG(1, 0))
	unschedulable, found := 0, 0
	for i := range *schedulerCases {
		if i%5 == 0 {
			a.generateSite(random)
		}
		spec, count := generatedPodSpec(random), 1+random.IntN(4)
		a.file("manifests/1.0.0/all.yaml", fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
			spec: {replicas: %d, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {%s}}}}`, count, spec))
		o := a.run("check")
		isMisfit, patience := o.status != 0, 3*time.Second
		if isMisfit {
			patience = 200 * time.Millisecond
			o.says("[check fit]")
		}
		switch isPlaced := a.isScheduled(spec, count, patience); {
		case isPlaced && isMisfit:
			o.fatalf("the scheduler places %d pods of %s", count, spec)
		case isMisfit:
			unschedulable, found = unschedulable+1, found+1
		case !isPlaced:
			unschedulable++
		}
	}
	t.Logf("fit has found %d of the %d cases that the scheduler does not place, among %d", found, unschedulable, *schedulerCases)
	if found == 0 || found < unschedulable*8/10 {
		t.Error("that is too few")
	}
}
