package quota_test

import (
	"testing"

	"github.com/davit/davit/installer/internal/model/quota"
	"github.com/davit/davit/installer/internal/source/document"
)

func TestUsage(t *testing.T) {
	const balancer = "kind: Service, spec: {type: LoadBalancer, ports: [{port: 1}, {port: 2, nodePort: 30000}]"
	const pod = "kind: Pod, spec: {containers: [{resources: {limits: {cpu: 1}}}, {resources: {requests: {cpu: 500m, memory: 1Gi}}}], initContainers: [{resources: {requests: {memory: 2Gi}}}]}"
	for _, c := range []struct{ fields, resource, want string }{
		{balancer + "}", "services.nodeports", "2"},
		{balancer + ", allocateLoadBalancerNodePorts: false}", "services.nodeports", "1"},
		{balancer + "}", "services.loadbalancers", "1"},
		{"kind: Service, spec: {ports: [{port: 1}]}", "services.nodeports", "0"},
		{"kind: PersistentVolumeClaim, spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}", "fast.storageclass.storage.k8s.io/requests.storage", "2Gi"},
		{pod, "requests.cpu", "1500m"},
		{pod, "limits.cpu", "1"},
		{pod, "memory", "2Gi"},
	} {
		o, err := document.InlineMapping("case", "{apiVersion: v1, "+c.fields+"}")
		if err != nil {
			t.Fatal(err)
		}
		usage := quota.Of(o, "plural")
		if o.PodSpecPath() != nil {
			usage = quota.OfPod(o)
		}
		if got := quota.Spell(c.resource, usage[c.resource]); got != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.resource, c.fields, got, c.want)
		}
	}
}

func TestAHugeQuotaDoesNotOverflow(t *testing.T) {
	u := quota.Parse(map[string]any{"small": "1Pi", "huge": "1Ei"})
	if u["huge"] <= u["small"] {
		t.Errorf("got %v", u)
	}
}
