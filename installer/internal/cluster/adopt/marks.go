package adopt

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about how Helm marks the objects of a release.

const (
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel      = "app.kubernetes.io/managed-by"
	helmsManager        = "helm"
)

// Release names a Helm release.
type Release struct{ Namespace, Name string }

// ReleaseOf is the Helm release that an object names, or the zero Release.
func ReleaseOf(o object.Object) Release {
	return Release{o.Annotation(namespaceAnnotation), o.Annotation(nameAnnotation)}
}

// Marked is an object with the label and the annotations by which Helm knows it for the release's.
func (r Release) Marked(o object.Object) object.Object {
	return o.WithAnnotation(nameAnnotation, r.Name).WithAnnotation(namespaceAnnotation, r.Namespace).With("Helm", "metadata", "labels", managedByLabel)
}

// WrittenByHelmSince reports whether Helm may have changed an object at some time or later.
func WrittenByHelmSince(live object.Object, since time.Time) bool {
	return slices.ContainsFunc(live.Maps("metadata", "managedFields"), func(entry object.Object) bool {
		at, _ := time.Parse(time.RFC3339, entry.Str("time"))
		return strings.HasPrefix(entry.Str("manager"), helmsManager) && !at.Before(since.Truncate(time.Second))
	})
}

// Unmarking is the patch that takes our marks off a live object.
func Unmarking(live object.Object) object.Object {
	annotations := map[string]any{object.InstallAnnotation: nil, object.RevisionAnnotation: nil, object.ChartHookAnnotation: nil, object.EventAnnotation: nil}
	return object.Object{"metadata": map[string]any{"resourceVersion": live.ResourceVersion(), "annotations": annotations}}
}

// HandingOver is the patch that also gives the object to the release, with the fields that we have set. Else Helm could never remove those.
func (r Release) HandingOver(live object.Object) (object.Object, error) {
	patch := r.Marked(Unmarking(live))
	upgraded := &unstructured.Unstructured{Object: live.Clone()}
	if err := csaupgrade.UpgradeManagedFields(upgraded, sets.New(object.Manager, object.MergedManager), helmsManager); err != nil {
		return nil, err
	}
	return patch.With(object.Object(upgraded.Object).Get("metadata", "managedFields"), "metadata", "managedFields"), nil
}
