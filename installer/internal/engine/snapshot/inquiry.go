package snapshot

import (
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Inquiry looks up answers, and notes the questions that have none yet. Those get the zero answer,
// and whatever is decided while one is open is thrown away.
type Inquiry struct {
	Answers Answers
	Open    []Question
}

// IsOpen reports whether a question awaits its answer.
func (q *Inquiry) IsOpen() bool { return len(q.Open) > 0 }

func ask[A any](q *Inquiry, question Question) A {
	answer, isAnswered := q.Answers[question.Key()].(A)
	if !isAnswered {
		q.Open = append(q.Open, question)
	}
	return answer
}

// DryRun is what the server makes of a manifest, or nil if it refuses.
func (q *Inquiry) DryRun(ref kube.Ref, manifest object.Object) object.Object {
	question := DryRun{ref, manifest}
	answer, _ := q.Answers[question.Key()].(DryRunAnswer)
	if !object.Equal(answer.Manifest, manifest) {
		q.Open = append(q.Open, question)
		return nil
	}
	return answer.Result
}

// FailingWebhook names the webhook that cannot be called for a request, or is "".
func (q *Inquiry) FailingWebhook(trial Trial) string { return ask[string](q, trial) }

// OtherRecord is the record of another installation.
func (q *Inquiry) OtherRecord(other record.Installation) RecordAnswer {
	return ask[RecordAnswer](q, OtherRecord{other})
}

// Neighbours are the other installations.
func (q *Inquiry) Neighbours() []record.Installation {
	return ask[[]record.Installation](q, Neighbours{})
}

// HelmRelease is what Helm has stored.
func (q *Inquiry) HelmRelease(release adopt.Release) HelmAnswer {
	return ask[HelmAnswer](q, HelmRelease{release})
}

// EarlierVersions is the bundle's versions as the run's settings render them: the one that is named, or all.
func (q *Inquiry) EarlierVersions(only string) []adopt.Version {
	return ask[[]adopt.Version](q, EarlierVersions{only})
}

// EarlierRevisions is every revision that the record keeps, with its content.
func (q *Inquiry) EarlierRevisions() []*record.Revision {
	return ask[[]*record.Revision](q, EarlierRevisions{})
}

// Contents lists a collection that goes along with an object.
func (q *Inquiry) Contents(of object.ID, collection kube.Ref) ContentsAnswer {
	return ask[ContentsAnswer](q, Contents{of, collection})
}

// RunningPods is what the pods of a namespace use.
func (q *Inquiry) RunningPods(namespace string) PodsAnswer {
	return ask[PodsAnswer](q, RunningPods{namespace})
}

// ClusterWebhooks is all the admission webhooks that there are.
func (q *Inquiry) ClusterWebhooks() []object.Webhook {
	return ask[[]object.Webhook](q, ClusterWebhooks{})
}

// Claims is the claims of a namespace.
func (q *Inquiry) Claims(namespace string) ClaimsAnswer {
	return ask[ClaimsAnswer](q, Claims{namespace})
}

// Growth is what the server says to a claim's new size.
func (q *Inquiry) Growth(claim object.ID, size string) GrowthAnswer {
	return ask[GrowthAnswer](q, Growth{claim, size})
}

// DataOwners is what owns data in a namespace.
func (q *Inquiry) DataOwners(namespace string) DataOwnersAnswer {
	return ask[DataOwnersAnswer](q, DataOwners{namespace})
}
