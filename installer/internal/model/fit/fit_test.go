package fit

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/davit/davit/installer/internal/model/object"
)

func podOf(spec string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{"app": "web"}}}
	if err := yaml.UnmarshalStrict([]byte(spec), &pod.Spec); err != nil {
		panic(err)
	}
	return pod
}

func cpu(amount, more string) string {
	return "{containers: [{resources: {requests: {cpu: " + amount + "}}}], " + more + "}"
}

func TestWhatTheSchedulerAloneCannotShow(t *testing.T) {
	web, db := object.NewID(object.Deployment, "ns", "web"), object.NewID(object.Deployment, "ns", "db")
	replaced := []Outgoing{{web, labels.Everything()}}
	for name, c := range map[string]struct {
		wanted   []Workload
		outgoing []Outgoing
		want     string
	}{
		"no room":                {[]Workload{{ID: web, Pod: podOf(cpu("2", "")), Count: 1}}, nil, "1 Insufficient cpu"},
		"preemption":             {[]Workload{{ID: web, Pod: podOf(cpu("2", "")), Count: 1, Priority: 1}}, nil, ""},
		"its old pod makes room": {[]Workload{{ID: web, Pod: podOf(cpu("2", "")), Count: 1}}, replaced, ""},
		"unless it stays":        {[]Workload{{ID: web, Pod: podOf(cpu("2", "")), Count: 1, Surges: true}}, replaced, "rolling update needs one more pod"},
		"together": {
			[]Workload{{ID: web, Pod: podOf(cpu("1", "")), Count: 1, Lasts: true}, {ID: db, Pod: podOf(cpu("1", "")), Count: 1, Lasts: true}}, nil,
			"1 Insufficient cpu",
		},
		"beside a daemon": {
			[]Workload{{ID: web, Pod: podOf(cpu("1", "")), Count: 1, Lasts: true}, {ID: db, Pod: podOf(cpu("1", "")), Count: 1, IsDaemon: true}}, nil, "'web' 0/1 nodes",
		},
		"a daemon for other nodes": {[]Workload{{ID: web, Pod: podOf(cpu("2", "nodeSelector: {a: b}")), IsDaemon: true, Count: 1}}, nil, ""},
		"a daemon with no room":    {[]Workload{{ID: web, Pod: podOf(cpu("2", "")), IsDaemon: true, Count: 1}}, nil, "1 of the 1 nodes"},
		"another platform":         {[]Workload{{ID: web, Pod: podOf("{}"), Count: 1, Platforms: [][]string{{"linux/amd64"}}}}, nil, "were linux/arm64"},
	} {
		site := NewSite(c.wanted, c.outgoing)
		site.AddNode(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "one", Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "arm64"}},
			Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4"), "pods": resource.MustParse("9")}},
		})
		site.AddPod(podOf(cpu("3", "nodeName: one")))
		if got := site.Misfits(); (c.want == "") != (len(got) == 0) || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
