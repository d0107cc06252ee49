package plan

import "github.com/davit/davit/installer/internal/model/object"

// The cluster makes the account "default" in every namespace. A bundle that holds it patches it, and never deletes it.

func isDefaultAccount(id object.ID) bool {
	return id.Type() == object.ServiceAccount && id.Name == "default"
}

// isUnclaimedDefaultAccount reports whether the live object is that account, and no installation has written to it.
func (s *Step) isUnclaimedDefaultAccount() bool {
	return isDefaultAccount(s.ID) && s.Live != nil && s.Live.Mark().Install == ""
}

func bareAccount(id object.ID) object.Object {
	return object.Object{"apiVersion": "v1", "kind": id.Kind}.With(object.Object{"name": id.Name, "namespace": id.Namespace}, "metadata")
}
