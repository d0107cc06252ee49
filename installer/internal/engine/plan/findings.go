package plan

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file holds the findings that concern the request as a whole.

func inputFindings(d *draft) []finding.Finding {
	found := slices.Concat(d.Desired.Findings, fileFindings(d))
	for _, patch := range d.Desired.UnmatchedPatches {
		found = append(found, finding.Warning(code.UnmatchedPatch, patch.ID(),
			"a remembered patch names it, but version %s has no such object; %s forgets all patches", d.Goal.Version, option.ResetValues))
	}
	// The Secret may be about to be made, since its namespace may not exist before the first install.
	for _, id := range pullSecrets(d) {
		if seen := d.Objects[id]; seen.Live == nil && seen.Unread == nil && !d.Decider.Inventory.Tracks(id) {
			found = append(found, finding.Warning(code.MissingPullSecret, id,
				"does not exist, so pods cannot pull with it; create it with: kubectl -n %s create secret docker-registry %s ...", id.Namespace, id.Name))
		}
	}
	return found
}

// pullSecrets names the pull secret that this run was given, in each namespace that has pods.
func pullSecrets(d *draft) []object.ID {
	if d.Request.Settings.PullSecret == "" {
		return nil
	}
	var ids []object.ID
	for _, o := range d.Desired.Objects {
		id := object.NewID(object.Secret, o.Namespace(), d.Request.Settings.PullSecret)
		if o.PodSpecPath() != nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func stepFindings(d *draft) []finding.Finding {
	var found []finding.Finding
	for _, s := range d.Steps {
		for _, f := range s.Findings {
			if !s.Quiet || !f.NeedsNoAction {
				found = append(found, f)
			}
		}
		if s.ID.IsNamespace() && !s.IsImplicit() && s.Reason == decide.Shared && s.Live != nil {
			found = append(found, lackingLabels(d, s)...)
		}
		if d.Desired.OldValuesRefused && len(s.Result.Kept) > 0 {
			found = append(found, finding.Warning(code.OldValuesRefused, s.ID,
				"keeps its edits even where your new values differ, because this version cannot render the old ones to compare"))
		}
	}
	return found
}

// lackingLabels warns of a namespace that is someone else's, and is not labelled as the bundle would have it.
func lackingLabels(d *draft, s *Step) []finding.Finding {
	var lacking []string
	live := s.Live.Labels()
	for key, value := range s.Manifest.Labels() {
		_, isOperators := d.Goal.Settings.Labels[key]
		if live[key] != value && key != "kubernetes.io/metadata.name" && !isOperators {
			lacking = append(lacking, key+"="+value)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	slices.Sort(lacking)
	f := finding.Warning(code.NamespaceLabels, s.ID, "exists and is used as it is, without the bundle's labels %s", strings.Join(lacking, ", "))
	return []finding.Finding{f.WithRemedy("kubectl label --overwrite namespace %s %s", s.ID.Name, strings.Join(lacking, " "))}
}

// requireUpgrade stops a plan that changes what exists without leave to.
func requireUpgrade(d *draft) []finding.Finding {
	if d.Request.Upgrade || d.Request.Command != request.Install {
		return nil
	}
	altered := d.StepsWhere(d.altersWhatExists)
	var f finding.Finding
	switch {
	case d.From != "" && d.From != d.Goal.Version:
		f = finding.Stop(code.NeedsUpgrade, object.ID{}, "version %s is installed in namespace %s, and this is %s", d.From, d.Target().Namespace, d.Goal.Version)
	case d.From != "" && d.History.Installed() != nil && !d.History.Installed().IsOf(d.Goal.Version, d.Goal.Source):
		f = finding.Stop(code.NeedsUpgrade, object.ID{}, "version %s is installed in namespace %s from other files than this installer's", d.From, d.Target().Namespace)
	case len(altered) == 1:
		f = finding.Stop(code.NeedsUpgrade, altered[0].ID, "exists, and would be %s", altered[0].Verb())
	case len(altered) > 1:
		f = finding.Stop(code.NeedsUpgrade, object.ID{}, "%s and %s that exist would change", altered[0].ID, english.Count(len(altered)-1, "more object"))
	default:
		return nil
	}
	return []finding.Finding{f.WithRemedy("pass %s; 'diff' shows what it would change", option.Upgrade)}
}

// altersWhatExists leaves out a hook's turn, running a Job again, and an adoption that only adds our marks.
func (d *draft) altersWhatExists(s *Step) bool {
	startsAgain := s.Event != "" || s.Reason == decide.Failed
	unmarked := s.Result.Merged.WithAnnotation(object.ChartHookAnnotation, s.Live.Annotation(object.ChartHookAnnotation))
	onlyMarks := s.Action == decide.Adopt && (s.Reason == decide.NotOurs || !s.Result.Changed() || object.Equal(s.Result.Live, unmarked))
	// Helm never upgrades a CRD of a crds folder, so one may be older than the release.
	onlyCatchesUp := s.Action == decide.Adopt && s.ID.IsCRD() && d.Goal.Imports[s.Component].OnlyTakesOver
	return s.Writes() && !onlyCatchesUp && s.Action != decide.Create && s.Owner != origin.Cluster && !s.Quiet && !startsAgain && !onlyMarks
}
