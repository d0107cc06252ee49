package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file has a scene answer all that making a plan reads.

// api serves the usual kinds, and those of the live CRDs.
func (s *scene) api() *kube.API {
	api := &kube.API{Version: "v1.34.0", Kinds: map[object.Type][]kube.Resource{}}
	for _, t := range []object.Type{
		object.Namespace, object.CRD, object.ConfigMap, object.Secret, object.Claim, object.ServiceAccount, object.Role, object.RoleBinding,
		object.Service, object.Deployment, object.StatefulSet, object.DaemonSet, object.Job, object.Pod, object.ValidatingWebhooks,
		object.MutatingWebhooks, object.ClusterRole, object.Ingress,
	} {
		api.Kinds[t] = []kube.Resource{{GVK: t.WithVersion("v1"), Plural: strings.ToLower(t.Kind) + "s", Namespaced: !object.TraitsOf(t).ClusterScoped}}
	}
	for id, o := range s.live {
		if !id.IsCRD() {
			continue
		}
		for _, version := range o.Maps("spec", "versions") {
			api.Kinds[o.Defines()] = append(api.Kinds[o.Defines()], kube.DefinedBy(o, version.Str("name")))
		}
	}
	return api
}

func (s *scene) Objects(_ context.Context, reads []snapshot.Read) (snapshot.Objects, error) {
	seen := snapshot.Objects{}
	for _, read := range reads {
		seen[read.ID] = snapshot.Observed{Live: s.live[read.ID]}
	}
	return seen, nil
}

func (s *scene) Lookup(_ context.Context, ref kube.Ref) ([]object.Object, error) {
	var found []object.Object
	for _, id := range slices.SortedFunc(maps.Keys(s.live), object.ID.Compare) {
		isInNamespace, hasName := ref.Namespace == "" || ref.Namespace == id.Namespace, ref.Name == "" || ref.Name == id.Name
		if id.Type() == ref.GVK.GroupKind() && isInNamespace && hasName {
			found = append(found, s.live[id])
		}
	}
	return found, nil
}

func (s *scene) Revision(_ context.Context, _ record.Installation, r *record.Revision) (*record.Revision, error) {
	return r, nil
}

func (s *scene) HelmRelease(context.Context, adopt.Release, bool) (adopt.Stored, error) {
	return adopt.Stored{}, nil
}

func (s *scene) Answer(_ context.Context, questions []snapshot.Question) (snapshot.Answers, error) {
	answers := snapshot.Answers{}
	for _, q := range questions {
		answers[q.Key()] = s.answer(q)
	}
	return answers, nil
}

func (s *scene) answer(question snapshot.Question) any {
	switch q := question.(type) {
	case snapshot.DryRun:
		return snapshot.DryRunAnswer{Manifest: q.Manifest}
	case snapshot.Trial:
		for _, words := range s.answers("down") {
			return words[0]
		}
		return ""
	case snapshot.Neighbours:
		var neighbours []record.Installation
		for _, words := range s.answers("installation") {
			neighbours = append(neighbours, record.Named(words[0]))
		}
		return neighbours
	case snapshot.OtherRecord:
		return s.otherRecord(q.Installation)
	case snapshot.RunningPods:
		return s.runningPods()
	case snapshot.ClusterWebhooks:
		var hooks []object.Webhook
		for _, id := range slices.SortedFunc(maps.Keys(s.live), object.ID.Compare) {
			hooks = append(hooks, s.live[id].Webhooks()...)
		}
		return hooks
	case snapshot.Contents:
		var contents snapshot.ContentsAnswer
		found, _ := s.Lookup(s.t.Context(), q.Collection)
		for _, o := range found {
			contents.Items = append(contents.Items, snapshot.ItemOf(o))
		}
		return contents
	case snapshot.Claims:
		claims, _ := s.Lookup(s.t.Context(), kube.Claims.In(q.Namespace))
		return snapshot.ClaimsAnswer{Items: claims}
	case snapshot.Growth:
		return snapshot.GrowthAnswer{}
	case snapshot.DataOwners:
		owners := snapshot.DataOwnersAnswer{Owns: map[string]object.ID{}}
		claims, _ := s.Lookup(s.t.Context(), kube.Claims.In(q.Namespace))
		for _, claim := range claims {
			for _, uid := range snapshot.ItemOf(claim).Owners {
				owners.Owns[uid] = claim.ID()
			}
		}
		return owners
	case snapshot.EarlierRevisions:
		return s.history.Revisions
	}
	s.t.Fatalf("no answer to %#v", question)
	return nil
}

func (s *scene) runningPods() (found snapshot.PodsAnswer) {
	pods, _ := s.Lookup(s.t.Context(), kube.Pods.In(""))
	for _, pod := range pods {
		found.Pods = append(found.Pods, snapshot.PodUse{Makers: pod.Makers(), Needs: pod.PodNeeds()})
	}
	return found
}

// answers lists the further words of each line of the answers that begins with a word.
func (s *scene) answers(first string) [][]string {
	var found [][]string
	for _, line := range s.lines("answers") {
		if words := strings.Fields(line); words[0] == first {
			found = append(found, words[1:])
		}
	}
	return found
}

func (s *scene) otherRecord(other record.Installation) snapshot.RecordAnswer {
	history := &record.History{}
	for _, words := range s.answers("installation") {
		switch {
		case words[0] != other.String():
		case words[1] == "unreadable":
			return snapshot.RecordAnswer{Problem: "forbidden"}
		default:
			history.Revisions = []*record.Revision{s.parseRevision("1 " + words[1] + " install complete")}
		}
	}
	return snapshot.RecordAnswer{History: history}
}
