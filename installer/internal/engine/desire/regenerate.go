package desire

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/option"
)

// This file makes generated values anew, and says when that is due.

// regenerate makes the values of the objects that the request names anew, with all that they have signed.
func (d *Desirer) regenerate(ctx context.Context, before Desired) (Desired, error) {
	if len(d.request.Regenerate) == 0 {
		return before, nil
	}
	before = d.withUntouched(ctx, before)
	named, err := namedObjects(d.request.Regenerate, before.Objects)
	if err != nil {
		return before, err
	}
	store, renewed := withoutValuesOf(named, before)
	made, err := renderAnew(ctx, d.rendering().with(store), renewed)
	if err != nil {
		return before, err
	}
	replacements := object.ByID(made.Objects)
	store = made.Generated
	for id, o := range object.ByID(before.Objects) {
		changed := !object.Equal(o, replacements[id])
		switch {
		case changed && id.Traits().HoldsKeys:
			store = store.Renewing(id)
		case !changed && slices.ContainsFunc(d.request.Regenerate, id.Is):
			return before, fmt.Errorf("%s: %s holds no generated value", option.Regenerate, id)
		}
	}
	after, err := renderRenewed(ctx, d.rendering().with(store), made, renewed)
	after.HeldKeys = maps.Clone(before.HeldKeys)
	maps.DeleteFunc(after.HeldKeys, func(id object.ID, _ []string) bool { return renewed[id] })
	return after, err
}

// renderAnew renders as if some objects did not exist, so that no lookup brings their old values back.
func renderAnew(ctx context.Context, r rendering, hidden map[object.ID]bool) (Desired, error) {
	r = r.blindTo(func(id object.ID) bool { return hidden[id] })
	made, err := r.run(ctx)
	if err == nil || r.Moment == nil {
		return made, err
	}
	// Many charts refuse to generate a password in an upgrade.
	asInstall := *r.Moment
	asInstall.IsInstall, r.Moment = true, &asInstall
	return r.run(ctx)
}

// renderRenewed renders with lookups that find the new values, as they will on the next run.
func renderRenewed(ctx context.Context, r rendering, made Desired, renewed map[object.ID]bool) (Desired, error) {
	replacements := object.ByID(made.Objects)
	after, err := r.seeing(func(o object.Object) object.Object {
		if replacement := replacements[o.ID()]; renewed[o.ID()] && replacement != nil {
			return shape.Of(replacement, nil).Normalize(replacement)
		}
		return o
	}).run(ctx)
	rendered := object.ByID(after.Objects)
	for _, o := range made.Objects {
		isWrittenOnlyOnce := renewed[o.ID()] && rendered[o.ID()] == nil
		if isWrittenOnlyOnce {
			after.Objects = append(after.Objects, o)
		}
	}
	after.Renewed = renewed
	return after, err
}

// asApproved gives the generated values the form that they have in a saved plan.
func (d *Desirer) asApproved(ctx context.Context, draft Desired) (desired Desired, err error) {
	approved, desired := d.request.Approval, draft
	if len(approved.Renewed) > 0 {
		renewed := map[object.ID]bool{}
		for _, id := range approved.Renewed {
			renewed[id] = true
		}
		if desired, err = renderAnew(ctx, d.rendering(), renewed); err != nil {
			return desired, err
		}
		desired, err = renderRenewed(ctx, d.rendering(), desired, renewed)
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
			return nil, fmt.Errorf("%s: this version has no object %q; name one as KIND/NAME", option.Regenerate, ref)
		case fitting[0].ID() != fitting[len(fitting)-1].ID():
			return nil, fmt.Errorf("%s: %q fits several objects; name one as KIND/NAMESPACE/NAME", option.Regenerate, ref)
		}
		named = append(named, fitting...)
	}
	return named, nil
}

// withoutValuesOf drops the values that some objects hold, and the certificates that those have signed.
// It also returns the objects that hold either.
func withoutValuesOf(named []object.Object, desired Desired) (generated.Store, map[object.ID]bool) {
	holders := map[object.ID]bool{}
	var signers []string
	var dropped []generated.Key
	for _, o := range named {
		holders[o.ID()], signers = true, append(signers, certificatesIn(o)...)
		for key, value := range desired.Generated.Values {
			if value.LandsIn(o.ID()) || slices.ContainsFunc(value.Texts(), func(text string) bool { return holds(o, text) }) {
				signers, dropped = append(signers, value.Texts()...), append(dropped, key)
			}
		}
	}
	isSigned := func(cert string) bool {
		return slices.ContainsFunc(signers, func(ca string) bool { return certs.SignedBy(cert, ca) })
	}
	for key, value := range desired.Generated.Values {
		if slices.ContainsFunc(value.Texts(), isSigned) {
			dropped = append(dropped, key)
		}
	}
	for _, o := range desired.Objects {
		if o.Traits().HoldsKeys && slices.ContainsFunc(certificatesIn(o), isSigned) {
			holders[o.ID()] = true
		}
	}
	return desired.Generated.Without(dropped...), holders
}

// ageingCertificates warns of each generated certificate that an object holds and that is in the last third of its life.
func ageingCertificates(desired Desired, now time.Time) []finding.Finding {
	var found []finding.Finding
	for _, key := range desired.Generated.Keys() {
		for _, text := range desired.Generated.Values[key].Texts() {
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

func renewalWarning(id object.ID, cause string) finding.Finding {
	return finding.Warning(code.CertificateDue, id, "%s", cause).
		WithRemedy("run 'install %s %s', which makes all of the object's generated values anew", option.Upgrade, option.Regenerate.Is(id.Ref()))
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
