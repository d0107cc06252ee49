package check

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/object"
)

func sharesNodePort(a, b object.Object) bool {
	return slices.ContainsFunc(a.NodePorts(), func(number int64) bool { return slices.Contains(b.NodePorts(), number) })
}

// withoutOwnNodePorts spares a successor the false alarm that the old object still holds its ports.
func withoutOwnNodePorts(o, live object.Object) object.Object {
	if !sharesNodePort(o, live) {
		return o
	}
	return o.Rewrite([]string{"spec", "ports", object.Each, "nodePort"}, func(port any) any {
		if number, _ := port.(int64); slices.Contains(live.NodePorts(), number) {
			return nil
		}
		return port
	})
}

// nodePortClashes finds what no dry run can: two Services that ask for one port.
func (c checker) nodePortClashes() []finding.Finding {
	var found []finding.Finding
	holders := map[int64]object.ID{}
	for _, s := range c.Steps {
		for _, number := range s.Result.Merged.NodePorts() {
			if other, taken := holders[number]; taken && other != s.ID {
				found = append(found, finding.Finding{
					Code: code.NodePortClash, Object: s.ID, Cause: fmt.Sprintf("node port %d is also asked for by %s", number, other), Remedy: vendorRemedy,
				})
			}
			holders[number] = s.ID
		}
	}
	return found
}
