package authoring

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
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
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// fewFindings is how many findings pack prints whole. Of more, it prints only the errors.
const fewFindings = 10

type packFlags struct {
	output, base string
	withImages   bool
	pull         imageflags.Pull
}

func packCommand() *cobra.Command {
	var flags packFlags
	cmd := &cobra.Command{
		Use:   "pack DIR -o FILE",
		Short: "Turn a bundle into one executable",
		Long: templates.LongDesc(`
			Lints the bundle, and appends it to a copy of davit. No Go toolchain is needed, and the
			same input gives the same bytes. Values given here serve the lint and choose the images;
			they are not packed.`),
		Example: templates.Examples(`
			# For this platform
			davit pack shop -o shop-installer

			# For Windows
			davit pack shop -o shop.exe --base davit-windows-amd64.exe

			# With the default version's images, for a site with no internet
			davit pack shop -o shop-installer --with-images --platform linux/amd64`),
		Args: withUsage(cobra.ExactArgs(1)),
	}
	cmd.RunE = run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
		for _, name := range []string{"version", "all-versions", "platform", "source-registry"} {
			if cmd.Flags().Changed(name) && !flags.withImages {
				return fmt.Errorf("--%s chooses images, and needs --with-images", name)
			}
		}
		return flags.pack(ctx, t, args[0])
	})
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "The installer to write")
	cmd.Flags().StringVar(&flags.base, "base", "", "The davit binary of the platform to pack for (default this one)")
	cmd.Flags().BoolVar(&flags.withImages, "with-images", false, "Put the images inside the installer")
	flags.pull.Add(cmd.Flags())
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (f *packFlags) pack(ctx context.Context, t *terminal.Terminal, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	findings, err := lintBundle(t, root, &f.pull.Values)
	for _, finding := range findings {
		if finding.Level == lint.Error || finding.Level == lint.Warning && len(findings) <= fewFindings {
			t.Log.Info(finding)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was packed", err)
	}
	if len(findings) > 0 {
		t.Log.Infof("'davit lint %s' has %s and %s.", dir, english.Count(lint.Count(findings, lint.Warning), "warning"), english.Count(lint.Count(findings, lint.Note), "note"))
	}
	b, err := bundle.Load(root.FS())
	if err != nil {
		return err
	}
	if err := f.write(ctx, t, b, root.FS()); err != nil {
		return err
	}
	t.Log.Infof("Packed %s %s into %s.", b.Name, strings.Join(b.VersionNames(), ", "), f.output)
	return nil
}

func (f *packFlags) write(ctx context.Context, t *terminal.Terminal, b *bundle.Bundle, fsys fs.FS) error {
	paths, err := b.Paths()
	if err != nil {
		return err
	}
	if out, err := os.Stat(f.output); err == nil && slices.ContainsFunc(paths, func(name string) bool {
		input, err := fs.Stat(fsys, name)
		return err == nil && os.SameFile(input, out)
	}) {
		return fmt.Errorf("%s is a file of the bundle; name another with -o", f.output)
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
	saveImages, err := f.resolveImages(ctx, t, fsys)
	if err != nil {
		return err
	}
	return safefile.Write(f.output, 0o755, func(out *os.File) error {
		return cmp.Or(pack.Write(out, base, fsys, paths, saveImages), context.Cause(ctx))
	})
}

func (f *packFlags) openBase() (*os.File, error) {
	if f.base == "" {
		return openSelf()
	}
	return os.Open(f.base)
}

// resolveImages returns what writes the image archive, or nil if none is wanted.
func (f *packFlags) resolveImages(ctx context.Context, t *terminal.Terminal, fsys fs.FS) (func(io.WriterAt) error, error) {
	if !f.withImages {
		return nil, nil
	}
	b, err := installer.Load(fsys)
	if err != nil {
		return nil, err
	}
	source, err := f.pull.Resolve(ctx, b, t)
	return func(out io.WriterAt) error { return imageflags.Download(ctx, t, source, out) }, err
}
