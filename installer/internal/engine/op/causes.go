package op

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file tells, while a wait goes on, what holds it up.

const (
	// lookAgain is the time between two looks at the pods.
	lookAgain = 1500 * time.Millisecond
	// causeLines bounds the lines about one object, and crashLines those of its log among them.
	causeLines, crashLines = 8, 4
	// hookLines bounds what is shown of one hook's log.
	hookLines = 100
	// heldHookPatience is how long pods may take before it is worth saying that a hook waits for them.
	heldHookPatience = 4 * time.Second
)

// commentary is what one wait has to say.
type commentary struct {
	env *Env
	// next is when the pods are looked at again, and causes what was seen last.
	next   time.Time
	causes map[object.ID]health.Explanation
	// looked counts the objects that have had their turn.
	looked int
	// shown counts the lines of each hook's container that have been passed on, and all those of the hook.
	shown map[string]int
	all   int
}

func newCommentary(env *Env) *commentary {
	return &commentary{env: env, next: time.Now().Add(2 * patience), shown: map[string]int{}, causes: map[object.ID]health.Explanation{}}
}

func (e *Env) explainer() health.Explainer {
	return health.Explainer{Client: e.Client, Mask: e.Mask, ShowSecrets: e.ShowSecrets}
}

// on is the lines to put below what is waited for, each after a line end.
func (c *commentary) on(ctx context.Context, laggards []laggard) string {
	if time.Now().After(c.next) {
		c.look(ctx, laggards)
		c.next = time.Now().Add(lookAgain)
	}
	var text strings.Builder
	named := 0
	for _, l := range c.worstFirst(laggards) {
		if lines := c.causes[l.step.ID].Lines; len(lines) > 0 && named < maxCauses {
			named++
			text.WriteString("\n  " + strings.Join(lines[:min(len(lines), causeLines)], "\n  "))
		}
	}
	return text.String()
}

// worstFirst puts the objects that more time will not help before the others.
func (c *commentary) worstFirst(laggards []laggard) []laggard {
	mayRecover := func(l laggard) bool { return c.causes[l.step.ID].Remedy == "" }
	return slices.Concat(slices.DeleteFunc(slices.Clone(laggards), mayRecover), slices.DeleteFunc(slices.Clone(laggards), func(l laggard) bool { return !mayRecover(l) }))
}

// maxWatched bounds the objects that one look explains, which take turns. maxCauses bounds those that are shown.
const maxWatched, maxCauses = 20, 10

func (c *commentary) look(ctx context.Context, laggards []laggard) {
	first := c.looked % len(laggards)
	laggards = slices.Concat(laggards[first:], laggards[:first])[:min(len(laggards), maxWatched)]
	c.looked += len(laggards)
	causes := make([]health.Explanation, len(laggards))
	_ = parallel.Each(len(laggards), maxWatched, func(i int) error {
		if l := laggards[i]; l.live != nil && !l.isSilent {
			causes[i] = c.env.explainer().Causes(ctx, l.live, crashLines)
		}
		return nil
	})
	for i, l := range laggards {
		c.causes[l.step.ID] = causes[i]
		if l.step.Want == decide.Executed {
			c.passOnLog(ctx, l.live)
		}
	}
}

// passOnLog reports the lines that a hook has written since the last time.
func (c *commentary) passOnLog(ctx context.Context, hook object.Object) {
	if hook == nil || c.all > hookLines {
		return
	}
	pods, _ := health.PodsOf(ctx, c.env.Client, hook)
	for _, pod := range slices.Backward(pods) {
		for container, log := range c.env.explainer().LogsFromStart(ctx, pod) {
			key := pod.UID() + "/" + container
			for ; c.shown[key] < len(log) && c.all <= hookLines; c.shown[key]++ {
				line := fmt.Sprintf("%.400s", log[c.shown[key]])
				if c.all++; c.all > hookLines {
					line = "... the rest is in: kubectl logs " + pod.ID().ForKubectl()
				}
				c.env.Report(Event{Code: code.HookLog, Object: hook.ID(), Detail: line})
			}
		}
	}
}

// board joins what the waits of a run have to say, since those of several parts go on at the same time.
type board struct {
	mu    sync.Mutex
	waits []*string
	told  string
}

// post sets what one wait is for. With "" the wait has ended.
func (b *board) post(wait *string, awaited string, report func(Event)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.waits, wait) {
		b.waits = append(b.waits, wait)
	}
	*wait = awaited
	b.waits = slices.DeleteFunc(b.waits, func(w *string) bool { return *w == "" })
	var heads, causes []string
	for _, w := range b.waits[:min(len(b.waits), maxExplained)] {
		lines := strings.Split(*w, "\n")
		heads, causes = append(heads, lines[0]), append(causes, lines[1:]...)
	}
	text := strings.Join(append([]string{strings.Join(slices.Compact(heads), ", ")}, causes...), "\n")
	if text != b.told && text != "" {
		report(Event{Code: code.Waiting, Detail: text})
	}
	b.told = text
}
