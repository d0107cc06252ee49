package engine

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/utils/dump"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

var update = flag.Bool("update", false, "rewrite the want and rights sections of the cases")

// reports are the sections of a case that hold a result. testdata/README.md describes the others.
var reports = map[string]func(*Planned) string{"want": describePlan, "rights": describeRights}

func eachCase(t *testing.T, test func(t *testing.T, file string)) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) { test(t, file) })
	}
}

func TestDecide(t *testing.T) {
	eachCase(t, func(t *testing.T, file string) {
		s := loadScene(t, file)
		for i, section := range s.archive.Files {
			kind, command, isResult := strings.Cut(section.Name, ": ")
			if !isResult {
				continue
			}
			p, err := s.tryPlan(command)
			got := fmt.Sprintf("error: %v\n", err)
			if err == nil {
				got = reports[kind](p)
			}
			if diff := cmp.Diff(string(section.Data), got); diff != "" && !*update {
				t.Errorf("%s (-want +got):\n%s", section.Name, diff)
			}
			s.archive.Files[i].Data = []byte(got)
		}
		if *update {
			s.check(os.WriteFile(file, txtar.Format(s.archive), 0o644))
		}
	})
}

func TestPlanningChangesNeitherItsInputNorThePlan(t *testing.T) {
	eachCase(t, func(t *testing.T, file string) {
		s := loadScene(t, file)
		for _, command := range s.commands() {
			cluster := contentOf([]any{s.live, s.history, s.clusterHalf})
			p, err := s.tryPlan(command)
			if contentOf([]any{s.live, s.history, s.clusterHalf}) != cluster {
				t.Fatalf("%s: planning has changed what it has read", command)
			}
			if err != nil {
				continue
			}
			input, made := contentOf(p.Input), contentOf(p.Plan)
			if again, _, _ := plan.Make(p.Input); !reflect.DeepEqual(again, p.Plan) || contentOf(p.Input) != input {
				t.Fatalf("%s: making the plan again has changed its input, or gives another plan", command)
			}
			for _, step := range p.Plan.Steps {
				s.decideAgain(p, step, nil)
				if step.Live != nil {
					s.decideAgain(p, step, edited(step.Live, object.Object{}.With("x", "metadata", "labels", "team")))
				}
			}
			if contentOf(p.Plan) != made {
				t.Errorf("%s: deciding again has changed the plan", command)
			}
		}
	})
}

func TestAnObjectThatHasNotMovedIsDecidedTheSameAgain(t *testing.T) {
	eachCase(t, func(t *testing.T, file string) {
		s := loadScene(t, file)
		for _, command := range s.commands() {
			p, err := s.tryPlan(command)
			if err != nil || p.Plan.Blocked() {
				continue
			}
			for _, step := range p.Plan.Steps {
				if !step.Writes() || step.IsDropped() || step.Reason == decide.NotOurs {
					continue
				}
				again, questions := p.Plan.Decider.DecideAgain(step.Step, step.Live, p.Answers)
				if len(questions) > 0 || describeStep(&again) != describeStep(&step.Step) || again.Exceeds(&step.Step) != nil {
					t.Errorf("%s: got\n%s\nwant\n%s\nquestions: %v; excess: %v", command, describeStep(&again), describeStep(&step.Step), questions, again.Exceeds(&step.Step))
				}
			}
		}
	})
}

// contentOf is all that a value holds, through its pointers too, in an order that does not depend on its maps.
func contentOf(v any) string {
	return strings.Join(slices.Sorted(strings.FieldsFuncSeq(dump.ForHash(v), func(r rune) bool { return strings.ContainsRune(" {}[]", r) })), " ")
}
