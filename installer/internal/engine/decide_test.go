package engine

import (
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

var update = flag.Bool("update", false, "rewrite the want and rights sections of the cases")

// reports are the sections of a case that hold a result. testdata/README.md describes the others.
var reports = map[string]func(*plan.Plan) string{"want": describePlan, "rights": describeRights}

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
			p, _, err := plan.Decide(s.input(command))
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

// Each case is loaded twice, so that the twins share no memory and a write to one shows against the other.
func TestDecidingChangesNeitherItsInputNorThePlan(t *testing.T) {
	eachCase(t, func(t *testing.T, file string) {
		s, twin := loadScene(t, file), loadScene(t, file)
		for _, command := range s.commands() {
			in := s.input(command)
			p, _, err := plan.Decide(in)
			untouched := twin.unansweredInput(command)
			untouched.Answers = loadScene(t, file).input(command).Answers
			if !reflect.DeepEqual(in, untouched) {
				t.Fatalf("%s: Decide has changed its input", command)
			}
			if err != nil {
				continue
			}
			for _, step := range p.Steps {
				p.DecideAgain(step, nil, p.Answers)
				if step.Live != nil {
					p.DecideAgain(step, edited(step.Live, object.Object{}.With("x", "metadata", "labels", "team")), p.Answers)
				}
			}
			if !reflect.DeepEqual(p, loadScene(t, file).plan(command)) {
				t.Errorf("%s: DecideAgain has changed the plan", command)
			}
		}
	})
}

func TestAnObjectThatHasNotMovedIsDecidedTheSameAgain(t *testing.T) {
	eachCase(t, func(t *testing.T, file string) {
		s := loadScene(t, file)
		for _, command := range s.commands() {
			p, _, err := plan.Decide(s.input(command))
			if err != nil || p.Blocked() {
				continue
			}
			for _, op := range p.Operations() {
				if op.Action != plan.Write && op.Action != plan.RunHook {
					continue
				}
				step := p.Steps[op.Steps[0]]
				again, questions := p.DecideAgain(step, step.Live, p.Answers)
				if len(questions) > 0 || describeStep(again) != describeStep(step) || again.Exceeds(&step) != nil {
					t.Errorf("%s: got\n%s\nwant\n%s\nquestions: %v; excess: %v", command, describeStep(again), describeStep(step), questions, again.Exceeds(&step))
				}
			}
		}
	})
}

func describePlan(p *plan.Plan) string {
	lines := []string{describeRevision(p), "steps:"}
	for _, s := range p.Steps {
		if !s.Quiet {
			lines = append(lines, describeStep(s))
		}
	}
	if len(p.Waves) > 0 {
		lines = append(lines, "waves:")
	}
	for _, wave := range p.Waves {
		for _, op := range wave.Operations {
			lines = append(lines, fmt.Sprintf("  %-24s%s", wave.Stage, describeOperation(p, op)))
			for _, loss := range op.Losses {
				lines = append(lines, "    loses "+loss.String())
			}
		}
	}
	for _, f := range p.Findings {
		level := "stop"
		if f.Warning {
			level = "warning"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s", level, f.Code, f.Object.LongRef())))
	}
	return strings.Join(lines, "\n") + "\n"
}

func describeRevision(p *plan.Plan) string {
	if !p.Changes {
		return "no new revision"
	}
	r := p.Revision
	text := fmt.Sprintf("revision %d: %s %s", r.Number, r.Action, r.Version)
	if r.Restores != 0 {
		text += fmt.Sprintf(", restores %d", r.Restores)
	}
	if p.Resumes {
		text += ", resumed"
	}
	if p.Desired.FromRecord {
		text += ", from the record"
	}
	for _, e := range r.Entries {
		if e.Left {
			text += "\n  still tracks " + e.Manifest.ID().Ref()
		}
	}
	return text
}

func describeStep(s plan.Step) string {
	lines := []string{fmt.Sprintf("  %s %s", s.ID, s.Verb)}
	detail := func(applies bool, text string) {
		if applies {
			lines = append(lines, "    "+text)
		}
	}
	detail(s.Namesake, "namespace: "+s.ID.Namespace)
	detail(s.Hook != "", "hook: "+string(s.Hook))
	detail(s.Foreign, "not ours")
	detail(s.Shared, "shared")
	detail(s.NewOwner != "", "handed to "+s.NewOwner)
	detail(s.Change.Replaces(), "because of "+s.Change.Field)
	detail(s.Change.Way == object.Never, "cannot change "+s.Change.Field)
	for _, edit := range s.Result.Kept {
		detail(true, fmt.Sprintf("kept %s: %v", edit.Path, edit.Live))
	}
	for _, conflict := range s.Result.Conflicts {
		detail(true, "conflict at "+conflict.Path)
	}
	return strings.Join(lines, "\n")
}

func describeOperation(p *plan.Plan, op plan.Operation) string {
	text := string(op.Action)
	for _, i := range op.Steps {
		text += fmt.Sprintf(" %s (%s)", p.Steps[i].Name, p.Steps[i].Verb)
	}
	return text
}

// describeRights lists the rights that the operations on objects cannot do without.
func describeRights(p *plan.Plan) string {
	var text strings.Builder
	for _, op := range p.Operations() {
		var needed []string
		for _, right := range op.Rights {
			if !right.Optional {
				needed = append(needed, fmt.Sprintf("  %s %s\n", right.Verb, path.Join(right.Resource, right.Name)))
			}
		}
		if len(op.Steps) > 0 {
			slices.Sort(needed)
			text.WriteString(describeOperation(p, op) + "\n" + strings.Join(slices.Compact(needed), ""))
		}
	}
	return text.String()
}
