package plan

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Nothing is the plan for an uninstall, or a status, of what was never installed.
func Nothing(req Request, snapshot Snapshot) *Plan {
	return &Plan{basis: basis{Input: Input{Request: req, Snapshot: snapshot}}}
}

// Decide makes a plan. If it needs to know more it returns questions instead, and is to be called
// again with their answers in the snapshot.
func Decide(in Input) (*Plan, []Question, error) {
	p := &Plan{basis: newBasis(in)}
	subjects := p.subjects()
	nameSubjects(subjects)
	if err := p.checkInput(subjects); err != nil {
		return nil, nil, err
	}
	if questions, err := p.decideSteps(subjects); err != nil || len(questions) > 0 {
		return nil, questions, err
	}
	p.arrangeSteps()
	p.Expendable = p.expendable()
	p.Waves = p.schedule()
	p.Findings = slices.Concat(p.inputFindings(), p.Findings, p.stepFindings(), p.Request.ambiguousNames(p.Steps), p.requireUpgrade(), p.approvalFindings())
	return p, nil, nil
}

func (p *Plan) decideSteps(subjects []Subject) ([]Question, error) {
	ordinary, hooks := p.splitHooks(subjects)
	if p.Request.Command == Test {
		return p.decideTests(hooks), nil
	}
	adoption, questions, err := p.prepareAdoption(subjects)
	if err != nil || len(questions) > 0 {
		return questions, err
	}
	// Which hooks run depends on all the other decisions.
	if p.Steps, questions = p.decideAll(ordinary); len(questions) > 0 {
		return questions, nil
	}
	p.Steps = withoutAliases(p.Steps)
	if questions := slices.Concat(p.decideStalePods(), p.decideLeftovers(), p.findStrays(), p.findRegistered()); len(questions) > 0 {
		return questions, nil
	}
	p.draftRevision(hooks, adoption)
	return p.addHooks(hooks), nil
}

// checkInput refuses a request that no plan can be made for.
func (p *Plan) checkInput(subjects []Subject) error {
	for _, patch := range p.Desired.UnmatchedPatches {
		if p.Request.gives(patch) {
			return fmt.Errorf("the patch for %s matches no object of version %s", patch.ID(), p.Goal.Version)
		}
	}
	if p.Request.Command == Uninstall {
		return nil
	}
	if p.homeIsTerminating() {
		return fmt.Errorf("%s is being deleted; run this again when it is gone", p.homeID())
	}
	return p.Request.checkNames(subjects)
}

func (p *Plan) decideAll(subjects []Subject) ([]Step, []Question) {
	steps := make([]Step, len(subjects))
	questions := make([][]Question, len(subjects))
	_ = parallel.Each(len(subjects), runtime.GOMAXPROCS(0), func(i int) error {
		steps[i], questions[i] = p.decide(subjects[i], p.Objects[subjects[i].ID], p.Answers)
		return nil
	})
	return steps, slices.Concat(questions...)
}

// decideAnew repeats a step's decision, after the other steps have shown more of it.
func (p *Plan) decideAnew(s *Step) (questions []Question) {
	*s, questions = p.decide(s.Subject, s.Observed, p.Answers)
	return questions
}

// withoutAliases drops the removal of an object that the bundle still holds under another group.
func withoutAliases(steps []Step) []Step {
	wanted := map[string]bool{}
	for _, s := range steps {
		if s.Manifest != nil && s.Live != nil && !s.Implicit {
			wanted[s.Live.UID()] = true
		}
	}
	return slices.DeleteFunc(steps, func(s Step) bool { return s.Manifest == nil && wanted[s.Live.UID()] })
}

// arrangeSteps gives each step its stage, and sorts them. The printed order goes by the kinds' usual
// stages, so that it is the same from run to run whatever exists.
func (p *Plan) arrangeSteps() {
	for i := range p.Steps {
		p.Steps[i].Stage = usualStage(&p.Steps[i])
	}
	slices.SortStableFunc(p.Steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Turn(), b.Turn()), a.ID.Compare(b.ID))
	})

	p.index = make(map[object.ID]int, len(p.Steps))
	for i, s := range p.Steps {
		if s.Hook == "" && !s.Implicit {
			p.index[s.ID] = i
		}
		if s.ID == p.homeID() && s.Manifest != nil {
			p.home = i
		}
		if s.Manifest == nil && len(s.Live.List("metadata", "ownerReferences")) > 0 {
			p.droppedDependents = append(p.droppedDependents, i)
		}
	}
	p.moveStages()
}
