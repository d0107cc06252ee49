package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file looks for the sequence's passwords in all that its commands have printed.

// givenPassword is the one that the operator's file has for a release.
func (r release) givenPassword() string { return "Given-" + r.level + "-Xq7Lw" }

// givenIn lists the passwords that were given for some revisions. Once its revisions are no longer kept, nothing can know such a one.
func (s *sequence) givenIn(kept []installer.Revision) (passwords []string) {
	for _, revision := range kept {
		if r, isKnown := s.completed[revision.Revision]; isKnown {
			passwords = append(passwords, r.givenPassword())
		}
	}
	return passwords
}

// plant notes every generated password that the cluster has now.
func (s *sequence) plant() {
	for _, name := range passwordSecrets {
		s.planted.Insert(s.secretValue(name, "password"))
	}
	s.planted.Insert(strings.TrimPrefix(s.secretValue("file", "conf"), "requirepass "))
	s.planted.Delete("")
}

// showsNoPassword has an event quote the passwords, runs the commands that only read, and goes through all the output so far.
func (s *sequence) showsNoPassword() {
	live := []string{s.secretValue("db", "password"), s.secretValue("file", "conf")[len("requirepass "):], s.givenPassword()}
	s.create(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: refused-%d}, type: Warning, reason: Failed, message: "refused %s",
		involvedObject: {kind: Deployment, name: web, namespace: NS, uid: %s}}`, len(s.done), strings.Join(live, " "), s.get("Deployment/web").UID()))
	latest := s.history()
	for _, command := range []string{"status", "status -o json", "edits", "edits --export", fmt.Sprint("edits --revision ", latest[len(latest)-1].Revision)} {
		s.ok(command)
	}
	for _, format := range []string{"", " -o json"} {
		s.run(fmt.Sprintf("diff --allow-downgrade --version %d.0.0 --regenerate Secret/token --set password=Other-Xq7Lw%s", s.version, format))
	}
	s.planted.Insert("Other-Xq7Lw")
	s.run("install --upgrade --allow-downgrade --dry-run --set refuse=true").exits(1)
	s.printed = append(s.printed, outcome{t: s.t, command: "report", out: s.report()})
	s.hasPrintedNoPassword(s.givenIn(latest))
}

// hasPrintedNoPassword goes through the output that is yet to be searched.
func (s *sequence) hasPrintedNoPassword(given []string) {
	for _, o := range s.printed {
		for _, password := range append(given, s.planted.UnsortedList()...) {
			o.omits(password, strings.TrimRight(object.Base64(password), "="))
		}
	}
	s.printed = nil
}

// report is the text of all the files of a report.
func (a *app) report() string {
	file := filepath.Join(a.t.TempDir(), "report.tar.gz")
	a.ok("report -o " + file)
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(file))))))))
}
