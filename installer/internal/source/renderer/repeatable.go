package renderer

import (
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/davit/davit/installer/internal/model/object"
)

// Repeatable replaces the functions of sprig that take the machine's time zone, or give a random order.
func Repeatable() template.FuncMap {
	inZone := sprig.TxtFuncMap()["dateInZone"].(func(string, any, string) string)
	format := func(layout string, date any, zone string) string {
		if zone == "Local" {
			zone = "UTC"
		}
		return inZone(layout, date, zone)
	}
	parse := func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) }
	return template.FuncMap{
		"keys": func(all ...map[string]any) []string {
			keys := []string{}
			for _, m := range all {
				keys = append(keys, object.Keys(m)...)
			}
			return keys
		},
		"values": func(m map[string]any) []any {
			sorted := []any{}
			for _, key := range object.Keys(m) {
				sorted = append(sorted, m[key])
			}
			return sorted
		},
		"dateInZone":     format,
		"date_in_zone":   format,
		"htmlDateInZone": func(date any, zone string) string { return format(time.DateOnly, date, zone) },
		"date":           func(layout string, date any) string { return format(layout, date, "UTC") },
		"htmlDate":       func(date any) string { return format(time.DateOnly, date, "UTC") },
		"mustToDate":     parse,
		"toDate": func(layout, text string) time.Time {
			date, _ := parse(layout, text) // zero, as in sprig
			return date
		},
	}
}
