package render

import (
	"fmt"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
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
			return fmt.Errorf("--label would take the pods of %s out of the selector of %s (%s); choose another key", o.ID(), selecting.ID(), selecting.Selector())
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
		if selector := o.Selector(); selector != nil && o.Namespace() == workload.Namespace() && selector.Matches(was) && !selector.Matches(is) {
			return o
		}
	}
	return nil
}
