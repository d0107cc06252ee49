package health

import (
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/source/document"
)

func TestOf(t *testing.T) {
	const (
		widget    = "apiVersion: example.com/v1, kind: Widget, metadata: {name: a, generation: 2}, "
		paused    = "apiVersion: apps/v1, kind: Deployment, metadata: {name: a, generation: 2}, spec: {paused: true, replicas: 2}, "
		statefuls = "apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a, generation: 2}, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, "
		daemons   = "apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a, generation: 2}, spec: {updateStrategy: {type: OnDelete}}, "
		pod       = "apiVersion: v1, kind: Pod, metadata: {name: a}, "
	)
	for _, test := range []struct {
		live    string
		state   State
		message string
	}{
		{pod + "status: {phase: Failed, reason: Evicted}", Failed, "Evicted"},
		{pod + "status: {phase: Succeeded}", Ready, ""},
		{paused + "status: {observedGeneration: 2, availableReplicas: 2}", Ready, "is paused, and has 2 pods of an older template"},
		{paused + "status: {observedGeneration: 2, availableReplicas: 2, updatedReplicas: 2}", Ready, ""},
		{paused + "status: {observedGeneration: 2}", Ready, "has started no pods"},
		{paused + "status: {observedGeneration: 2, availableReplicas: 1, unavailableReplicas: 1}", Progressing, "1/2"},
		{paused + "status: {observedGeneration: 1, availableReplicas: 2}", Progressing, "not yet seen"},
		{statefuls + "status: {observedGeneration: 2, replicas: 2, readyReplicas: 1}", Progressing, "1/2"},
		{statefuls + "status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 1}", Ready, "1 pod of an older"},
		{daemons + "status: {observedGeneration: 2, desiredNumberScheduled: 3, numberReady: 3}", Ready, "OnDelete"},
		{daemons + "status: {observedGeneration: 2, desiredNumberScheduled: 3, numberReady: 2}", Progressing, "2/3"},
		{widget + `status: {observedGeneration: "2"}`, Ready, ""},
		{widget + `status: {observedGeneration: "1"}`, Progressing, "generation"},
		{widget + `status: {observedGeneration: 5f7b9c, conditions: [{type: Ready, status: "False", message: "no\nroom"}]}`, Progressing, "no room"},
		{widget + "status: {observedGeneration: 9}", Ready, ""},
		{widget + "status: {conditions: [{type: Ready, status: false, reason: 7, message: full}]}", Progressing, "full"},
		{widget + "status: {conditions: {up: true}}", Ready, ""},
		{widget + `status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, Progressing, "not yet seen"},
		{widget + "status: fine", Ready, ""},
	} {
		live, err := document.Mapping("test", []byte("{"+test.live+"}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := Of(live); got.State != test.state || !strings.Contains(got.Message, test.message) || test.message == "" && got.Message != "" {
			t.Errorf("%s:\ngot %v, want %s %q", test.live, got, test.state, test.message)
		}
	}
}
