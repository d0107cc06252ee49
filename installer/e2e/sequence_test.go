package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/davit/davit/installer"
)

// This file takes one application through random sequences of all that an operator can do, to find the faults
// that lie where two features meet.

var (
	sequenceCount = flag.Int("sequences", 4, "how many random sequences to run")
	firstSequence = flag.Int("first-sequence", 1, "the seed of the first random sequence")
)

const stepsPerSequence = 10

type stepName string

const (
	install       stepName = "install"
	adoptFromHelm stepName = "adopt"
	upgrade       stepName = "upgrade"
	downgrade     stepName = "downgrade"
	setValue      stepName = "set"
	edit          stepName = "edit"
	rotate        stepName = "rotate"
	kill          stepName = "kill"
	failUpgrade   stepName = "fail"
	undoUpgrade   stepName = "undo"
	refuseUpgrade stepName = "refuse"
	rollback      stepName = "rollback"
	uninstall     stepName = "uninstall"
	savedPlan     stepName = "plan"
	halves        stepName = "halves"
	regenerate    stepName = "regenerate"
	stepwise      stepName = "stepwise"
)

// sequence is one application, and what has been done to it.
type sequence struct {
	*app
	model
	webhookAddress string
	done           []stepName
	// planted are all the generated passwords that there have been, and printed the output that is yet to be searched for them.
	planted sets.Set[string]
	printed []outcome
}

func TestRandomSequences(t *testing.T) {
	needControllers(t)
	t.Parallel()
	address := serveWebhook(t, allow).clientConfig
	for seed := *firstSequence; seed < *firstSequence+*sequenceCount; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSequence(t, address)
			defer func() { t.Log("steps:", s.done) }()
			rapid.Custom(s.play).Example(seed)
			if s.installed {
				s.equalsAFreshInstall()
			}
			s.hasPrintedNoPassword(s.givenIn(s.history()))
			s.ok("uninstall --purge -y")
		})
	}
}

func newSequence(t *testing.T, webhookAddress string) *sequence {
	expected := model{completed: map[int]release{}, objectsOf: map[int]string{}, passwords: map[string]string{}}
	s := &sequence{app: newChartApp(t, make([]chartFiles, sequenceVersions)...), model: expected, webhookAddress: webhookAddress, planted: sets.New[string]()}
	s.file("manifests/bundle.yaml", sequenceBundle)
	s.listen = func(o outcome) { s.printed = append(s.printed, o) }
	return s
}

func (s *sequence) play(random *rapid.T) bool {
	actions := map[string]func(*rapid.T){}
	for _, step := range s.steps() {
		actions[string(step.name)] = func(random *rapid.T) {
			if len(s.done) == stepsPerSequence {
				return
			}
			if !step.isPossible() {
				random.SkipNow()
			}
			s.done = append(s.done, step.name)
			step.take(random)
			s.keepsPromises()
		}
	}
	for len(s.done) < stepsPerSequence {
		random.Repeat(actions)
	}
	return true
}

type step struct {
	name       stepName
	isPossible func() bool
	take       func(*rapid.T)
}

func (s *sequence) steps() []step {
	always := func() bool { return true }
	isInstalled := func() bool { return s.installed }
	return []step{
		{install, func() bool { return !s.installed }, func(random *rapid.T) { s.goTo(s.drawRelease(random)) }},
		{adoptFromHelm, func() bool { return len(s.done) == 0 }, s.adopt},
		{upgrade, func() bool { return s.installed && s.version < sequenceVersions }, func(*rapid.T) { s.changeVersion(+1) }},
		{downgrade, func() bool { return s.installed && s.version > 1 }, func(*rapid.T) { s.changeVersion(-1) }},
		{setValue, isInstalled, s.setValue},
		{edit, isInstalled, s.edit},
		{rotate, isInstalled, s.rotate},
		{kill, always, s.kill},
		{failUpgrade, isInstalled, s.failUpgrade},
		{undoUpgrade, isInstalled, s.undoUpgrade},
		{refuseUpgrade, isInstalled, s.refuseUpgrade},
		{rollback, func() bool { return s.installed && len(s.earlierRevisions()) > 0 }, s.rollback},
		{uninstall, isInstalled, s.uninstall},
		{savedPlan, always, s.savedPlan},
		{halves, always, s.halves},
		{regenerate, isInstalled, s.regenerate},
		{stepwise, func() bool { return s.installed && s.version < requiredStop }, s.stepwise},
	}
}

func (s *sequence) drawRelease(random *rapid.T) release {
	newest := sequenceVersions
	if s.version > 0 && s.version < requiredStop {
		newest = requiredStop // only --stepwise goes further, also from the data that an uninstall has left
	}
	return release{
		version: rapid.IntRange(1, newest).Draw(random, "version"),
		cache:   rapid.Bool().Draw(random, "cache"),
		build:   rapid.IntRange(1, 2).Draw(random, "build"),
		level:   rapid.SampledFrom([]string{"info", fmt.Sprint("level-", len(s.done))}).Draw(random, "level"),
		extra:   rapid.Bool().Draw(random, "extra"),
	}
}

func (s *sequence) goTo(r release) {
	s.ok("install --upgrade --stepwise " + s.flagsFor(r, ""))
	s.reached(r)
}

func (s *sequence) stepwise(random *rapid.T) {
	r := s.drawRelease(random)
	r.version = sequenceVersions
	s.goTo(r)
}

// changeVersion gives no values, so the remembered ones apply.
func (s *sequence) changeVersion(by int) {
	r := s.release
	r.version += by
	s.ok(fmt.Sprintf("install --upgrade --allow-downgrade --version %d.0.0", r.version))
	s.reached(r)
}

func (s *sequence) setValue(random *rapid.T) {
	r := s.drawRelease(random)
	r.version = s.version
	s.goTo(r)
}

func (s *sequence) adopt(random *rapid.T) {
	r, dir := s.drawRelease(random), s.t.TempDir()
	s.useBuild(r.build)
	check(os.CopyFS(dir, s.files))
	chart := filepath.Join(dir, "manifests", fmt.Sprintf("%d.0.0", r.version), "app")
	major := rapid.IntRange(3, 4).Draw(random, "helm")
	s.helm(major, "install", "app", chart, "-n", "NS", "--create-namespace", "-f", tempFile(s.t, r.values("")))
	s.hasItsPasswords()
	s.ok("install --take-ownership " + s.flagsFor(r, ""))
	s.reached(r)
}

func (s *sequence) edit(random *rapid.T) {
	s.note, s.replicas = fmt.Sprint("note-", len(s.done)), rapid.IntRange(2, 3).Draw(random, "replicas")
	s.patch("ConfigMap/conf", "data: {note: "+s.note+"}")
	s.patch("ConfigMap/schema", "data: {note: "+s.note+"}")
	s.patch("Deployment/web", fmt.Sprintf("spec: {replicas: %d}", s.replicas))
}

func (s *sequence) rotate(random *rapid.T) {
	name := rapid.SampledFrom(passwordSecrets).Draw(random, "secret")
	s.passwords[name] = fmt.Sprint("rotated-by-hand-", len(s.done))
	s.patch("Secret/"+name, "stringData: {password: "+s.passwords[name]+"}")
}

// kill cuts a run off at one of its writes. The next run goes on with it, or to another release.
func (s *sequence) kill(random *rapid.T) {
	const mostWrites = 20
	r := s.drawRelease(random)
	var cut atomic.Bool
	s.intercept = cutAt(rapid.IntRange(1, mostWrites).Draw(random, "write"), rapid.Bool().Draw(random, "sent"), &cut)
	s.run("install --upgrade " + s.flagsFor(r, ""))
	s.intercept = nil
	s.delete("Lease/davit.app") // in place of the 15 seconds in which it expires
	if rapid.Bool().Draw(random, "elsewhere") {
		r = s.drawRelease(random)
	}
	s.goTo(r)
}

// failUpgrade runs into a hook that fails, or pods that never start, and then repairs that.
func (s *sequence) failUpgrade(random *rapid.T) {
	r := s.drawRelease(random)
	fault, wait := "hookTag: failing", ""
	if rapid.Bool().Draw(random, "in the wait") {
		fault, wait = "tag: missing", " --wait --timeout 2s"
	}
	s.run("install --upgrade " + s.flagsFor(r, fault) + wait).exits(1)
	s.hasItsData()
	s.hasItsPasswords()
	s.goTo(r)
}

// undoUpgrade runs into a hook that fails, and has that rolled back.
func (s *sequence) undoUpgrade(random *rapid.T) {
	s.run("install --upgrade --rollback-on-failure " + s.flagsFor(s.drawRelease(random), "hookTag: failing")).exits(1).says("Rolled back")
	s.reached(s.release)
}

// refuseUpgrade asks for a Service that no server accepts.
func (s *sequence) refuseUpgrade(random *rapid.T) {
	s.refused("install --upgrade "+s.flagsFor(s.drawRelease(random), "port: 70000"), "nothing was changed")
}

func (s *sequence) earlierRevisions() []int {
	revisions := s.history()
	var numbers []int
	for _, r := range revisions[:len(revisions)-1] {
		if _, isKnown := s.completed[r.Revision]; isKnown && r.Action != installer.Uninstall {
			numbers = append(numbers, r.Revision)
		}
	}
	return numbers
}

func (s *sequence) rollback(random *rapid.T) {
	number := rapid.SampledFrom(s.earlierRevisions()).Draw(random, "revision")
	s.ok(fmt.Sprint("rollback ", number))
	if diff := gocmp.Diff(s.objectsOf[number], s.objects()); diff != "" {
		s.t.Fatalf("the objects differ from those of revision %d:\n%s", number, diff)
	}
	s.reached(s.completed[number])
}

func (s *sequence) uninstall(*rapid.T) {
	s.ok("uninstall -y")
	s.installed, s.replicas = false, 0 // the ConfigMaps stay for the note that they hold
}

func (s *sequence) savedPlan(random *rapid.T) {
	r := s.drawRelease(random)
	if s.installed && r == s.release {
		r.extra = !r.extra // so that there is something to plan
	}
	s.ok("install --plan " + s.savePlan(s.flagsFor(r, "")))
	s.reached(r)
}

func (s *sequence) halves(random *rapid.T) {
	r := s.drawRelease(random)
	for _, scope := range strings.Fields("cluster namespace cluster") {
		s.ok("install --upgrade --scope " + scope + " " + s.flagsFor(r, ""))
	}
	s.reached(r)
}

func (s *sequence) regenerate(random *rapid.T) {
	name := rapid.SampledFrom(passwordSecrets).Draw(random, "secret")
	s.ok(fmt.Sprintf("install --upgrade --allow-downgrade --version %d.0.0 --regenerate Secret/%s", s.version, name))
	if s.secretValue(name, "password") == s.passwords[name] {
		s.t.Fatalf("Secret %s has kept its password", name)
	}
	delete(s.passwords, name)
	s.reached(s.release)
}
