package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/images"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/ui/imageflags"
)

// pushFlags say where images come from, and how to reach the registry that they go to.
type pushFlags struct {
	access imageflags.Access
	from   string
}

func (f *pushFlags) add(flags *pflag.FlagSet) {
	f.access.Add(flags)
	flags.StringVar(&f.from, "from", "", "The image archive to push from, if this installer holds none")
}

func (f *pushFlags) open(v *invocation) (*images.Archive, error) {
	switch {
	case f.from != "":
		return images.Open(f.from)
	case v.Images == nil:
		return nil, errors.New("this installer holds no images; name an archive from 'images save' with --from, or use one packed with --with-images")
	}
	return images.OpenSection("in this installer", v.Images)
}

// pushFor sends a plan's images, after it has found them all in the archive.
func (f *pushFlags) pushFor(v *invocation, p *installer.Plan, dryRun bool) error {
	if p.Registry == "" {
		return errors.New("--push-images needs --registry")
	}
	archive, err := f.open(v)
	if err != nil {
		return err
	}
	defer archive.Close()
	refs, err := imageref.ParseAll(p.Images)
	if err != nil {
		return err
	}
	// An image that the values name in the mirror itself is the operator's to provide.
	mirror := imageref.Mirror{Registry: p.Registry, Flatten: p.Flatten}
	refs = slices.DeleteFunc(refs, func(ref imageref.Ref) bool { return mirror.Holds(ref) && !archive.Holds(ref.String()) })
	if len(refs) == 0 {
		return nil
	}
	pushed, err := f.send(v, archive, images.PushOptions{
		Registry: p.Registry, Flatten: p.Flatten, Images: imageref.Names(refs), DryRun: dryRun, Access: images.Access{CA: []byte(p.RegistryCA)},
	})
	for _, image := range pushed {
		if !image.Skipped || !v.quiet {
			v.Log.Info(image)
		}
	}
	return err
}

// send takes the certificate authority in the options unless a flag names another.
func (f *pushFlags) send(v *invocation, archive *images.Archive, opts images.PushOptions) ([]images.Pushed, error) {
	access, err := f.access.Read(v.Terminal)
	if err != nil {
		return nil, err
	}
	if len(access.CA) == 0 {
		access.CA = opts.Access.CA
	}
	bar := v.Bar("Pushing images")
	opts.Access, opts.Progress = access, bar
	pushed, err := archive.Push(v.ctx, opts)
	bar.Close()
	if err == nil && opts.DryRun {
		host := imageref.Mirror{Registry: opts.Registry}.Host()
		count := cmp.Or(len(opts.Images), archive.Len())
		v.progress(v.Log, fmt.Sprintf("The archive is whole, and %s can take its %s.", host, english.Count(count, "image")))
	}
	return pushed, err
}

// heldImages is the platforms of each image that the installer holds. A damaged archive is reported when it is pushed.
func (v *invocation) heldImages() map[string][]string {
	if v.Images == nil {
		return nil
	}
	archive, err := (&pushFlags{}).open(v)
	if err != nil {
		return nil
	}
	defer archive.Close()
	all, _ := archive.Images()
	held := map[string][]string{}
	for _, image := range all {
		held[image.Name] = image.Platforms
	}
	return held
}
