package desire

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file says which generated certificates are due.

// dueCertificate is one that is in the last third of its life, or that the templates now ask for with other names or another key.
type dueCertificate struct {
	key   generated.Key
	value generated.Value
	// holder is where it stands, in a Secret if any has it.
	holder object.Place
}

func (d *Desirer) dueCertificates(desired Desired, live snapshot.Objects) []dueCertificate {
	store := desired.Generated
	keys := slices.DeleteFunc(store.Keys(), func(key generated.Key) bool {
		cert := store.Values[key].Certificate()
		return cert == nil || !certs.InLastThird(cert, d.Goal.Now) && !slices.Contains(desired.outdated, key)
	})
	if len(keys) == 0 {
		return nil
	}
	landings, rotations := store.Landings(slices.Concat(desired.Objects, d.manifestsStillLive(desired, live))...), d.rotations(store, live)
	var due []dueCertificate
	for _, key := range keys {
		value := store.Values[key]
		places := landings[strings.TrimSpace(object.AsMap(value.Data).Str("Cert"))]
		isReplacedByHand := slices.ContainsFunc(rotations, func(r generated.Replacement) bool { return slices.Contains(value.Texts(), r.Old) })
		if len(places) > 0 && !isReplacedByHand {
			due = append(due, dueCertificate{key, value, places[0]})
		}
	}
	return due
}

// manifestsStillLive lists the recorded objects that a chart may leave out only because it has looked them up.
func (d *Desirer) manifestsStillLive(desired Desired, live snapshot.Objects) []object.Object {
	if !desired.ReadsCluster || desired.Untouched != nil {
		return nil
	}
	rendered := object.ByID(desired.Objects)
	return slices.DeleteFunc(d.recordedManifests(), func(o object.Object) bool { return rendered[o.ID()] != nil || live[o.ID()].Live == nil })
}

// certificatesToRenew lists those that this run renews by itself.
func (d *Desirer) certificatesToRenew(desired Desired, live snapshot.Objects) []generated.Key {
	onlyTakesOver := d.snapshot.History.Installed() == nil && (d.Goal.From == "" || d.Goal.From == d.Goal.Version) && d.Goal.Adopts
	if !d.request.Upgrade && d.Goal.Action != record.Install || onlyTakesOver || d.snapshot.Scope == record.ClusterScope {
		return nil
	}
	var keys []generated.Key
	for _, due := range d.dueCertificates(desired, live) {
		isJustDrawn := !d.Goal.Generated.Has(due.key) && live[due.holder.Object].Live == nil
		if !due.value.ByHand && !isJustDrawn && !d.isOfClusterHalf(due.key) {
			keys = append(keys, due.key)
		}
	}
	return keys
}

// certificateWarnings tells of those that are still due after the run.
func (d *Desirer) certificateWarnings(desired Desired, live snapshot.Objects) []finding.Finding {
	var found []finding.Finding
	for _, due := range d.dueCertificates(desired, live) {
		cert, id := due.value.Certificate(), due.holder.Object
		name, end := cert.Subject.CommonName, cert.NotAfter.Format(time.DateOnly)
		var f finding.Finding
		switch {
		case d.Goal.Now.After(cert.NotAfter):
			f = finding.Warning(code.CertificateExpired, id, "its generated certificate for %q has expired on %s", name, end)
		case certs.InLastThird(cert, d.Goal.Now):
			f = finding.Warning(code.CertificateDue, id, "its generated certificate for %q expires on %s", name, end)
		default:
			f = finding.Warning(code.CertificateDue, id, "its generated certificate for %q was made for other names, or with another key, than this version asks for", name)
		}
		switch {
		case due.value.ByHand:
			f = f.WithRemedy("someone has put it there by hand; replace it, or run 'install %s %s'", option.Upgrade, option.Regenerate.Is(generated.Ref(due.holder)))
		case d.snapshot.Scope != "":
			f = f.WithRemedy("run 'install %s' without %s, which renews it", option.Upgrade, option.Scope)
		default:
			f = f.WithRemedy("run 'install %s', which renews it", option.Upgrade)
		}
		found = append(found, f)
	}
	return found
}

// outdatedBehindLookups finds the certificates that a chart looks up, and would make for other names if it found none.
func (d *Desirer) outdatedBehindLookups(ctx context.Context, desired Desired) []generated.Key {
	store := desired.Generated
	hasCertificates := slices.ContainsFunc(store.Keys(), func(key generated.Key) bool { return store.Values[key].Family.IsCertificate() })
	if !desired.ReadsCluster || d.Goal.KeepsRunInfo || !hasCertificates {
		return nil
	}
	afresh, _ := d.renderAfresh(ctx, store, desired) // a refusal shows none
	return afresh.outdated
}
