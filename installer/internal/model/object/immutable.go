package object

// Way is how a change is made.
type Way int

// The ways.
const (
	InPlace Way = iota
	// Recreate deletes the object and creates it again.
	Recreate
	// Overlap runs a Deployment's new pods beside its old ones until they are ready.
	Overlap
	// AroundPods creates the object again while its pods run on.
	AroundPods
	// Never marks a change that would cost data.
	Never
)

// Immutable is a group of fields that a server refuses to change in place, and the way round that.
type Immutable struct {
	Way Way
	// Fields are dotted paths. After "=" stands the value that an absent field has.
	Fields []string
	// When narrows the rule, if set.
	When func(from, to Object) bool
	// Warning is what the operator will notice of the replacement.
	Warning string
	// MutableSince is the minor version of Kubernetes from which the rule no longer holds.
	MutableSince uint64
}

func fields(paths ...string) []string { return paths }

func recreateFor(paths ...string) []Immutable { return []Immutable{{Way: Recreate, Fields: paths}} }

func markedImmutable(from, _ Object) bool { return from["immutable"] == true }

func wasSet(field ...string) func(from, _ Object) bool {
	return func(from, _ Object) bool { return from.Get(field...) != nil }
}

// eitherIsWorkQueue reports whether one of two Jobs sets parallelism alone, so that its completions do not default to 1.
func eitherIsWorkQueue(from, to Object) bool {
	isWorkQueue := func(job Object) bool {
		return job.Get("spec", "parallelism") != nil && job.Get("spec", "completions") == nil
	}
	return isWorkQueue(from) || isWorkQueue(to)
}

func headlessChanges(from, to Object) bool {
	bothHaveAddresses := from.Str("spec", "type") != "ExternalName" && to.Str("spec", "type") != "ExternalName"
	wasHeadless, isHeadless := from.Str("spec", "clusterIP") == "None", to.Str("spec", "clusterIP") == "None"
	return bothHaveAddresses && wasHeadless != isHeadless
}

func staysLoadBalancer(from, to Object) bool {
	return from.Str("spec", "type") == "LoadBalancer" && to.Str("spec", "type") == "LoadBalancer"
}
