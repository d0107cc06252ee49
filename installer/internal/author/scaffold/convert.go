package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// helmEvents are Helm's hook events that have an equivalent.
var helmEvents = map[string]object.HookEvent{
	"pre-install": object.PreInstall, "post-install": object.PostInstall,
	"pre-upgrade": object.PreUpgrade, "post-upgrade": object.PostUpgrade, "pre-delete": object.PreUninstall,
}

var documentStart = regexp.MustCompile(`(?m)^---(\s|#|$)`)

// convert returns a file's text with Helm's hooks made ours. Documents without one stay as they were written.
func (a *addition) convert(text string, manifests []document.Manifest) (string, error) {
	var out strings.Builder
	line := 1
	for text != "" {
		end := len(text)
		if next := documentStart.FindAllStringIndex(text, 2); len(next) > 0 && next[0][0] > 0 {
			end = next[0][0]
		} else if len(next) > 1 {
			end = next[1][0]
		}
		line += strings.Count(text[:end], "\n")
		n := 0
		for n < len(manifests) && (manifests[n].Line < line || end == len(text)) {
			n++
		}
		converted, err := a.convertDocument(text[:end], manifests[:n])
		if err != nil {
			return "", err
		}
		out.WriteString(converted)
		text, manifests = text[end:], manifests[n:]
	}
	return out.String(), nil
}

func (a *addition) convertDocument(text string, manifests []document.Manifest) (string, error) {
	var kept []object.Object
	for _, m := range manifests {
		o := a.convertHook(m)
		if o == nil {
			continue
		}
		if first, twice := a.seen[o.ID()]; twice && o.PodSpecPath() == nil && first.Object.Annotation(object.HelmHookAnnotation)+m.Object.Annotation(object.HelmHookAnnotation) != "" {
			a.warn(m, "is there both as a Helm hook and at %s; only that one is kept", first.Position)
			continue
		} else if twice {
			return "", m.Errorf("duplicate object: %s is also defined at %s", o.ID(), first.Position)
		}
		a.seen[o.ID()], kept = m, append(kept, o)
		if keys := object.Keys(o.Map("data"), o.Map("stringData")); o.Traits().HoldsSecrets && len(keys) > 0 {
			a.warn(m, "would ship the same %s to every customer; if that is secret, make the file a template and generate it with once", strings.Join(keys, ", "))
		}
	}
	if a.Objects += len(kept); slices.EqualFunc(kept, manifests, func(o object.Object, m document.Manifest) bool { return object.Equal(o, m.Object) }) {
		return text, nil
	}
	text = ""
	for _, o := range kept {
		text += "---\n" + document.YAML(o.Get())
	}
	return text, nil
}

func (a *addition) warn(m document.Manifest, format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf("%s: %s %s", m.Position, m.Object.ID(), fmt.Sprintf(format, args...)))
}

// convertHook returns the object as davit wants it, or nil if it is to be dropped.
func (a *addition) convertHook(m document.Manifest) object.Object {
	o := m.Object
	if o.HelmKeeps() {
		o = o.WithAnnotation(object.KeepAnnotation, "true")
	}
	given := o.HelmHooks()
	if len(given) == 0 {
		return o
	}
	var events, lost []string
	for _, event := range given {
		if ours, ok := helmEvents[event]; ok {
			events = append(events, string(ours))
		} else if !strings.HasPrefix(event, "test") {
			lost = append(lost, event)
		}
	}
	weight := o.Annotation(object.HelmHookAnnotation + "-weight")
	o = o.WithAnnotation(object.HelmHookAnnotation, "").WithAnnotation(object.HelmHookAnnotation+"-weight", "").WithAnnotation(object.HelmHookAnnotation+"-delete-policy", "")
	switch {
	case len(events)+len(lost) == 0:
		a.warn(m, "is a Helm test, and is dropped")
		return nil
	case o.PodSpecPath() == nil && len(events) > 0:
		if o.Traits().Binding {
			a.warn(m, "was a Helm hook, and now grants its role for as long as the application is installed")
		}
		if o.Traits().HoldsSecrets && !strings.Contains(strings.Join(given, ","), "upgrade") {
			a.warn(m, "was written by Helm only once, and now takes each version's values; generate a password with once, or an upgrade changes it")
		}
		return o // accounts, roles and configuration are in place before any hook runs
	case o.Type() != object.Job || len(events) == 0:
		a.warn(m, "is a Helm hook (%s) that has no equivalent, and is dropped", strings.Join(given, ", "))
		return nil
	case len(lost) > 0:
		a.warn(m, "will not run at %s, which has no equivalent", strings.Join(lost, ", "))
	}
	if weight != "" && weight != "0" {
		a.warn(m, "loses its hook weight: the hooks of one event run in parallel")
	}
	return o.WithAnnotation(object.HookAnnotation, strings.Join(events, ","))
}
