package imageref

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file finds the images that an object names outside a pod spec's own fields, as an operator does for those it starts.

// Found is a word that may be an image.
type Found struct {
	Ref
	// Word is how it is spelled.
	Word string
	// Certain is set if nothing else is likely to be spelled so, in that place.
	Certain bool
}

// Word matches a run of the characters that references are made of, in its group, after the scheme of a URL.
var Word = regexp.MustCompile(`(?:[a-z]+://)?([A-Za-z0-9][\w.\-/:@]*[A-Za-z0-9_])`)

var (
	versionTag = regexp.MustCompile(`^(v?\d+\.\d+.*|v\d+(-.*)?|latest|[0-9a-f]{7,}|.+-v?\d+\.\d+.*)$`)
	port       = regexp.MustCompile(`^\d{2,5}$`)
	// imageKey matches the end of what leads up to an image, such as `sidecarImage: "`, `--image=` or `RELATED_IMAGE_DB`.
	imageKey = regexp.MustCompile(`(?i)(images?(_?(name|ref))?|related_image\w*)["']?\s*[:=]?\s*["'\[]*$`)
	// repositoryKey does so for the part of an image that is given without its tag.
	repositoryKey = regexp.MustCompile(`(?i)(image|repository)["']?\s*[:=]?\s*["']?$`)
)

// In lists the words of an object that may be images. CRDs are full of examples, and a Secret's words must not be shown.
func In(o object.Object) []Found {
	if o.Type() == object.CRD || o.Traits().HoldsSecrets {
		return nil
	}
	var all []Found
	eachText("", o.With(nil, "metadata").Get(), func(key, text string) {
		if key == "image" && o.PodSpecPath() != nil && !strings.Contains(text, "\n") && isOwnField(o, text) {
			return
		}
		for line := range strings.Lines(text) {
			for _, found := range inLine(key, line) {
				if i := slices.IndexFunc(all, func(other Found) bool { return other.Word == found.Word }); i >= 0 {
					all[i].Certain = all[i].Certain || found.Certain
				} else {
					all = append(all, found)
				}
			}
		}
	})
	return all
}

// isOwnField reports whether a text is the image of one of a workload's containers or volumes.
func isOwnField(workload object.Object, text string) bool {
	isIts := func(part object.Object) bool { return part["image"] == text || part.Str("image", "reference") == text }
	return slices.ContainsFunc(slices.Concat(workload.Containers(), workload.PodTemplate().Maps("spec", "volumes")), isIts)
}

func inLine(key, line string) (all []Found) {
	trimmed := strings.TrimSpace(line)
	speaksOfImages := strings.Contains(strings.ToLower(key+line), "image")
	if strings.HasPrefix(trimmed, "#") || !strings.Contains(line, "/") && !speaksOfImages {
		return nil
	}
	for _, at := range Word.FindAllStringSubmatchIndex(line, -1) {
		word, lead := line[at[2]:at[3]], line[max(0, at[0]-100):at[0]]
		isURL := at[0] != at[2]
		isPartOfMore := strings.HasSuffix(lead, "/") || strings.HasSuffix(lead, "}.") || strings.IndexAny(line[at[3]:], "$*{") == 0
		if isURL || isPartOfMore || !strings.ContainsAny(word, "/:") {
			continue
		}
		if strings.Trim(lead, " \t\"'") == "" {
			lead = key
		}
		if found, mayBe := judge(word, lead, speaksOfImages); mayBe {
			all = append(all, found)
		}
	}
	return all
}

// judge tells an image from host:port, a path, a user's name and a taint.
func judge(word, lead string, speaksOfImages bool) (found Found, mayBe bool) {
	ref, err := Parse(word)
	if err != nil || !strings.ContainsFunc(path.Base(ref.Path), unicode.IsLetter) {
		return found, false
	}
	found = Found{Ref: ref, Word: word}
	hasHost, hasPath, isVersioned := strings.HasPrefix(word, ref.Host+"/"), strings.Contains(word, "/"), versionTag.MatchString(ref.Tag)
	switch {
	case !strings.ContainsAny(path.Base(word), ":@"):
		return found, hasHost && repositoryKey.MatchString(lead) // its tag may stand elsewhere
	case ref.Digest != "":
		found.Certain = true
	case !hasPath && port.MatchString(ref.Tag) && (strings.Contains(ref.Path, ".") || len(ref.Tag) > 2):
		return found, false
	case imageKey.MatchString(lead):
		found.Certain = true
	case hasHost:
		found.Certain = isVersioned || speaksOfImages && strings.ContainsFunc(ref.Tag, unicode.IsDigit)
		return found, found.Certain || ref.Tag == strings.ToLower(ref.Tag)
	default:
		found.Certain = isVersioned && speaksOfImages && hasPath
		return found, isVersioned
	}
	return found, true
}

// eachText visits every string with its key. An environment variable's key is its name, and an argument's the flag before it.
func eachText(key string, v any, visit func(key, text string)) {
	if text, ok := v.(string); ok {
		visit(key, text)
	}
	list := object.AsList(v)
	for i, element := range list {
		if flag, _ := list[max(i-1, 0)].(string); i > 0 && strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") {
			eachText(flag, element, visit)
		} else {
			eachText(key, element, visit)
		}
	}
	m := object.AsMap(v)
	for _, name := range object.Keys(m) {
		switch {
		case name == "value":
			eachText(m.Str("name"), m[name], visit)
		case name == "reference" || strings.EqualFold(key, "images") && name != "repository":
			eachText(key, m[name], visit)
		default:
			eachText(name, m[name], visit)
		}
	}
}
