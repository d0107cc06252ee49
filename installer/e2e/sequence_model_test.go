package e2e

import (
	"fmt"
	"strconv"

	"github.com/davit/davit/installer"
)

// This file holds what the random sequence test expects of the cluster. It uses none of the engine's code.

// release is what a run was asked to install.
type release struct {
	version int
	level   string
	extra   bool
}

// flags asks for all of it, so that nothing depends on what is remembered.
func (r release) flags() string {
	return fmt.Sprintf("--allow-downgrade --version %d.0.0 --set level=%s,extra=%t,hookTag=1,tag=", r.version, r.level, r.extra)
}

// model is the cluster as the operator expects it.
type model struct {
	installed bool
	release
	// completed holds what each completed revision has installed, by its number.
	completed map[int]release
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
	rerun := s.ok(fmt.Sprintf("install --upgrade --allow-downgrade --version %d.0.0", s.version))
	rerun.readOnly()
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
	s.has("ConfigMap/conf", fmt.Sprintf("data: {version: %s, level: %s}", version, s.level))
	s.has("Deployment/web", container(fmt.Sprintf(`image: "web:%d"`, s.version)))
	s.has("Widget/main", fmt.Sprintf("spec: {size: %d}", s.version))
	s.has("ClusterRole/NS", "metadata: {labels: {version: "+version+"}}")
	s.has("ValidatingWebhookConfiguration/NS", "webhooks: [{name: NS.example.com}]")
	s.has("ConfigMap/schema", "data: {version: "+version+"}")
	wanted := map[string]bool{"extra": s.extra}
	for v := 1; v <= sequenceVersions; v++ {
		wanted[fmt.Sprintf("only-in-%d", v)] = v == s.version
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
	s.completed[revisions[len(revisions)-1].Revision] = r
}

func (s *sequence) history() (revisions []installer.Revision) {
	s.ok("history -o json").decode(&revisions)
	return revisions
}
