package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file makes generated values anew, and says when that is due.

// regenerate makes the values of the objects that the request names anew, with all that they have signed.
func regenerate(in plan.Input, source *render.Source, before plan.Desired) (plan.Desired, error) {
	if len(in.Request.Regenerate) == 0 {
		return before, nil
	}
	before = keepStanding(in, source, before)
	named, err := namedObjects(in.Request.Regenerate, before.Objects)
	if err != nil {
		return before, err
	}
	once, renewed := withoutValuesOf(named, before)
	made, err := renderAnew(in, source, once, renewed)
	if err != nil {
		return before, err
	}
	replacements := byID(made.Objects)
	once = made.Once
	for _, o := range before.Objects {
		switch id, changed := o.ID(), !object.Equal(o, replacements[o.ID()]); {
		case changed && id.Traits().HoldsKeys:
			once = render.WithRegenerated(once, id)
		case !changed && slices.ContainsFunc(in.Request.Regenerate, id.Is):
			return before, fmt.Errorf("--regenerate: %s holds no generated value", id)
		}
	}
	after, err := renderRenewed(in, source, once, made, renewed)
	after.HeldKeys = maps.Clone(before.HeldKeys)
	maps.DeleteFunc(after.HeldKeys, func(id object.ID, _ []string) bool { return renewed[id] })
	return after, err
}

// renderRenewed renders with lookups that find the new values, as they will on the next run.
func renderRenewed(in plan.Input, source *render.Source, once object.Object, made plan.Desired, renewed map[object.ID]bool) (plan.Desired, error) {
	replacements := byID(made.Objects)
	source = seeing(source, func(o object.Object) object.Object {
		if replacement := replacements[o.ID()]; renewed[o.ID()] && replacement != nil {
			return shape.Of(replacement, nil).Normalize(replacement)
		}
		return o
	})
	after, err := renderDesired(in, source, once)
	rendered := byID(after.Objects)
	for _, o := range made.Objects {
		if writtenOnlyOnce := renewed[o.ID()] && rendered[o.ID()] == nil; writtenOnlyOnce {
			after.Objects = append(after.Objects, o)
		}
	}
	after.Renewed = renewed
	return after, err
}

// asApproved settles the generated values as a saved plan has.
func asApproved(in plan.Input, source *render.Source) (desired plan.Desired, err error) {
	approved := in.Request.Approval
	if desired = in.Desired; len(approved.Renewed) > 0 {
		renewed := map[object.ID]bool{}
		for _, id := range approved.Renewed {
			renewed[id] = true
		}
		if desired, err = renderAnew(in, source, approved.Once, renewed); err != nil {
			return desired, err
		}
		desired, err = renderRenewed(in, source, approved.Once, desired, renewed)
	}
	desired.HeldKeys = map[object.ID][]string{}
	for _, held := range approved.Held {
		desired.HeldKeys[held.Object] = held.Keys
	}
	return desired, err
}

func namedObjects(refs []string, objects []object.Object) ([]object.Object, error) {
	var named []object.Object
	for _, ref := range refs {
		fitting := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return !o.ID().Is(ref) })
		switch {
		case len(fitting) == 0:
			return nil, fmt.Errorf("--regenerate: this version has no object %q; name one as KIND/NAME", ref)
		case fitting[0].ID() != fitting[len(fitting)-1].ID():
			return nil, fmt.Errorf("--regenerate: %q fits several objects; name one as KIND/NAMESPACE/NAME", ref)
		}
		named = append(named, fitting...)
	}
	return named, nil
}

// withoutValuesOf drops the values that some objects hold, and the certificates that those have signed.
// It also returns the objects that hold either.
func withoutValuesOf(named []object.Object, desired plan.Desired) (once object.Object, holders map[object.ID]bool) {
	once, holders = desired.Once.Clone(), map[object.ID]bool{}
	var signers []string
	for _, o := range named {
		holders[o.ID()], signers = true, append(signers, certificatesIn(o)...)
		for _, key := range keysHeldBy(o, desired.Once) {
			signers = append(signers, textsOf(desired.Once, key)...)
			delete(once, key)
		}
	}
	isSigned := func(cert string) bool {
		return slices.ContainsFunc(signers, func(ca string) bool { return certs.SignedBy(cert, ca) })
	}
	maps.DeleteFunc(once, func(key string, _ any) bool { return slices.ContainsFunc(textsOf(once, key), isSigned) })
	for _, o := range desired.Objects {
		if o.Traits().HoldsKeys && slices.ContainsFunc(certificatesIn(o), isSigned) {
			holders[o.ID()] = true
		}
	}
	return once, holders
}

func keysHeldBy(o, once object.Object) []string {
	keys := chart.KeysOf(once, o.ID())
	for key := range once {
		if slices.ContainsFunc(textsOf(once, key), func(text string) bool { return holds(o, text) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// textsOf lists the texts that a generated value consists of.
func textsOf(once object.Object, key string) []string {
	var texts []string
	object.MapLeaves(once.Get(chart.PathOfValue(key)...), func(v any) any {
		if text, _ := v.(string); text != "" && render.IsGenerated(key) {
			texts = append(texts, text)
		}
		return v
	})
	return texts
}

func holds(o object.Object, value string) bool {
	word := strings.TrimSpace(value)
	for _, leaf := range leavesOf([]object.Object{o}) {
		text, _ := leaf.(string)
		if plain, found := object.DecodedWith(text, word); found && (plain == word || len(word) >= minEmbedded) {
			return true
		}
	}
	return false
}

func certificatesIn(o object.Object) []string {
	var found []string
	for _, leaf := range o.Leaves() {
		text, _ := leaf.(string)
		if plain, isCertificate := object.DecodedWith(text, "-----BEGIN CERTIFICATE-----"); isCertificate {
			found = append(found, plain)
		}
	}
	return found
}

// renderAnew renders as if some objects did not exist, so that no lookup brings their old values back.
func renderAnew(in plan.Input, source *render.Source, once object.Object, hidden map[object.ID]bool) (plan.Desired, error) {
	blind := seeing(source, func(o object.Object) object.Object {
		if hidden[o.ID()] {
			return nil
		}
		return o
	})
	made, err := renderDesired(in, blind, once)
	if err != nil && in.Goal.Moment != nil {
		// Many charts refuse to generate a password in an upgrade.
		asInstall := *in.Goal.Moment
		asInstall.IsInstall, in.Goal.Moment = true, &asInstall
		return renderDesired(in, blind, once)
	}
	return made, err
}

// ageingCertificates warns of each generated certificate that an object holds and that is in the last third of its life.
func ageingCertificates(desired plan.Desired, now time.Time) []plan.Finding {
	var found []plan.Finding
	for _, key := range object.Keys(desired.Once) {
		for _, text := range textsOf(desired.Once, key) {
			cert := certs.Parse(text)
			if cert == nil || !certs.InLastThird(cert, now) {
				continue
			}
			holder, held := holderOf(text, desired.Objects)
			if !held {
				continue
			}
			verb := "expires"
			if now.After(cert.NotAfter) {
				verb = "has expired"
			}
			found = append(found, renewalWarning(holder, fmt.Sprintf("its generated certificate for %q %s on %s", cert.Subject.CommonName, verb, cert.NotAfter.Format(time.DateOnly))))
		}
	}
	return found
}

// holderOf prefers a Secret to the objects that only trust what is in it.
func holderOf(text string, objects []object.Object) (holder object.ID, held bool) {
	for _, o := range objects {
		isBetterHolder := !held || o.Traits().HoldsSecrets && !holder.Traits().HoldsSecrets
		if isBetterHolder && holds(o, text) {
			holder, held = o.ID(), true
		}
	}
	return holder, held
}

func renewalWarning(id object.ID, cause string) plan.Finding {
	f := plan.Warning(code.CertificateDue, id, "%s", cause)
	f.Remedy = "run 'install --upgrade --regenerate=" + id.Ref() + "', which makes all of the object's generated values anew"
	return f
}
