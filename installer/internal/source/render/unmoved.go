package render

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// Mention finds a namespace in an object's text or selectors, which is what is left of it once the object has been
// moved to another. It returns none of the text around it, which may be secret. all are the release's objects.
func Mention(o object.Object, namespace string, all []object.Object) string {
	o = o.With(nil, "spec", "versions") // a CRD's descriptions are prose
	if !o.Traits().HoldsSecrets && !bytes.Contains(object.JSON(o), []byte(namespace)) {
		return ""
	}
	name := regexp.QuoteMeta(namespace)
	mention := regexp.MustCompile(`([\w-]*)(\.` + name + `\.svc)\b|(-[\w-]*namespaces?[= ]` + name + `)(?:[^\w-]|$)|(system:serviceaccount:` + name + `:)`)
	var found []string
	for _, text := range textsOf(o) {
		for _, parts := range mention.FindAllStringSubmatch(text, -1) {
			// Others' Services live in a shared namespace too, such as kubernetes.default.svc.
			isOurService := slices.ContainsFunc(all, func(other object.Object) bool { return other.Traits().RoutesToPods && other.Name() == parts[1] })
			if parts[2] == "" || isOurService || !isShared(namespace) {
				found = append(found, parts[2]+parts[3]+parts[4])
			}
		}
	}
	if len(found) > 0 {
		return slices.Min(found)
	}
	if !object.Equal(moveSelectors(o, namespace, ""), o) {
		return "a selector on the namespace's name"
	}
	return ""
}

// textsOf lists an object's strings, and each command line as a whole, since a flag and its value may be two of them.
func textsOf(o object.Object) []string {
	var texts []string
	for _, value := range o.Leaves() {
		text, _ := value.(string)
		if o.Traits().HoldsSecrets {
			text = object.Unbase64(text)
		}
		texts = append(texts, text)
	}
	for _, container := range o.Containers() {
		texts = append(texts, strings.Join(slices.Concat(container.Strings("command"), container.Strings("args")), " "))
	}
	return texts
}
