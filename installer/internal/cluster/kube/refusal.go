package kube

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// This file is the one place that reads an API server's messages. Admission has no typed causes, so the
// part that has refused a request can only be told by the form of its message. Each form is matched from its
// beginning, where an object's name or a webhook's own words cannot pass for it.

// Reason is the part of the API server that has refused a request.
type Reason int

// The reasons.
const (
	// OtherReason also stands for no error, and for a server that has not answered.
	OtherReason Reason = iota
	// WebhookDown means that an admission webhook could not be called, and ConversionDown that a conversion webhook could not.
	WebhookDown
	ConversionDown
	// Policy is an admission webhook or an admission policy that has said no.
	Policy
	// NoDryRun is a webhook with side effects, which is not called in a dry run.
	NoDryRun
	// RBAC means that the user lacks the verb, and Escalation that a role or a binding would grant more than the user holds.
	RBAC
	Escalation
	// Quota is a ResourceQuota with no room, and QuotaUncounted one that its controller has yet to count.
	Quota
	QuotaUncounted
	PodSecurity
	LimitRange
	// Allocated is a node port or an address that another Service has.
	Allocated
	// MissingObject is a namespace, a role, an account or a class that the object names.
	MissingObject
)

// Refusal is what a failed request's status says.
type Refusal struct {
	Reason Reason
	// Name is that of the webhook or policy, or of the missing object. For a conversion it is the group and the kind, as "Widget.example.com".
	Name string
	// Resource is the plural of the object that was refused, if the status names it.
	Resource string
	// Detail is the message without its lead, which only names that object.
	Detail string
}

// lead is how a message begins that is about one object.
var lead = regexp.MustCompile(`^(?:Internal error occurred: |\S+ (?:"[^"]*" )?is (?:forbidden|invalid): )`)

// forms are tried in order, on the message without its lead.
var forms = []struct {
	reason Reason
	form   *regexp.Regexp
}{
	{NoDryRun, regexp.MustCompile(`^admission webhook "([^"]+)" does not support dry run`)},
	{Policy, regexp.MustCompile(`^admission webhook "([^"]+)" denied the request`)},
	{Policy, regexp.MustCompile(`^(?:Validating|Mutating)?(?:Admission)?[Pp]olicy '([^']+)'.* denied request`)},
	{WebhookDown, regexp.MustCompile(`^failed calling webhook "([^"]+)"`)},
	{RBAC, regexp.MustCompile(`^User "[^"]*" cannot \S+ resource `)},
	{Escalation, regexp.MustCompile(`^user "[^"]*" .*is attempting to grant RBAC permissions`)},
	{Quota, regexp.MustCompile(`^exceeded quota: ([^,]+),`)},
	{QuotaUncounted, regexp.MustCompile(`^status unknown for quota: ([^,]+)`)},
	{PodSecurity, regexp.MustCompile(`^violates PodSecurity `)},
	// These stand among other causes, or behind the words of whichever layer has passed them on.
	{ConversionDown, regexp.MustCompile(`conversion webhook for ([^/ ]+)/[^,]+, Kind=(\w+)`)},
	{LimitRange, regexp.MustCompile(`usage per (?:Container|Pod|PersistentVolumeClaim) is|limit to request ratio|must be less than or equal to \S+ limit`)},
	{Allocated, regexp.MustCompile(`is already allocated`)},
	{MissingObject, regexp.MustCompile(`"([^"]+)" (?:was )?not found|with name (\S+) was found`)},
}

// RefusalOf reads an error of a request.
func RefusalOf(err error) Refusal {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return Refusal{}
	}
	r := Refusal{Detail: lead.ReplaceAllString(status.ErrStatus.Message, "")}
	if details := status.ErrStatus.Details; details != nil {
		r.Resource = details.Kind
	}
	for _, known := range forms {
		if found := known.form.FindStringSubmatch(r.Detail); found != nil {
			names := slices.DeleteFunc(found[1:], func(name string) bool { return name == "" })
			slices.Reverse(names)
			r.Reason, r.Name = known.reason, strings.Join(names, ".")
			break
		}
	}
	return r
}

// RefusedBy reports whether a request was refused for one of some reasons.
func RefusedBy(err error, reasons ...Reason) bool {
	return slices.Contains(reasons, RefusalOf(err).Reason)
}

// LacksDefault reports whether a LimitRange has refused a pod for a request or a limit that it leaves out.
func (r Refusal) LacksDefault() bool {
	return r.Reason == LimitRange && strings.Contains(r.Detail, "is specified")
}

// Mentions reports whether the message has a name as a word of its own. It can improve a remedy, and is no ground for a decision.
func (r Refusal) Mentions(name string) bool {
	words := strings.FieldsFunc(r.Detail, func(c rune) bool { return strings.ContainsRune(` "'/,:;()[]`, c) })
	return slices.Contains(words, name) || slices.Contains(words, name+".")
}

// FailedWebhook names the admission webhook that the server could not call, if that is the error.
func FailedWebhook(err error) (name string, failed bool) {
	r := RefusalOf(err)
	return r.Name, r.Reason == WebhookDown
}

// ConversionFailed reports whether the server could not call a CRD's conversion webhook.
func ConversionFailed(err error) bool { return RefusedBy(err, ConversionDown) }

// DeniedByPolicy reports whether an admission webhook or policy refused the request.
func DeniedByPolicy(err error) bool { return RefusedBy(err, Policy) }

// DeniedByRBAC reports whether the user lacks the verb.
func DeniedByRBAC(err error) bool { return Code(err) == http.StatusForbidden && RefusedBy(err, RBAC) }

// ExceedsQuota reports whether a ResourceQuota has no room for the request, or has yet to count.
func ExceedsQuota(err error) bool { return RefusedBy(err, Quota, QuotaUncounted) }
