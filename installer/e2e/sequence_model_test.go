package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file holds what the random sequence test expects of the cluster. It uses none of the engine's code.

// release is what a run was asked to install.
type release struct {
	version, build int
	level          string
	extra, cache   bool
}

// values is the text of the operator's file. It leaves out what is as by default, so that keys come and go.
func (r release) values(more string) string {
	text := more + "\npassword: " + r.givenPassword() + "\n"
	if r.level != "info" {
		text += "level: " + r.level + "\n"
	}
	if r.cache {
		text += "components: {cache: {enabled: true}}\n"
	}
	if r.extra {
		text += "extra: true\n"
	}
	return text
}

// flagsFor makes the installer that of a release's build, and asks for the release. more is another line for the file of values.
func (s *sequence) flagsFor(r release, more string) string {
	s.useBuild(r.build)
	return fmt.Sprintf("--allow-downgrade --version %d.0.0 -f %s", r.version, tempFile(s.t, r.values(more)))
}

func (s *sequence) useBuild(build int) {
	for version := 1; version <= sequenceVersions; version++ {
		s.chartFiles(version, sequenceChart(version, build, s.webhookAddress))
		s.componentChart(version, "cache", sequenceComponent(version))
	}
}

// objects is what the application consists of, without its passwords, the edits that the model makes, and all that names a run or a namespace.
func (a *app) objects() string {
	all := []object.Object{a.get("ClusterRole/NS"), a.get("ValidatingWebhookConfiguration/NS")}
	for _, kind := range []string{"ConfigMap", "Secret", "Service", "Deployment", "Widget"} {
		all = append(all, slices.DeleteFunc(a.list(kind), func(o object.Object) bool { return o.Mark().Install == "" })...)
	}
	var text strings.Builder
	for _, o := range all {
		if o.Traits().HoldsSecrets {
			o = o.With(strings.Join(object.Keys(o.Map("data")), " "), "data")
		}
		for _, field := range []string{"status", "data.note", "data.url", "spec.replicas", "spec.clusterIP", "spec.clusterIPs", "spec.template.metadata.annotations"} {
			o = o.With(nil, strings.Split(field, ".")...)
		}
		version := o.Labels()["version"]
		text.WriteString(document.YAML([]any{o.Name(), version, o.With(nil, "metadata").Get()}))
	}
	return regexp.MustCompile(`\b`+a.ns+`\b|data: \{\}`).ReplaceAllString(text.String(), "")
}

// equalsAFreshInstall holds whatever has gone before.
func (s *sequence) equalsAFreshInstall() {
	fresh := newSequence(s.t, s.webhookAddress)
	fresh.ok("install " + fresh.flagsFor(s.release, ""))
	if diff := gocmp.Diff(fresh.objects(), s.objects()); diff != "" {
		s.t.Errorf("the objects differ from those of a fresh install:\n%s", diff)
	}
	fresh.ok("uninstall --purge -y")
}

// model is the cluster as the operator expects it.
type model struct {
	installed bool
	release
	// completed holds what each completed revision has installed, by its number.
	completed map[int]release
	// objectsOf holds what the objects were like then.
	objectsOf map[int]string
	// passwords holds each Secret's, from the moment that it is first seen.
	passwords map[string]string
	claimUID  string
	// note and replicas are the operator's edits. They are zero until one is made.
	note     string
	replicas int
}

var passwordSecrets = []string{"db", "token", "seed"}

// keepsPromises checks what has to hold after every step. The sixth promise, that only the API server is needed, holds
// because the bundle is in memory and names no image that exists.
func (s *sequence) keepsPromises() {
	s.hasItsData()
	if !s.installed {
		s.gone("Deployment/web", "Service/web", "ClusterRole/NS", "ValidatingWebhookConfiguration/NS")
		return
	}
	s.hasItsPasswords()
	s.hasItsEdits()
	s.isAsAsked()
	s.useBuild(s.build)
	// A required stop counts only once it has run.
	rerun := s.ok(fmt.Sprintf("install --upgrade --allow-downgrade --version %d.0.0 --wait=%t", s.version, s.version == requiredStop))
	rerun.readOnly()
	s.plant()
	// The search takes longer than the step, and also goes through the output of the steps that it has passed over.
	if len(s.done)%2 == 0 {
		s.showsNoPassword()
	}
}

func (s *sequence) hasItsData() {
	if s.claimUID == "" && !s.installed {
		return
	}
	live := s.get("PersistentVolumeClaim/data")
	if s.claimUID == "" {
		s.claimUID = live.UID()
	}
	if live == nil || live.Terminating() || live.UID() != s.claimUID {
		s.t.Fatalf("the claim is not the one that was first made")
	}
}

func (s *sequence) hasItsPasswords() {
	for _, name := range passwordSecrets {
		live := s.secretValue(name, "password")
		if s.passwords[name] == "" {
			s.passwords[name] = live
		}
		if live == "" || live != s.passwords[name] {
			s.t.Fatalf("the password of Secret %s is %q, and was %q", name, live, s.passwords[name])
		}
	}
}

func (s *sequence) hasItsEdits() {
	if s.note != "" {
		s.has("ConfigMap/conf", "data: {note: "+s.note+"}")
		s.has("ConfigMap/schema", "data: {note: "+s.note+"}")
	}
	s.has("Deployment/web", fmt.Sprintf("spec: {replicas: %d}", max(s.replicas, 1)))
}

func (s *sequence) isAsAsked() {
	version := strconv.Quote(strconv.Itoa(s.version))
	s.has("ConfigMap/conf", fmt.Sprintf(`data: {version: %s, level: %s, build: "%d"}`, version, s.level, s.build))
	s.has("Deployment/web", container(fmt.Sprintf(`image: "web:%d"`, s.version)))
	s.has("Widget/main", fmt.Sprintf("spec: {size: %d}", s.version))
	s.has("ClusterRole/NS", "metadata: {labels: {version: "+version+"}}")
	s.has("ValidatingWebhookConfiguration/NS", "webhooks: [{name: NS.example.com}]")
	s.has("ConfigMap/schema", "data: {version: "+version+"}")
	wanted := map[string]bool{"extra": s.extra, "cache": s.cache}
	for v := 1; v <= sequenceVersions; v++ {
		wanted[fmt.Sprintf("only-in-%d", v)] = v == s.version
	}
	if exists := s.get("Widget/route") != nil; exists != s.extra {
		s.t.Fatalf("the route: exists is %t", exists)
	}
	for name, isWanted := range wanted {
		if exists := s.get("ConfigMap/"+name) != nil; exists != isWanted {
			s.t.Fatalf("ConfigMap %s: exists is %t", name, exists)
		}
	}
}

// reached notes that a run has succeeded.
func (s *sequence) reached(r release) {
	s.installed, s.release = true, r
	revisions := s.history()
	number := revisions[len(revisions)-1].Revision
	s.completed[number], s.objectsOf[number] = r, s.objects()
}

func (s *sequence) history() (revisions []installer.Revision) {
	s.ok("history -o json").decode(&revisions)
	return revisions
}
