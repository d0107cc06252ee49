package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/images"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/ui/flagnames"
	"github.com/davit/davit/installer/internal/ui/imageflags"
)

// pushFlags say where images come from, and how to reach the registry that they go to.
type pushFlags struct {
	access  imageflags.Access
	from    string
	isAsked bool
}

func (f *pushFlags) add(flags *pflag.FlagSet) {
	f.access.Add(flags)
	flags.StringVar(&f.from, "from", "", "The image archive to push from, if this installer holds none")
}

func (f *pushFlags) addSwitch(flags *pflag.FlagSet) {
	flags.BoolVar(&f.isAsked, "push-images", false, "Push the installer's images to the registry first; remembered, until =false")
}

// before pushes what a plan needs, if this run or an earlier one has asked for that.
func (f *pushFlags) before(v *invocation, p *installer.Plan, dryRun bool) error {
	isRemembered := p.Push.Enabled && !v.flags.Changed("push-images")
	switch {
	case f.isAsked || isRemembered && f.from != "":
		return f.pushFor(v, p, p.Images, dryRun)
	case f.from != "":
		return errors.New("--from names the archive for --push-images; pass that too")
	case isRemembered:
		return f.pushWhatIsNew(v, p, dryRun)
	}
	return nil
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

// pushWhatIsNew leaves the registry alone unless the run brings another version, or an image that may be new.
func (f *pushFlags) pushWhatIsNew(v *invocation, p *installer.Plan, dryRun bool) error {
	if !p.Changes {
		return nil
	}
	names := p.Images
	if p.From == p.Version {
		arriving, unnamed := sortImages(p)
		lacking, _, err := f.askRegistry(v, p, unnamed)
		if err != nil {
			return err
		}
		names = append(arriving, lacking...)
	}
	switch {
	case len(names) == 0:
		return nil
	case v.Images == nil:
		return f.requireInRegistry(v, p, names)
	}
	return f.pushFor(v, p, names, dryRun)
}

// sortImages lists those that an object is about to name, and those that none names. Only the registry knows whether these are new.
func sortImages(p *installer.Plan) (arriving, unnamed []string) {
	var before, after strings.Builder
	for _, o := range p.Objects {
		before.Write(object.JSON(o.Live()))
		if o.Changes() {
			after.Write(object.JSON(o.Body()))
		}
	}
	for _, name := range p.Images {
		switch moved := inRegistry(p, name); {
		case strings.Contains(before.String(), moved+`"`):
		case strings.Contains(after.String(), moved):
			arriving = append(arriving, name)
		default:
			unnamed = append(unnamed, name)
		}
	}
	return arriving, unnamed
}

// askRegistry sorts some images into those that the registry lacks and those that it has. If it does not say, that is a warning, and both are empty.
func (f *pushFlags) askRegistry(v *invocation, p *installer.Plan, names []string) (lacking, present []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	access, err := f.accessWith(v, accessOf(p))
	if err != nil {
		return nil, nil, err
	}
	absent, err := images.Lacking(v.ctx, images.PushOptions{Registry: p.Registry, Flatten: p.Flatten, Images: names, Access: access})
	if err != nil {
		v.Log.Warnf("whether the registry has the images is not known: %s", flagnames.In(err.Error()))
		return nil, nil, context.Cause(v.ctx)
	}
	for _, name := range names {
		if slices.Contains(absent, inRegistry(p, name)) {
			lacking = append(lacking, name)
		} else {
			present = append(present, name)
		}
	}
	return lacking, present, nil
}

// inRegistry is the name that one of a plan's images has there.
func inRegistry(p *installer.Plan, name string) string {
	ref, _ := imageref.Parse(name) // the plan's are valid
	return imageref.Mirror{Registry: p.Registry, Flatten: p.Flatten}.Move(ref).String()
}

// requireInRegistry is for an installer that holds no images, which may have been pushed by themselves.
func (f *pushFlags) requireInRegistry(v *invocation, p *installer.Plan, names []string) error {
	lacking, _, err := f.askRegistry(v, p, names)
	if err != nil || len(lacking) == 0 {
		return err
	}
	for i, name := range lacking {
		lacking[i] = inRegistry(p, name)
	}
	const most = 3
	return fmt.Errorf("the registry lacks %s, and this installer holds no images; name their archive with --from, or pass --push-images=false", english.Some(lacking, most))
}

func accessOf(p *installer.Plan) images.Access {
	return images.Access{CA: []byte(p.RegistryCA), PlainHTTP: p.Push.PlainHTTP, AllowedHosts: p.Push.AllowedHosts}
}

// accessWith adds to what the flags say of the registry what is remembered.
func (f *pushFlags) accessWith(v *invocation, remembered images.Access) (images.Access, error) {
	access, err := f.access.Read(v.Terminal)
	if len(access.CA) == 0 {
		access.CA = remembered.CA
	}
	access.PlainHTTP, access.AllowedHosts = access.PlainHTTP || remembered.PlainHTTP, slices.Concat(access.AllowedHosts, remembered.AllowedHosts)
	return access, err
}

// pushFor sends some of a plan's images, after it has found them all in the archive.
func (f *pushFlags) pushFor(v *invocation, p *installer.Plan, names []string, dryRun bool) error {
	if p.Registry == "" {
		return errors.New("--push-images needs --registry")
	}
	archive, err := f.open(v)
	if err != nil {
		return err
	}
	defer archive.Close()
	refs, err := imageref.ParseAll(names)
	if err != nil {
		return err
	}
	// An image that the values name in the mirror itself is the operator's to provide.
	mirror := imageref.Mirror{Registry: p.Registry, Flatten: p.Flatten}
	refs = slices.DeleteFunc(refs, func(ref imageref.Ref) bool { return mirror.Holds(ref) && !archive.Holds(ref.String()) })
	// One that an earlier delivery has brought need not be in this one.
	_, present, err := f.askRegistry(v, p, slices.DeleteFunc(imageref.Names(refs), archive.Holds))
	if err != nil {
		return err
	}
	refs = slices.DeleteFunc(refs, func(ref imageref.Ref) bool { return slices.Contains(present, ref.String()) })
	push := func(names ...string) error {
		pushed, err := f.send(v, archive, images.PushOptions{Registry: p.Registry, Flatten: p.Flatten, Images: names, DryRun: dryRun, Access: accessOf(p)})
		for _, image := range pushed {
			if !image.Skipped || !v.quiet {
				v.Log.Info(image)
			}
		}
		return err
	}
	if len(refs) > 0 {
		if err := push(imageref.Names(refs)...); err != nil || dryRun {
			return err
		}
	}
	// A later delta builds on all of this delivery. The run itself can do without the rest.
	rest := restOf(archive, mirror, refs)
	if len(rest) == 0 || dryRun || push(rest...) == nil {
		return context.Cause(v.ctx)
	}
	for _, name := range rest {
		if err := push(name); err != nil && v.ctx.Err() == nil {
			v.Log.Warnf("%s, which this run does not need, was not pushed: %s", name, flagnames.In(err.Error()))
		}
	}
	return context.Cause(v.ctx)
}

// restOf lists an archive's other images, except those that would take the name of one that is needed.
func restOf(archive *images.Archive, mirror imageref.Mirror, needed []imageref.Ref) (rest []string) {
	tagOf := func(ref imageref.Ref) imageref.Ref {
		moved := mirror.Move(ref)
		if moved.Tag != "" {
			moved.Digest = ""
		}
		return moved
	}
	taken := sets.New[imageref.Ref]()
	for _, ref := range needed {
		taken.Insert(tagOf(ref))
	}
	all, _ := archive.Images() // the push of the others has read them
	for _, image := range all {
		if ref, err := imageref.Parse(image.Name); err == nil && !taken.Has(tagOf(ref)) {
			taken.Insert(tagOf(ref))
			rest = append(rest, image.Name)
		}
	}
	return rest
}

func (f *pushFlags) send(v *invocation, archive *images.Archive, opts images.PushOptions) ([]images.Pushed, error) {
	access, err := f.accessWith(v, opts.Access)
	if err != nil {
		return nil, err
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
