package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about objects that the cluster makes by itself. A bundle that holds one patches it.

// isDefaultAccount matches the account that every namespace has, which is never deleted.
func isDefaultAccount(id object.ID) bool {
	return id.Type() == object.ServiceAccount && id.Name == "default"
}

// isUnclaimed reports whether the live object is the cluster's work alone, and no installation has written to it.
func (s *Step) isUnclaimed() bool {
	if s.Live == nil || s.Live.Mark().Install != "" {
		return false
	}
	return isDefaultAccount(s.ID) || isAggregated(s.Manifest) && isAggregationLeftover(s.Live)
}

func isAggregated(role object.Object) bool {
	return role.Type() == object.ClusterRole && role["aggregationRule"] != nil
}

// isAggregationLeftover matches a ClusterRole that the aggregation controller has made again, by applying
// its rules just after it was deleted.
func isAggregationLeftover(role object.Object) bool {
	managers := role.Maps("metadata", "managedFields")
	byAnother := slices.ContainsFunc(managers, func(entry object.Object) bool { return entry["manager"] != "clusterrole-aggregation-controller" })
	holdsNothing := len(role.List("rules")) == 0 && len(role.Labels()) == 0
	return !isAggregated(role) && !byAnother && (len(managers) > 0 || holdsNothing)
}

// bare is an object that has only its name.
func bare(o object.Object) object.Object {
	return object.Object{"apiVersion": o["apiVersion"], "kind": o["kind"]}.With(o.Name(), "metadata", "name").With(o.Get("metadata", "namespace"), "metadata", "namespace")
}
