package object

// ServerMetadata is what the server keeps about an object, as opposed to the object.
var ServerMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
	"deletionTimestamp", "deletionGracePeriodSeconds",
}

// LastAppliedAnnotation is where 'kubectl apply' keeps the manifest that it last sent.
const LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// Bookkeeping are the annotations in which tools and controllers keep notes about one live object.
var Bookkeeping = []string{
	LastAppliedAnnotation, "deployment.kubernetes.io/revision",
	InstallAnnotation, RevisionAnnotation, EventAnnotation,
}

// AsManifest returns the object without what 'kubectl get' shows of the one live object that it was saved from.
// A server accepts some of that in a dry run, and refuses it in the write.
func (o Object) AsManifest() Object {
	if o.UID()+o.ResourceVersion() != "" { // any other status is the author's, and some custom resources need one
		o = o.With(nil, "status")
	}
	for _, key := range ServerMetadata {
		o = o.With(nil, "metadata", key)
	}
	for _, key := range Bookkeeping {
		if o.Annotation(key) != "" {
			o = o.WithAnnotation(key, "")
		}
	}
	return o
}
