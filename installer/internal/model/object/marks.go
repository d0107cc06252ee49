package object

import (
	"strconv"
)

// KeepAnnotation, "true" or "false", decides whether pruning leaves the object in place. A bundle sets it.
const KeepAnnotation = "davit/keep"

// Annotations that davit writes. They are part of the stored format.
const (
	// InstallAnnotation is NAMESPACE/NAME of the installation that owns the object.
	InstallAnnotation = "davit/install"
	// RevisionAnnotation is the revision that last wrote the object.
	RevisionAnnotation = "davit/revision"
	// RetiringAnnotation lists the versions that a CRD holds only until its objects are migrated.
	RetiringAnnotation = "davit/retiring"
	// EventAnnotation is the event for which a hook's Job was created.
	EventAnnotation = "davit/event"
	// RegeneratedAnnotation, in a pod template, changes when values that the pods read are made anew.
	RegeneratedAnnotation = "davit/regenerated"
)

// RestartedAnnotation, in a pod template, is the one that 'kubectl rollout restart' sets.
const RestartedAnnotation = "kubectl.kubernetes.io/restartedAt"

// RecordLabel says which part of an installation's record an object is.
const RecordLabel = "davit/record"

// OrphanLabel tags what a workload leaves behind while it is being replaced.
const OrphanLabel = "davit/orphan"

// Field managers. Writes that carry an operator's edit use their own, so that a field
// owned by Manager is known to hold the bundle's value or what the server made of it.
const (
	Manager       = "davit"
	MergedManager = "davit-merged"
)

// Mark says which installation and revision last wrote an object.
type Mark struct {
	Install  string
	Revision int
}

// Mark is the object's mark; the zero Mark if it has none.
func (o Object) Mark() Mark {
	revision, _ := strconv.Atoi(o.Annotation(RevisionAnnotation))
	return Mark{Install: o.Annotation(InstallAnnotation), Revision: revision}
}

// WithMark returns a copy that carries the mark.
func (o Object) WithMark(m Mark) Object {
	return o.WithAnnotation(InstallAnnotation, m.Install).WithAnnotation(RevisionAnnotation, strconv.Itoa(m.Revision))
}
