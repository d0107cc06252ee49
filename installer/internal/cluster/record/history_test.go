package record

import (
	"fmt"
	"strings"
	"testing"
)

// historyOf numbers revisions from 1. Each is ACTION for a completed one, or ACTION:STATUS.
func historyOf(text string) *History {
	h := &History{}
	for i, word := range strings.Fields(text) {
		action, status, unfinished := strings.Cut(word, ":")
		if !unfinished {
			status = string(Complete)
		}
		h.Revisions = append(h.Revisions, &Revision{Summary: Summary{Number: i + 1, Action: Action(action), Status: Status(status)}})
	}
	return h
}

// numbers has 0 for nil.
func numbers(revisions ...*Revision) string {
	all := make([]int, len(revisions))
	for i, r := range revisions {
		if r != nil {
			all[i] = r.Number
		}
	}
	return fmt.Sprint(all)
}

func TestWhichRevisionsCount(t *testing.T) {
	for _, test := range []struct{ history, current, latestCompletedInstalledActive string }{
		{"", "[]", "[0 0 0 0]"},
		{"install:failed install:pending", "[1 2]", "[2 0 0 2]"},
		{"install upgrade:failed upgrade", "[3]", "[3 3 3 3]"},
		{"install upgrade upgrade:failed upgrade:pending", "[2 3 4]", "[4 2 2 4]"},
		{"install uninstall:pending", "[1 2]", "[2 1 1 2]"},
		{"install uninstall", "[2]", "[2 2 0 0]"},
		{"install uninstall install:pending", "[2 3]", "[3 2 0 3]"},
	} {
		h := historyOf(test.history)
		if got := numbers(h.Current()...); got != test.current {
			t.Errorf("%q: current: got %s, want %s", test.history, got, test.current)
		}
		if got := numbers(h.Latest(), h.Completed(), h.Installed(), h.Active()); got != test.latestCompletedInstalledActive {
			t.Errorf("%q: latest, completed, installed, active: got %s, want %s", test.history, got, test.latestCompletedInstalledActive)
		}
	}
}

func TestRollbackTarget(t *testing.T) {
	for _, test := range []struct {
		history                string
		latestRestores, number int
		want                   string
	}{
		{history: "", want: "not installed"},
		{history: "install", want: "no earlier completed revision"},
		{history: "install upgrade upgrade", want: "[2]"},
		{history: "install upgrade upgrade:failed", want: "[2]"},
		{history: "install upgrade:failed upgrade", want: "[1]"},
		{history: "install uninstall install", want: "[1]"},
		{history: "install upgrade rollback", latestRestores: 1, want: "[2]"},
		{history: "install upgrade rollback:pending", latestRestores: 1, want: "[1]"},
		{history: "install upgrade upgrade", number: 1, want: "[1]"},
		{history: "install upgrade:failed upgrade", number: 2, want: "revision 2 is no completed"},
		{history: "install uninstall install", number: 2, want: "revision 2 is no completed"},
		{history: "install upgrade", number: 7, want: "no revision 7"},
	} {
		h := historyOf(test.history)
		if test.latestRestores != 0 {
			h.Latest().Restores = test.latestRestores
		}
		r, err := h.RollbackTarget(test.number)
		got := numbers(r)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
