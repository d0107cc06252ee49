package health

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is for a wait that still goes on.

// Causes is what Explain says, less all that is normal for pods that are starting, and with at most some lines of a log.
func (e Explainer) Causes(ctx context.Context, o object.Object, logLines int) Explanation {
	e.isBrief, e.briefLogLines = true, logLines
	return e.Explain(ctx, o)
}

// LogsFromStart yields the first whole lines of each container that has started, masked.
func (e Explainer) LogsFromStart(ctx context.Context, pod object.Object) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		mask := sync.OnceValue(func() object.Mask { return e.MaskFor(ctx, pod) })
		for _, status := range containerStatuses(pod) {
			hasEnded := status.Map("state", "terminated") != nil
			if !hasEnded && status.Map("state", "running") == nil {
				continue
			}
			log, err := e.Client.Logs(ctx, pod, kube.LogOptions{Container: status.Str("name"), FirstBytes: firstBytes})
			if !hasEnded || len(log) >= firstBytes {
				log = log[:strings.LastIndex(log, "\n")+1] // half a line may end in half a password
			}
			if err != nil || log == "" {
				continue
			}
			if !yield(fmt.Sprint(status.Str("name"), status.Int("restartCount")), strings.Split(strings.TrimSuffix(mask().Hide(log), "\n"), "\n")) {
				return
			}
		}
	}
}

const firstBytes = 64 << 10

// holdingSidecars lists the containers that something has added to a Job's pod, and that still run when all of its own have ended.
func holdingSidecars(job, pod object.Object) []string {
	var running []string
	for _, status := range pod.Maps("status", "containerStatuses") {
		isOwn := slices.ContainsFunc(job.Containers(), func(c object.Object) bool { return c.Str("name") == status.Str("name") })
		switch hasEnded := status.Map("state", "terminated") != nil; {
		case isOwn && !hasEnded:
			return nil
		case !hasEnded:
			running = append(running, status.Str("name"))
		}
	}
	return running
}

// explainClaims says why those of an unschedulable pod are not bound.
func (e Explainer) explainClaims(ctx context.Context, pod object.Object) []string {
	var lines []string
	for _, id := range pod.NamedClaims() {
		if claim, _ := e.Client.Get(ctx, kube.Claims.At(id.Namespace, id.Name)); claim.Str("status", "phase") == "Pending" {
			lines = append(lines, fmt.Sprintf("  %s is not bound: %s", id, cmp.Or(e.whyUnbound(ctx, claim), "Pending")))
		}
	}
	return lines
}

// whyUnbound is the claim's latest event, which need not be a warning.
func (e Explainer) whyUnbound(ctx context.Context, claim object.Object) string {
	events := e.events(ctx, claim, "")
	if len(events) == 0 {
		return ""
	}
	return e.quote(events[len(events)-1].Str("message"))
}

func (e Explainer) sidecarsOf(ctx context.Context, job object.Object) []string {
	if !job.Traits().RunsToCompletion || job.JobFinished() {
		return nil
	}
	pods, _ := PodsOf(ctx, e.Client, job)
	if len(pods) == 0 {
		return nil
	}
	return holdingSidecars(job, pods[0])
}

var willNotBind = regexp.MustCompile(`not found|no persistent volumes available`)

func (e Explainer) explainClaim(ctx context.Context, claim object.Object) (why Explanation) {
	cause := e.whyUnbound(ctx, claim)
	if cause != "" {
		why.Lines = []string{fmt.Sprintf("%s is not bound: %s", claim.ID(), cause)}
	}
	if willNotBind.MatchString(cause) {
		why.Remedy = "provide its StorageClass or a volume"
	}
	return why
}
