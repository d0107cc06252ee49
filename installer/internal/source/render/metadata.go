package render

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
)

// addMetadata puts the operator's labels and annotations on each object.
func (r *Release) addMetadata(metadata settings.Metadata) error {
	labelled, err := Relabelled(r.Objects(), settings.Metadata{}, metadata)
	for i, o := range labelled {
		r.Manifests[i].Object = o
	}
	return err
}

// Relabelled gives objects other labels and annotations of the operator's than they have, and so the templates of their
// Jobs and pods. Claim templates are left alone, because they are immutable.
func Relabelled(objects []object.Object, from, to settings.Metadata) ([]object.Object, error) {
	if maps.Equal(from.Labels, to.Labels) && maps.Equal(from.Annotations, to.Annotations) {
		return objects, nil
	}
	all := make([]object.Object, len(objects))
	for i, o := range objects {
		all[i] = to.AddTo(from.RemoveFrom(withOwnSelector(o)))
		for depth, field := range o.PodSpecPath() {
			if template := o.PodSpecPath()[:depth+1]; field == "template" || field == "jobTemplate" {
				all[i] = to.AddTo(from.RemoveFrom(all[i], template...), template...)
			}
		}
		if selecting := lostSelector(objects, o, all[i]); selecting != nil {
			return nil, fmt.Errorf("%s would take the pods of %s out of the selector of %s; choose another key", option.Labels, o.ID(), selecting.ID())
		}
	}
	return all, nil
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
