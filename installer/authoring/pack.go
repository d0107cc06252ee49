package authoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/artifact/safefile"
	"github.com/davit/davit/installer/internal/author/lint"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// fewFindings is how many findings pack prints whole. Of more, it prints only the errors.
const fewFindings = 10

type packFlags struct {
	output, base string
	withImages   bool
	pull         imageflags.Pull
	charts       chartSource
}

func packCommand() *cobra.Command {
	var flags packFlags
	cmd := &cobra.Command{
		Use:   "pack DIR|CHART... -o FILE",
		Short: "Turn a bundle, or the releases of a Helm chart, into one executable",
		Long: templates.LongDesc(`
			Lints the bundle, and appends it to a copy of davit. No Go toolchain is needed, and the
			same input gives the same bytes. Values given here serve the lint and choose the images;
			they are not packed.

			Each chart is a version, and the chart's name is the installer's name and namespace.

			` + chartForms),
		Example: templates.Examples(`
			# For this platform
			davit pack shop -o shop-installer

			# Two releases of a chart
			davit pack shop-1.0.0.tgz oci://registry.example.com/charts/shop:1.1.0 -o shop-installer

			# For Windows
			davit pack shop -o shop.exe --base davit-windows-amd64.exe

			# With the default version's images, for a site with no internet
			davit pack shop -o shop-installer --with-images --platform linux/amd64

			# With only what the last delivery did not hold
			davit pack shop -o shop-1.1.0 --with-images --since shop-1.0.0`),
		Args: withUsage(cobra.MinimumNArgs(1)),
	}
	cmd.RunE = run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
		for _, name := range []string{"version", "all-versions", "platform", "source-registry", "since", "patch", "only-rendered"} {
			if cmd.Flags().Changed(name) && !flags.withImages {
				return fmt.Errorf("--%s chooses images, and needs --with-images", name)
			}
		}
		return flags.pack(ctx, t, args)
	})
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "The installer to write")
	cmd.Flags().StringVar(&flags.base, "base", "", "The davit binary of the platform to pack for (default this one)")
	cmd.Flags().BoolVar(&flags.withImages, "with-images", false, "Put the images inside the installer")
	flags.pull.Add(cmd.Flags())
	flags.charts = newChartSource(cmd.Flags(), &flags.pull.Access)
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (f *packFlags) pack(ctx context.Context, t *terminal.Terminal, names []string) error {
	if err := f.pull.CheckOutput(f.output); err != nil {
		return err
	}
	s, err := openSubject(ctx, t, f.charts, names)
	if err != nil {
		return err
	}
	defer s.close()
	findings, err := s.lint(ctx, t, &f.pull.Values, &f.pull.Cluster, false)
	for _, finding := range findings {
		if finding.Level == lint.Error || finding.Level == lint.Warning && len(findings) <= fewFindings {
			t.Log.Info(finding)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was packed", err)
	}
	if len(findings) > 0 {
		warnings, notes := lint.Count(findings, lint.Warning), lint.Count(findings, lint.Note)
		t.Log.Infof("'davit lint %s' has %s and %s.", strings.Join(names, " "), english.Count(warnings, "warning"), english.Count(notes, "note"))
	}
	b, err := bundle.Load(s.files)
	if err != nil {
		return err
	}
	if err := f.write(ctx, t, b, s); err != nil {
		return err
	}
	t.Log.Infof("Packed %s %s into %s.", b.Name, strings.Join(b.VersionNames(), ", "), f.output)
	return nil
}

func (f *packFlags) write(ctx context.Context, t *terminal.Terminal, b *bundle.Bundle, s *subject) error {
	paths, err := b.Paths()
	if err != nil {
		return err
	}
	if s.isMadeOf(f.output, paths) {
		return fmt.Errorf("%s is a file of the %s; name another with -o", f.output, s.noun())
	}
	binary, err := f.openBase()
	if err != nil {
		return err
	}
	defer binary.Close()
	base, err := pack.Base(binary)
	if err != nil {
		return err
	}
	if err := f.checkBase(base); err != nil {
		return err
	}
	saveImages, err := f.resolveImages(ctx, t, s.files, base)
	if err != nil {
		return err
	}
	parsed, err := b.Parsed()
	if err != nil {
		return err
	}
	paths = append(paths, slices.Sorted(maps.Keys(parsed))...)
	return safefile.Write(f.output, 0o755, func(out *os.File) error {
		return cmp.Or(pack.Write(out, base, withFiles{s.files, parsed}, paths, saveImages), context.Cause(ctx))
	})
}

// withFiles gives fs.ReadFile some files more.
type withFiles struct {
	fs.FS
	more map[string][]byte
}

func (w withFiles) ReadFile(name string) ([]byte, error) {
	if data, isAdded := w.more[name]; isAdded {
		return data, nil
	}
	return fs.ReadFile(w.FS, name)
}

func (f *packFlags) openBase() (*os.File, error) {
	if f.base == "" {
		return openSelf()
	}
	return os.Open(f.base)
}

// checkBase refuses a davit binary that might misread what is packed onto it.
func (f *packFlags) checkBase(base *io.SectionReader) error {
	if f.base == "" {
		return nil
	}
	isCurrent, err := pack.IsOfThisRelease(base)
	if err != nil || isCurrent {
		return err
	}
	return fmt.Errorf("%s is a davit of another release; give --base this release's binary for that platform", f.base)
}

// resolveImages returns what writes the image archive, or nil if none is wanted.
func (f *packFlags) resolveImages(ctx context.Context, t *terminal.Terminal, fsys fs.FS, base *io.SectionReader) (func(io.WriterAt) error, error) {
	if !f.withImages {
		return nil, nil
	}
	b, err := installer.Load(fsys)
	if err != nil {
		return nil, err
	}
	source, err := f.pull.Resolve(ctx, b, t, nil)
	if _, doesNotRender := errors.AsType[*document.Error](err); doesNotRender {
		return nil, fmt.Errorf("%w; the images depend on the values, so --with-images needs an example with --set, which is not packed", err)
	}
	if err != nil {
		return nil, err
	}
	return func(out io.WriterAt) error { return imageflags.Download(ctx, t, source, out) }, pack.CheckSize(base, source.Size())
}
