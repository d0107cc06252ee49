package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"regexp"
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
// declared are those of bundle.yaml, and those that the image function has moved already.
func (r *Release) relocateImages(s settings.Settings, declared []string) error {
	found := map[imageref.Ref]bool{}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(declared))) {
		ref, err := imageref.Parse(text)
		if err != nil {
			return err
		}
		found[ref], r.Declared = true, append(r.Declared, ref)
	}
	moved := map[imageref.Ref]bool{}
	for ref := range found {
		moved[s.Registry.Move(ref)] = true
	}
	for i, m := range r.Manifests {
		o := rewritePodImages(m.Object, func(text string) string {
			ref, err := imageref.Parse(text)
			if err != nil {
				r.NotImages = append(r.NotImages, m)
				return text // perhaps a placeholder that a webhook fills in
			}
			if !moved[ref] {
				found[ref] = true
			}
			if s.Registry == "" {
				return text
			}
			return s.Registry.Move(ref).String()
		})
		r.Manifests[i].Object = addPullSecret(relocateDeclared(o, r.Declared, declared, s.Registry), s.PullSecret)
	}
	r.Images = slices.SortedFunc(maps.Keys(found), func(a, b imageref.Ref) int { return cmp.Compare(a.String(), b.String()) })
	if s.Registry == "" {
		return nil
	}
	return imageref.CheckCollisions(slices.DeleteFunc(slices.Clone(r.Images), s.Registry.Holds))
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

// ImageLike matches a run of the characters that image references are made of.
var ImageLike = regexp.MustCompile(`(?:[a-z]+://)?([A-Za-z0-9][\w.\-/:@]*[A-Za-z0-9_])`)

// relocateDeclared moves declared images wherever they stand in the object's text, however they are spelled.
// A word with neither host nor tag, such as "example/app", is taken for an image only if it was declared so.
func relocateDeclared(o object.Object, declared []imageref.Ref, spellings []string, mirror imageref.Mirror) object.Object {
	if mirror == "" || len(declared) == 0 {
		return o
	}

	move := func(text string) string {
		if !slices.ContainsFunc(declared, func(image imageref.Ref) bool { return strings.Contains(text, path.Base(image.Path)) }) {
			return text
		}
		return ImageLike.ReplaceAllStringFunc(text, func(match string) string {
			word := ImageLike.FindStringSubmatch(match)[1]
			ref, err := imageref.Parse(word)
			evident := strings.Contains(word, ":") || strings.HasPrefix(word, ref.Host+"/") || strings.Contains(word, "/") && slices.Contains(spellings, word)
			if err != nil || !evident || !slices.Contains(declared, ref) {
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
