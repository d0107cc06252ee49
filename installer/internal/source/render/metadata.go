package render

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
)

// addMetadata puts the operator's labels and annotations on each object, and on the templates of its Jobs and pods.
// Claim templates are left alone, because they are immutable.
func (r *Release) addMetadata(metadata settings.Metadata) error {
	if !metadata.HasMetadata() {
		return nil
	}
	before := r.Objects()
	for i, o := range before {
		labelled := metadata.AddTo(withOwnSelector(o))
		for depth, field := range o.PodSpecPath() {
			if field == "template" || field == "jobTemplate" {
				labelled = metadata.AddTo(labelled, o.PodSpecPath()[:depth+1]...)
			}
		}
		if selecting := lostSelector(before, o, labelled); selecting != nil {
			return fmt.Errorf("%s would take the pods of %s out of the selector of %s; choose another key", option.Labels, o.ID(), selecting.ID())
		}
		r.Manifests[i].Object = labelled
	}
	return nil
}

// withOwnSelector keeps the server from making a ReplicationController's selector of all its pods' labels.
func withOwnSelector(o object.Object) object.Object {
	if o.Type().Group != "" || !o.Traits().Replicated || o.Selector() != nil {
		return o
	}
	return o.With(o.PodTemplate().Get("metadata", "labels"), "spec", "selector")
}

// lostSelector finds an object that selects a workload's pods as they were, and not as they are labelled now.
func lostSelector(all []object.Object, workload, labelled object.Object) object.Object {
	if workload.PodSpecPath() == nil {
		return nil
	}
	was, is := workload.PodLabels(), labelled.PodLabels()
	for _, o := range all {
		selector := o.Selector()
		losesPods := selector != nil && selector.Matches(was) && !selector.Matches(is)
		if o.Namespace() == workload.Namespace() && (losesPods || matchesChangedLabel(o, was, is)) {
			return o
		}
	}
	return nil
}

// matchesChangedLabel looks at the selectors further inside an object, as of a NetworkPolicy or an affinity.
func matchesChangedLabel(o object.Object, was, is labels.Set) bool {
	for key, value := range was {
		if is[key] == value {
			continue
		}
		for at, matched := range o.Leaves() {
			if matched == value && strings.HasSuffix(at.Path, "/matchLabels/"+key) {
				return true
			}
		}
	}
	return false
}
