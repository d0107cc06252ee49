package imageref

import (
	"cmp"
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

// Word matches a run of the characters that references are made of, in its group, after an escape such as \n and the scheme of a URL.
var Word = regexp.MustCompile(`(?:\\[nrt])?(?:[a-z][a-z0-9+]*://)?([A-Za-z0-9][\w.\-/:@]*[A-Za-z0-9_])`)

var (
	versionTag = regexp.MustCompile(`^(v?\d+\.\d+.*|v\d+(-.*)?|latest|[0-9a-f]{7,}|.+-v?\d+\.\d+.*)$`)
	port       = regexp.MustCompile(`^\d{2,5}$`)
	// imageKey matches the end of what leads up to an image, such as `sidecarImage: "`, `--image=`, `RELATED_IMAGE_DB` or `images: [a:1, `.
	imageKey = regexp.MustCompile(`(?i)((images?|_img)(_?(name|ref))?|related_image\w*)["']?\s*([:=]?\s*["'\[]*|[:=]\s*\[[^\]{]*)$`)
	// imagePrefix does so for a variable such as IMAGE_DB, unless addressKey matches too.
	imagePrefix = regexp.MustCompile(`\bIMAGE_\w+["']?\s*[:=]?\s*["']?$`)
	addressKey  = regexp.MustCompile(`(?i)addr|host|url|port|serv|endpoint|proxy|registry`)
	// repositoryKey matches what leads up to an image that is given without its tag.
	repositoryKey = regexp.MustCompile(`(?i)(image|repository|related_image\w*)["']?\s*[:=]?\s*["']?$`)
	// otherArtifact matches the keys of what is named like an image and is none.
	otherArtifact = regexp.MustCompile(`(?i)(model|chart|package|module|dependenc\w+|url|endpoint)s?["']?\s*[:=]?\s*["']?$`)
	// otherName matches a Maven coordinate and the path of a web API.
	otherName = regexp.MustCompile(`^((com|org|net|io)\.|[^/]+/v\d\w*/.+/)`)
)

// In lists the words of an object that may be images. CRDs are full of examples, and a Secret's words must not be shown.
func In(o object.Object) []Found {
	if o.Type() == object.CRD || o.Traits().HoldsSecrets {
		return nil
	}
	var all []Found
	index := map[string]int{}
	add := func(found Found) {
		if i, isKnown := index[found.Word]; isKnown {
			all[i].Certain = all[i].Certain || found.Certain
		} else {
			index[found.Word], all = len(all), append(all, found)
		}
	}
	eachText("", o.With(nil, "metadata").Get(), func(key, text string) {
		if key == "image" && o.PodSpecPath() != nil && !strings.Contains(text, "\n") && isOwnField(o, text) {
			return
		}
		for _, found := range inText(key, text) {
			add(found)
		}
	})
	// An annotation may tell an injector which image to use, or only describe the object.
	annotations := o.Map("metadata", "annotations")
	for _, key := range object.Keys(annotations) {
		if imageKey.MatchString(key) {
			for _, found := range inText(key, annotations.Str(key)) {
				add(Found{Ref: found.Ref, Word: found.Word})
			}
		}
	}
	return all
}

// inText gives the key "images" to what is indented under it, as in a configuration file.
func inText(key, text string) (all []Found) {
	imagesIndent := -1
	for line := range strings.Lines(text) {
		indent, trimmed := len(line)-len(strings.TrimLeft(line, " -")), strings.TrimSpace(line)
		if indent <= imagesIndent {
			imagesIndent = -1
		}
		switch name, value, hasKey := strings.Cut(trimmed, ": "); {
		case trimmed == "images:":
			imagesIndent = indent
		case imagesIndent >= 0 && hasKey && !strings.HasPrefix(name, "#") && name != "repository" && !addressKey.MatchString(name):
			all = append(all, inLine("images", value)...)
		default:
			all = append(all, inLine(key, line)...)
		}
	}
	return all
}

// isOwnField reports whether a text is the image of one of a workload's containers or volumes.
func isOwnField(workload object.Object, text string) bool {
	isIts := func(part object.Object) bool { return part["image"] == text || part.Str("image", "reference") == text }
	return slices.ContainsFunc(slices.Concat(workload.Containers(), workload.PodTemplate().Maps("spec", "volumes")), isIts)
}

// goesOn matches a variable or a wildcard that continues a word.
var goesOn = regexp.MustCompile(`^[.-]*[$*{]`)

// longestReference is a name of 255 characters with a tag and a digest, and some to spare.
const longestReference = 600

func mentionsImage(text string) bool {
	return strings.Contains(text, "mage") && strings.Contains(strings.ToLower(text), "image") || strings.Contains(text, "IMAGE")
}

func inLine(key, line string) (all []Found) {
	if !strings.Contains(line, "/") && !mentionsImage(key) && !mentionsImage(line) {
		return nil
	}
	imageWords := strings.Count(strings.ToLower(key+line), "image")
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return nil
	}
	for _, at := range Word.FindAllStringSubmatchIndex(line, -1) {
		scheme, word, lead, rest := line[at[0]:at[2]], line[at[2]:at[3]], line[max(0, at[0]-100):at[0]], line[at[3]:]
		if !strings.ContainsAny(word, "/:") && lead != "" && !strings.HasSuffix(lead, "=") {
			continue // most words are prose
		}
		isURL := strings.HasSuffix(scheme, "://") && !strings.HasSuffix(scheme, "docker://") || strings.Contains(word, "//")
		isPartOfMore := strings.HasSuffix(lead, "/") || strings.HasSuffix(lead, "}.") || goesOn.MatchString(rest[:min(len(rest), 8)])
		isWholeValue := strings.TrimLeft(rest, " \t\r\n\"'") == "" && (lead == "" || strings.HasSuffix(lead, "="))
		isDigest, isProse := strings.HasPrefix(word, "sha256:"), !strings.ContainsAny(word, "/:") && !isWholeValue
		if isURL || isPartOfMore || isDigest || isProse || len(word) > longestReference {
			continue
		}
		if strings.Trim(lead, " \t\"'") == "" {
			lead = key
		}
		// The default of a shell variable is no word of its own, and so cannot be moved.
		_, fallback, isFallback := strings.Cut(word, ":-")
		isImageAround := imageWords > strings.Count(strings.ToLower(word), "image")
		if found, mayBe := judge(cmp.Or(fallback, word), lead, isImageAround); mayBe {
			found.Certain = found.Certain && !isFallback
			all = append(all, found)
		}
	}
	return all
}

// switches are the words that turn an image's use on or off.
var switches = []string{"true", "false", "none", "auto", "default", "enabled", "disabled"}

// judge tells an image from host:port, a path, a user's name and a taint.
func judge(word, lead string, speaksOfImages bool) (found Found, mayBe bool) {
	ref, err := Parse(word)
	if err != nil || !strings.ContainsFunc(path.Base(ref.Path), unicode.IsLetter) || slices.Contains(switches, word) {
		return found, false
	}
	found = Found{Ref: ref, Word: word}
	hasHost, hasPath, isVersioned := strings.HasPrefix(word, ref.Host+"/"), strings.Contains(word, "/"), versionTag.MatchString(ref.Tag)
	followsImageKey := imageKey.MatchString(lead) || imagePrefix.MatchString(lead) && !addressKey.MatchString(lead)
	switch {
	case !strings.ContainsAny(path.Base(word), ":@"):
		return found, repositoryKey.MatchString(lead) && (hasPath || speaksOfImages) // its tag may stand elsewhere
	case ref.Digest != "":
		found.Certain = true
	case !hasPath && port.MatchString(ref.Tag) && (strings.Contains(ref.Path, ".") || len(ref.Tag) > 2):
		return found, followsImageKey && !strings.Contains(ref.Path, ".")
	case followsImageKey:
		found.Certain = true
	case otherArtifact.MatchString(lead) || otherName.MatchString(word):
		return found, isVersioned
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
