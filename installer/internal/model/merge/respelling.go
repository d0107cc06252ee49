package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file recognises what a controller does to its own custom resource in passing. It reads the object into
// its Go types and writes it back whole, which drops zero values, adds empty ones, and respells some.

// isControllersSpelling reports whether a live value is the base's, as such a write leaves it.
func (x *isolator) isControllersSpelling(v view) bool {
	switch {
	case !x.isCustom:
		return false
	case v.live == nil:
		return isEmpty(v.base) && x.hasController // a removal leaves no trace of who made it
	case v.base == nil:
		editor, _ := v.owners.editor()
		return isEmpty(v.live) && isController(editor)
	}
	live, isText := v.live.(string)
	return isText && isCanonicalFormOf(live, v.base)
}

// isEmpty matches the zero values, and mappings of nothing else.
func isEmpty(v any) bool {
	switch value := v.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(child any) bool { return !isEmpty(child) })
	case []any:
		return len(value) == 0
	}
	return v == nil || v == false || v == "" || v == int64(0)
}

func isCanonicalFormOf(live string, base any) bool {
	if object.AsMap(base) != nil || object.AsList(base) != nil {
		return false
	}
	text := fmt.Sprint(base)
	if duration, err := time.ParseDuration(text); err == nil && duration.String() == live {
		return true
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return false
	}
	quantity.Add(resource.Quantity{}) // so that it forgets how it was spelled
	return quantity.String() == live
}

// tools are how the field managers begin that write what a person has typed.
var tools = []string{"kubectl", "helm", "davit", "k9s", "Mozilla", "node-fetch", "dashboard", "rancher", "argocd", "velero", "before-first-apply"}

func isController(manager string) bool {
	isTool := slices.ContainsFunc(tools, func(prefix string) bool { return strings.HasPrefix(manager, prefix) })
	return manager != "" && manager != "oc" && (!isTool || strings.HasSuffix(manager, "-operator"))
}

func hasController(live object.Object) bool {
	return slices.ContainsFunc(live.Maps("metadata", "managedFields"), func(entry object.Object) bool { return isController(entry.Str("manager")) })
}
