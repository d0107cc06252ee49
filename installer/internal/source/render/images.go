package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// imageFields are the places in a pod spec that name an image.
var imageFields = [][]string{
	{"containers", object.Each, "image"},
	{"initContainers", object.Each, "image"},
	{"ephemeralContainers", object.Each, "image"},
	{"volumes", object.Each, "image", "reference"},
}

// relocateImages lists the release's images and moves them to the mirror, if there is one.
// declared are those of bundle.yaml, those that the image function has moved already, and those found in a chart's objects.
func (r *Release) relocateImages(s settings.Settings, declared []string) error {
	mirror := s.Mirror()
	refs, err := imageref.ParseAll(declared)
	if err != nil {
		return err
	}
	found, moved := map[imageref.Ref]bool{}, map[imageref.Ref]bool{}
	for _, ref := range refs {
		found[ref], moved[mirror.Move(ref)] = true, true
	}
	for _, m := range r.Manifests {
		rewritePodImages(m.Object, func(text string) string {
			if ref, err := imageref.Parse(text); err != nil {
				r.NotImages = append(r.NotImages, m) // perhaps a placeholder that a webhook fills in
			} else if !moved[ref] {
				found[ref] = true
			}
			return text
		})
	}
	r.Images = slices.SortedFunc(maps.Keys(found), func(a, b imageref.Ref) int { return cmp.Compare(a.String(), b.String()) })
	for i, m := range r.Manifests {
		r.Manifests[i].Object = addPullSecret(relocate(m.Object, r.Images, declared, mirror), s.PullSecret)
	}
	r.mirror = mirror
	if mirror.Registry == "" {
		return nil
	}
	return mirror.CheckCollisions(r.Images)
}

// imagesOfChart finds what a chart's vendor had no place to declare. One that the image function has moved is declared already.
func (r *Release) imagesOfChart(mirror imageref.Mirror) []string {
	var words []string
	for _, m := range r.Manifests {
		for _, found := range imageref.In(m.Object) {
			if found.Certain && !mirror.Holds(found.Ref) && !slices.Contains(r.notImages, found.Word) {
				words = append(words, found.Word)
			}
		}
	}
	return words
}

// Unmoved lists what looks like an image in one of the release's objects, and is not moved to a mirror.
func (r *Release) Unmoved(o object.Object) []imageref.Found {
	return slices.DeleteFunc(imageref.In(o), func(found imageref.Found) bool {
		moves := r.mirror.Registry == "" && slices.Contains(r.Images, found.Ref)
		return moves || r.mirror.Holds(found.Ref) || slices.Contains(r.notImages, found.Word)
	})
}

func rewritePodImages(o object.Object, change func(string) string) object.Object {
	spec := o.PodSpecPath()
	if spec == nil {
		return o
	}
	for _, field := range imageFields {
		o = o.Rewrite(slices.Concat(spec, field), func(v any) any {
			if text, ok := v.(string); ok {
				return change(text)
			}
			return v
		})
	}
	return o
}

func addPullSecret(o object.Object, name string) object.Object {
	spec := o.PodSpecPath()
	if name == "" || spec == nil {
		return o
	}
	path := slices.Concat(spec, []string{"imagePullSecrets"})
	if slices.ContainsFunc(o.Maps(path...), func(ref object.Object) bool { return ref["name"] == name }) {
		return o
	}
	return o.With(slices.Concat(o.List(path...), []any{map[string]any{"name": name}}), path...)
}

// relocate moves the release's images in the object's pod spec, and wherever else they stand in it, however they are spelled.
// A word with neither host nor tag, such as "example/app", is taken for an image only if it was declared so.
func relocate(o object.Object, images []imageref.Ref, spellings []string, mirror imageref.Mirror) object.Object {
	if mirror.Registry == "" {
		return o
	}
	o = rewritePodImages(o, func(text string) string {
		if ref, err := imageref.Parse(text); err == nil {
			return mirror.Move(ref).String()
		}
		return text
	})
	move := func(text string) string {
		if !slices.ContainsFunc(images, func(image imageref.Ref) bool { return strings.Contains(text, path.Base(image.Path)) }) {
			return text
		}
		return imageref.Word.ReplaceAllStringFunc(text, func(match string) string {
			word := imageref.Word.FindStringSubmatch(match)[1]
			ref, err := imageref.Parse(word)
			isDeclaredSo := strings.Contains(word, "/") && slices.Contains(spellings, word)
			evident := strings.Contains(word, ":") || strings.HasPrefix(word, ref.Host+"/") || isDeclaredSo
			isLink := strings.Contains(match, "://") && !strings.ContainsAny(path.Base(word), ":@")
			if err != nil || isLink || !evident || !slices.Contains(images, ref) {
				return match
			}
			return strings.TrimSuffix(match, word) + mirror.Move(ref).String()
		})
	}
	o = object.AsMap(object.MapLeaves(o, func(v any) any {
		if text, ok := v.(string); ok {
			return move(text)
		}
		return v
	}))
	if o.Traits().HoldsSecrets {
		for key := range o.Map("data") {
			if plain, err := base64.StdEncoding.DecodeString(o.Str("data", key)); err == nil {
				o.Map("data")[key] = base64.StdEncoding.EncodeToString([]byte(move(string(plain))))
			}
		}
	}
	return o
}
