package cli

import (
	"slices"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/flagnames"
)

// The library's messages mention options by their names in Go. This file spells them as flags.

func withFlagNames(findings []installer.Finding) []installer.Finding {
	spelled := slices.Clone(findings)
	for i, f := range spelled {
		spelled[i].Cause, spelled[i].Remedy = flagnames.In(f.Cause), flagnames.In(f.Remedy)
	}
	return spelled
}

func resultWithFlagNames(result *installer.Result) *installer.Result {
	if result == nil {
		return nil
	}
	spelled := *result
	spelled.Findings, spelled.RolledBack = withFlagNames(result.Findings), resultWithFlagNames(result.RolledBack)
	spelled.Notices, spelled.Notes = withFlagNames(result.Notices), flagnames.In(result.Notes)
	return &spelled
}

func statusWithFlagNames(status installer.Status) *installer.Status {
	status.Findings, status.Objects = withFlagNames(status.Findings), slices.Clone(status.Objects)
	for i, o := range status.Objects {
		status.Objects[i].Remedy = flagnames.In(o.Remedy)
	}
	if status.Latest != nil {
		status.Latest = &revisionsWithFlagNames(*status.Latest)[0]
	}
	return &status
}

func revisionsWithFlagNames(revisions ...installer.Revision) []installer.Revision {
	spelled := slices.Clone(revisions)
	for i, r := range spelled {
		spelled[i].Error = flagnames.In(r.Error)
	}
	return spelled
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return flagnames.In(err.Error())
}
