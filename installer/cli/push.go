package cli

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/artifact/images"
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

func (f *pushFlags) open(v *invocation) (archive *images.Archive, closeArchive func(), err error) {
	switch {
	case f.from != "":
		return images.OpenFile(f.from)
	case v.Images == nil:
		return nil, nil, errors.New("this installer holds no images; name an archive from 'images save' with --from, or use one packed with --with-images")
	}
	archive, err = images.Open("in this installer", v.Images)
	return archive, func() {}, err
}

// push sends a plan's images, after it has found them all in the archive.
func (f *pushFlags) push(v *invocation, names []string, registry string, dryRun bool, done func(images.Pushed)) error {
	if registry == "" {
		return errors.New("--push-images needs --registry")
	}
	archive, closeArchive, err := f.open(v)
	if err != nil {
		return err
	}
	defer closeArchive()
	refs, err := imageref.ParseAll(names)
	if err != nil {
		return err
	}
	// An image that the values name in the mirror itself is the operator's to provide.
	refs = slices.DeleteFunc(refs, func(ref imageref.Ref) bool {
		return imageref.Mirror(registry).Holds(ref) && archive.Require(ref) != nil
	})
	if err := archive.Require(refs...); err != nil || dryRun {
		return err
	}
	return f.send(v, archive, refs, registry, done)
}

func (f *pushFlags) send(v *invocation, archive *images.Archive, refs []imageref.Ref, registry string, done func(images.Pushed)) error {
	mirror, err := imageref.ParseMirror(registry)
	if err != nil {
		return err
	}
	if mirror == "" {
		return errors.New("--registry must not be empty")
	}
	access, err := f.access.Read(v.Terminal)
	if err != nil {
		return err
	}
	bar := v.Bar("Pushing images")
	pushed, err := archive.Push(v.ctx, refs, mirror, access, bar)
	bar.Close()
	for _, image := range pushed {
		done(image)
	}
	return err
}
