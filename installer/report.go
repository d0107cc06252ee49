package installer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/support"
)

// Report writes a gzipped tar archive for the vendor's support: versions, status, history, edits, the diff of an
// upgrade, events, pod logs, and the objects that are unhealthy. The values of Secrets are masked in all of it.
// What cannot be read is named in the file problems.txt.
func (in *Installation) Report(ctx context.Context, out io.Writer) error {
	return in.ReportWith(ctx, out, Options{})
}

// ReportWith is Report for a run with these options. One that was refused has left no record of them.
func (in *Installation) ReportWith(ctx context.Context, out io.Writer, opts Options) error {
	p, err := in.current(ctx)
	if err != nil {
		return err
	}
	if p.History.Latest() == nil && p.Scope == "" && p.Partner != nil {
		half := *in
		half.target.Scope = record.ClusterScope
		return half.ReportWith(ctx, out, opts)
	}
	if p.History.Latest() == nil && in.target.Bundle.IsAbsent() {
		return fmt.Errorf("%w, and no run has been recorded there", notInstalled(p.Target()))
	}
	r := support.NewReport(in.target.Client, p)
	// Without the earlier revisions, a pod that still runs with an old password could give it away.
	revisions, err := in.target.Store().All(ctx)
	if err != nil {
		return err
	}
	r.MaskRevisions(revisions)
	r.AddText("versions.txt", in.versionsText(p))
	if p.History.Latest() != nil {
		in.reportStatus(ctx, p, r)
	}
	if !in.target.Bundle.IsAbsent() {
		in.reportDiff(ctx, p, r, opts)
	}
	r.AddYAML("history.yaml", describeHistory(p.History))
	if p.Scope == "" && p.Partner != nil {
		r.AddYAML("history-cluster-half.yaml", describeHistory(p.Partner.History))
	}
	r.AddCluster(ctx)
	r.AddSite(ctx)
	return cmp.Or(context.Cause(ctx), r.Write(out))
}

func (in *Installation) versionsText(p *engine.Planned) string {
	b, latest := in.target.Bundle, "none"
	if r := p.History.Latest(); r != nil {
		latest = fmt.Sprintf("%d, %s to %s, %s", r.Number, r.Action, r.Version, r.Status)
	}
	text := fmt.Sprintf("application: %s\ninstallation: %s\ninstalled: %s\nlatest revision: %s\ninstaller holds: %s\nkubernetes: %s\nplatform: %s/%s\n",
		cmp.Or(p.Goal.Bundle, b.Name), p.Target(), cmp.Or(p.Plan.From, "none"), latest,
		strings.Join(b.VersionNames(), ", "), p.API.Version, runtime.GOOS, runtime.GOARCH)
	if info, known := debug.ReadBuildInfo(); known {
		text += fmt.Sprintf("program: %s %s\n", info.Main.Path, info.Main.Version)
	}
	return text
}

func (in *Installation) reportStatus(ctx context.Context, p *engine.Planned, r *support.Report) {
	status := in.statusOf(ctx, p, StatusOptions{})
	var text strings.Builder
	if err := status.Err(); err != nil {
		fmt.Fprintf(&text, "%v\n%s\n\n", err, status.Latest.Error)
	}
	for _, o := range status.Objects {
		fmt.Fprintln(&text, o)
	}
	r.AddText("status.txt", text.String())
	r.AddYAML("status.yaml", status)
	if export, err := exportOf(p, StatusOptions{}); err != nil {
		r.AddProblem("edits.yaml", err)
	} else {
		r.AddYAML("edits.yaml", map[string]any{"apiVersion": "v1", "kind": "List", "items": export.Patches})
	}
}

// reportDiff shows what an upgrade to the default version would do now, and what would stop it.
func (in *Installation) reportDiff(ctx context.Context, current *engine.Planned, r *support.Report, opts Options) {
	scoped := *in
	scoped.target.Scope = current.Scope
	opts.Upgrade, opts.OnlyShow, opts.ShowSecrets = true, current.History.Latest() != nil, false
	p, err := scoped.Plan(ctx, opts)
	if err != nil {
		r.AddProblem("diff.txt", err)
		return
	}
	r.MaskPlan(p.inner)
	var text strings.Builder
	for _, f := range p.Findings {
		fmt.Fprintln(&text, f)
	}
	r.AddText("findings.txt", text.String())
	for _, o := range p.Objects {
		if len(o.Conflicts) > 0 {
			fmt.Fprintln(&text, o.conflictReport())
		}
		text.WriteString(o.Diff())
	}
	r.AddText("diff.txt", text.String())
}
