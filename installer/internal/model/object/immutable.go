package object

import "slices"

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

func bothSet(field ...string) func(from, to Object) bool {
	return func(from, to Object) bool { return from.Get(field...) != nil && to.Get(field...) != nil }
}

// firstChanges is for a list that may gain or lose a second element.
func firstChanges(field ...string) func(from, to Object) bool {
	return func(from, to Object) bool {
		before, after := from.Strings(field...), to.Strings(field...)
		return len(before) > 0 && len(after) > 0 && before[0] != after[0]
	}
}

func haveAddresses(from, to Object) bool {
	return from.Str("spec", "type") != "ExternalName" && to.Str("spec", "type") != "ExternalName"
}

// addressChanges reports whether a Service becomes headless or stops being so, or pins another cluster IP.
func addressChanges(from, to Object) bool {
	before, after := from.Str("spec", "clusterIP"), to.Str("spec", "clusterIP")
	eitherIsHeadless, bothArePinned := before == "None" || after == "None", before != "" && after != ""
	return haveAddresses(from, to) && (eitherIsHeadless || bothArePinned)
}

func primaryAddressChanges(from, to Object) bool {
	changes := firstChanges("spec", "clusterIPs")(from, to) || firstChanges("spec", "ipFamilies")(from, to)
	return haveAddresses(from, to) && changes
}

func scopesChange(from, to Object) bool {
	sorted := func(quota Object) []string { return slices.Sorted(slices.Values(quota.Strings("spec", "scopes"))) }
	return !slices.Equal(sorted(from), sorted(to))
}

// podChangesForGood reports whether a pod changes in more than its images, a shorter deadline, more tolerations and fewer gates.
func podChangesForGood(from, to Object) bool {
	fixedPart := func(pod Object) Object {
		spec := pod.Map("spec").With(nil, "tolerations").With(nil, "schedulingGates").With(nil, "activeDeadlineSeconds")
		return spec.RewriteContainers([]string{"image"}, func(any) any { return "" })
	}
	lacksSome := func(list string, of, in Object) bool {
		return slices.ContainsFunc(of.List("spec", list), func(element any) bool {
			return !slices.ContainsFunc(in.List("spec", list), func(other any) bool { return Equal(element, other) })
		})
	}
	before, after := from.Int("spec", "activeDeadlineSeconds"), to.Int("spec", "activeDeadlineSeconds")
	livesLonger := before != 0 && (after == 0 || after > before)
	return !Equal(fixedPart(from), fixedPart(to)) || lacksSome("tolerations", from, to) || lacksSome("schedulingGates", to, from) || livesLonger
}

func staysLoadBalancer(from, to Object) bool {
	return from.Str("spec", "type") == "LoadBalancer" && to.Str("spec", "type") == "LoadBalancer"
}
