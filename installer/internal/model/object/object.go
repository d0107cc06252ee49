// Package object holds Kubernetes objects as plain JSON values, and names them.
//
// Values are shared freely between objects and treated as immutable: clone before writing.
package object

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	jsoniter "github.com/json-iterator/go"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Object is a Kubernetes object or a mapping inside one. Reading a nil Object is safe.
type Object map[string]any

// ID identifies an object in a cluster, whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String is how output and errors name the object.
func (id ID) String() string { return fmt.Sprintf("%s '%s'", id.Kind, id.Name) }

// Ref is how flags name the object.
func (id ID) Ref() string { return id.Kind + "/" + id.Name }

// LongRef is how flags tell the object from its namesakes in other namespaces.
func (id ID) LongRef() string { return path.Join(id.Kind, id.Namespace, id.Name) }

// ForKubectl is the arguments that name the object to kubectl.
func (id ID) ForKubectl() string {
	name := strings.ToLower(id.Type().String()) + "/" + id.Name
	if id.Namespace == "" {
		return name
	}
	return "-n " + id.Namespace + " " + name
}

// Is reports whether ref, as typed in a flag, names this object: as KIND/NAME or KIND/NAMESPACE/NAME.
// KIND may be followed by its group, as in Certificate.cert-manager.io.
func (id ID) Is(ref string) bool {
	kind, name, _ := strings.Cut(ref, "/")
	sameKind := strings.EqualFold(kind, id.Kind) || strings.EqualFold(kind, id.Type().String())
	return sameKind && (name == id.Name || id.Namespace != "" && name == id.Namespace+"/"+id.Name)
}

// Type is the object's group and kind.
func (id ID) Type() Type { return Type{Group: id.Group, Kind: id.Kind} }

// Compare orders IDs by kind, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name), cmp.Compare(id.Group, other.Group))
}

// Decode reads one JSON object, keeping whole numbers as int64.
func Decode(data []byte) (Object, error) {
	var m map[string]any
	if err := decoder.Unmarshal(data, &m); err != nil {
		return nil, errors.New("it is no JSON object") // the library's error quotes the text, which may be a Secret's
	}
	return m, json.ConvertMapNumbers(m, 0)
}

// decoder is twice as fast as the standard library's, and decoding is much of an unchanged run.
var decoder = jsoniter.Config{UseNumber: true}.Froze()

// UnmarshalJSON makes objects inside other documents decode as Decode does.
func (o *Object) UnmarshalJSON(data []byte) (err error) {
	*o, err = Decode(data)
	return err
}

// GVK is the object's group, version and kind.
func (o Object) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.Str("apiVersion"), o.Str("kind"))
}

// Type is the object's group and kind.
func (o Object) Type() Type { return o.GVK().GroupKind() }

// ID is the object's identity.
func (o Object) ID() ID {
	t := o.Type()
	return ID{Group: t.Group, Kind: t.Kind, Namespace: o.Namespace(), Name: o.Name()}
}

// Name is metadata.name.
func (o Object) Name() string { return o.Str("metadata", "name") }

// Namespace is metadata.namespace.
func (o Object) Namespace() string { return o.Str("metadata", "namespace") }

// UID is metadata.uid.
func (o Object) UID() string { return o.Str("metadata", "uid") }

// ResourceVersion is metadata.resourceVersion.
func (o Object) ResourceVersion() string { return o.Str("metadata", "resourceVersion") }

// Terminating reports whether the object's deletion has begun.
func (o Object) Terminating() bool { return o.Get("metadata", "deletionTimestamp") != nil }

// AwaitedFinalizers lists the finalizers that need a controller other than those which every cluster has.
func (o Object) AwaitedFinalizers() []string {
	clusters := []string{
		"orphan", "foregroundDeletion", "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection",
		"batch.kubernetes.io/job-tracking", "customresourcecleanup.apiextensions.k8s.io",
	}
	return slices.DeleteFunc(o.Strings("metadata", "finalizers"), func(name string) bool { return slices.Contains(clusters, name) })
}

// Annotation is one annotation's value, or "".
func (o Object) Annotation(key string) string { return o.Str("metadata", "annotations", key) }

// Controller is the owner reference of the object's controller, or nil.
func (o Object) Controller() Object {
	for _, owner := range o.Maps("metadata", "ownerReferences") {
		if owner["controller"] == true {
			return owner
		}
	}
	return nil
}

// OwnedBy reports whether an owner reference names that UID.
func (o Object) OwnedBy(uid string) bool {
	return slices.ContainsFunc(o.Maps("metadata", "ownerReferences"), func(owner Object) bool { return owner["uid"] == uid })
}

// Condition is the status condition of that type, or nil.
func (o Object) Condition(conditionType string) Object {
	for _, c := range o.Maps("status", "conditions") {
		if c["type"] == conditionType {
			return c
		}
	}
	return nil
}

// Holds reports whether the status condition of that type is true.
func (o Object) Holds(conditionType string) bool {
	return o.Condition(conditionType).Str("status") == "True"
}

// ByID indexes some objects. Of several with one ID, the last counts.
func ByID(objects []Object) map[ID]Object {
	index := make(map[ID]Object, len(objects))
	for _, o := range objects {
		index[o.ID()] = o
	}
	return index
}

// IsCRD reports whether the object is a CustomResourceDefinition.
func (id ID) IsCRD() bool { return id.Type() == CRD }

// IsNamespace reports whether the object is a Namespace.
func (id ID) IsNamespace() bool { return id.Type() == Namespace }

// BareNamespace is a namespace that has only its name.
func BareNamespace(name string) Object {
	return Object{"apiVersion": "v1", "kind": "Namespace"}.With(name, "metadata", "name")
}

// defaultClassMarks are the annotations that make a StorageClass or an IngressClass the default.
var defaultClassMarks = []string{
	"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class", "ingressclass.kubernetes.io/is-default-class",
}

// IsDefaultClass reports whether a StorageClass or an IngressClass is given to the objects that name none.
func (o Object) IsDefaultClass() bool {
	return slices.ContainsFunc(defaultClassMarks, func(mark string) bool { return o.Annotation(mark) == "true" })
}
