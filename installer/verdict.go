package installer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
)

// Verdict says whether an install or an upgrade would go through, and whether the application would then run.
type Verdict struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Version   string `json:"version"`
	// Stops would keep the run from writing anything, as would the Conflicts of these objects.
	Stops     []Finding `json:"stops"`
	Conflicts []Object  `json:"conflicts,omitempty"`
	// Misfits would keep the application from running, unless someone supplies what is missing.
	Misfits  []Finding `json:"misfits"`
	Warnings []Finding `json:"warnings"`
	// Unknown are the questions that could not be answered, as for want of a right to read.
	Unknown []Finding `json:"unknown"`
	// Plan is the one that was judged.
	Plan *Plan `json:"-"`
}

// Check runs every check of an install or an upgrade, and writes nothing.
func (in *Installation) Check(ctx context.Context, opts Options) (*Verdict, error) {
	opts.Upgrade = true
	req, err := in.request(request.Install, opts)
	if err != nil {
		return nil, err
	}
	req.WantsVerdict = true
	p, err := in.settledPlan(ctx, req, opts)
	if err != nil {
		return nil, err
	}
	v := &Verdict{Plan: p, Name: p.Name, Namespace: p.Namespace, Version: p.Version, Stops: []Finding{}, Misfits: []Finding{}, Warnings: []Finding{}, Unknown: []Finding{}}
	for _, f := range p.Findings {
		switch {
		case !f.Warning:
			v.Stops = append(v.Stops, f)
		case f.Misfit:
			v.Misfits = append(v.Misfits, f)
		case f.Code == code.FitUnknown:
			v.Unknown = append(v.Unknown, f)
		default:
			v.Warnings = append(v.Warnings, f)
		}
	}
	v.Conflicts = slices.DeleteFunc(slices.Clone(p.Objects), func(o Object) bool { return len(o.Conflicts) == 0 })
	return v, nil
}

// Err lists every stop and misfit, or is nil.
func (v *Verdict) Err() error {
	var problems []string
	for _, f := range slices.Concat(v.Stops, v.Misfits) {
		problems = append(problems, f.String())
	}
	for _, o := range v.Conflicts {
		problems = append(problems, o.conflictReport())
	}
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s %s would not run here, for %s\n%s", v.Name, v.Version, english.Count(len(problems), "reason"), strings.Join(problems, "\n"))
}
