package request

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// Over lays the request's settings over those of earlier runs.
func (r Request) Over(s settings.Settings) settings.Settings {
	s = r.withFiles(s).Settings
	if r.ResetRegistry {
		s.Registry, s.PullSecret = "", ""
	}
	namesOtherRegistry := r.Settings.Registry != "" && r.Settings.Registry != s.Registry
	if r.ResetRegistry || namesOtherRegistry {
		pushes := s.Push != nil && s.Push.Enabled && !r.ResetRegistry
		s.Flatten, s.RegistryCA, s.Push = false, "", nil
		if pushes {
			s.Push = &settings.Push{Enabled: true}
		}
	}
	if given := r.Settings.Push; given != nil {
		was := cmp.Or(s.Push, &settings.Push{})
		s.Push = &settings.Push{Enabled: given.Enabled, PlainHTTP: given.PlainHTTP || was.PlainHTTP, AllowedHosts: sets.List(sets.New(slices.Concat(given.AllowedHosts, was.AllowedHosts)...))}
	}
	s.Flatten, s.RegistryCA = s.Flatten || r.Settings.Flatten, cmp.Or(r.Settings.RegistryCA, s.RegistryCA)
	s.Registry, s.PullSecret = cmp.Or(r.Settings.Registry, s.Registry), cmp.Or(r.Settings.PullSecret, s.PullSecret)
	s.SkipCRDs = (s.SkipCRDs || r.Settings.SkipCRDs) && !r.InstallCRDs
	s.Metadata = s.Updated(r.Settings.Metadata, r.Unset)
	return s
}

// Changes says what the request's files do to the remembered ones.
type Changes struct {
	// LeftOut is what is still set by files that the request does not give, though it gives others.
	LeftOut []FileKeys
	// Removed is what a file that is given again no longer sets.
	Removed []FileKeys
}

// FileKeys is some keys of a file of values or, with an object, some fields of a patch.
type FileKeys struct {
	File   settings.FileName
	Object object.ID
	Keys   []string
}

// ChangesTo compares the request's files with those of earlier runs.
func (r Request) ChangesTo(remembered settings.Settings) Changes {
	return r.withFiles(remembered).Changes
}

// overlay is remembered settings while a request's values and patches are laid over them.
type overlay struct {
	settings.Settings
	Changes
}

func (r Request) withFiles(remembered settings.Settings) overlay {
	o := overlay{Settings: remembered}
	if r.ResetValues {
		o.Origins = settings.Origins{}
	}
	o.layValues(r.Settings.Origins)
	o.layPatches(r.Settings.Origins)
	o.Integers = values.OverlayIntegers(o.Values, r.Settings.Values, o.Integers, r.Settings.Integers)
	return o
}

// layer is a file of the request's, or a remembered one that it leaves out.
type layer[F any] struct {
	file    F
	isGiven bool
}

// fileKind says how to compare files of values, or of patches.
type fileKind[F any] struct {
	nameOf func(F) settings.FileName
	keysOf func(F) []string
}

// interleaved is the given files in their order, with each one that is left out behind the file that it has followed so far.
func (k fileKind[F]) interleaved(remembered, given []F) []layer[F] {
	successors := k.successors(remembered, given)
	leftOut, next := map[int][]layer[F]{}, 0
	for i, old := range remembered {
		if successor, isReplaced := successors[i]; isReplaced {
			next = max(next, successor+1)
		} else {
			leftOut[next] = append(leftOut[next], layer[F]{file: old})
		}
	}
	all := leftOut[0]
	for i, file := range given {
		all = append(append(all, layer[F]{file, true}), leftOut[i+1]...)
	}
	return all
}

// successors maps the index of each remembered file to that of the given one which replaces it. Of several with
// one name, as base/values.yaml and prod/values.yaml have, a file replaces the one that it shares most keys with.
func (k fileKind[F]) successors(remembered, given []F) map[int]int {
	successors := map[int]int{}
	for g, file := range given {
		keys, best, mostShared := sets.New(k.keysOf(file)...), -1, -1
		for r, old := range remembered {
			if _, isTaken := successors[r]; isTaken || k.nameOf(old) != k.nameOf(file) {
				continue
			}
			oldKeys := sets.New(k.keysOf(old)...)
			// A pipe is empty when the command that feeds it has failed.
			mayHaveFailed := k.nameOf(file) == settings.Pipe && len(keys) == 0 && len(oldKeys) > 0
			if shared := len(keys.Intersection(oldKeys)); shared > mostShared && !mayHaveFailed {
				best, mostShared = r, shared
			}
		}
		if best >= 0 {
			successors[best] = g
		}
	}
	return successors
}

// Joined lays the settings of one run over those of another that is as much in force, so that files of one name add up.
func Joined(under, over settings.Settings) settings.Settings {
	given := &over.Origins
	given.ValueFiles, given.PatchFiles = slices.Clone(given.ValueFiles), slices.Clone(given.PatchFiles)
	for i, file := range given.ValueFiles {
		for _, twin := range slices.Backward(under.Origins.ValueFiles) {
			if twin.Name == file.Name {
				given.ValueFiles[i].Values = values.Overlay(twin.Values, given.ValueFiles[i].Values)
			}
		}
	}
	for i, file := range given.PatchFiles {
		for _, twin := range slices.Backward(under.Origins.PatchFiles) {
			if twin.Name == file.Name {
				given.PatchFiles[i].Patches = append(notAmong(twin.Patches, given.PatchFiles[i].Patches), given.PatchFiles[i].Patches...)
			}
		}
	}
	return Request{Settings: over}.Over(under)
}
