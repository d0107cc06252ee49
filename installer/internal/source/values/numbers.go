package values

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/davit/davit/installer/internal/model/object"
)

// To a chart, a number from a file is a float64 and one from --set an int64. Templates print and
// compare the two differently. JSON cannot hold that difference, so the record lists the integers.

// maxExact is the largest integer up to which a float64 holds every one.
const maxExact = 1 << 53

// withNumbers returns a copy in which each whole number is what change makes of it.
func withNumbers(v any, path string, change func(path string, number any) any) any {
	if mapping := object.AsMap(v); mapping != nil {
		twin := make(map[string]any, len(mapping))
		for key, value := range mapping {
			twin[key] = withNumbers(value, path+"/"+key, change)
		}
		return twin
	}
	if list := object.AsList(v); list != nil {
		twin := make([]any, len(list))
		for i, element := range list {
			twin[i] = withNumbers(element, path+"/"+strconv.Itoa(i), change)
		}
		return twin
	}
	if value := reflect.ValueOf(v); value.IsValid() && (value.CanInt() || value.CanUint()) {
		return change(path, v)
	}
	return v
}

// Integers lists the paths of the values that are of an integer type.
func Integers(given object.Object) []string {
	return IntegersWhere(given, func(int64) bool { return true })
}

// IntegersWhere lists some of them.
func IntegersWhere(given object.Object, chosen func(int64) bool) []string {
	var paths []string
	withNumbers(given, "", func(path string, number any) any {
		if whole, _ := number.(int64); chosen(whole) {
			paths = append(paths, path)
		}
		return number
	})
	slices.Sort(paths)
	return paths
}

// OverlayIntegers lists the integers among merged values: those that are given as such now, or were and are not given again.
func OverlayIntegers(merged, given object.Object, before, now []string) []string {
	givenAgain := Integers(given)
	return slices.DeleteFunc(Integers(merged), func(path string) bool {
		if slices.Contains(givenAgain, path) {
			return !slices.Contains(now, path)
		}
		return !slices.Contains(before, path)
	})
}

// AsHelmHasThem returns a copy in which all numbers are floats, except the listed integers and those that would lose digits.
func AsHelmHasThem(given object.Object, integers []string) object.Object {
	if given == nil {
		return object.Object{}
	}
	return object.AsMap(withNumbers(given, "", func(path string, number any) any {
		if whole, ok := number.(int64); ok && max(whole, -whole) <= maxExact && !slices.Contains(integers, path) {
			return float64(whole)
		}
		return number
	}))
}
