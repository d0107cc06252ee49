package merge

import (
	"regexp"

	"github.com/davit/davit/installer/internal/model/object"
)

var imagePath = regexp.MustCompile(`(^|\.)(image|\w+Image)($|\.)`)

// namesImage reports whether a path is that of an image, or of a part of one such as its tag.
func namesImage(path string) bool { return imagePath.MatchString(path) }

// imagesIn lists the images below a value.
func imagesIn(v any) []string {
	var images []string
	for _, element := range object.AsList(v) {
		images = append(images, imagesIn(element)...)
	}
	m := object.AsMap(v)
	for _, key := range object.Keys(m) {
		if key == "image" {
			images = append(images, string(object.JSON(m[key])))
		}
		images = append(images, imagesIn(m[key])...)
	}
	return images
}
