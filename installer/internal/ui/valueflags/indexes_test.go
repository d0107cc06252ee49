package valueflags

import (
	"fmt"
	"strings"
	"testing"
)

func TestIndexesAreBounded(t *testing.T) {
	var long []string
	for i := range 2000 {
		long = append(long, fmt.Sprintf("a[%d].b[0]=x", i))
	}
	const tooMany = "more than 100000 list elements"
	for _, c := range []struct {
		set  []string
		want string
	}{
		{long, ""},
		{[]string{`a=x[999999]\,b[999999]=c`}, ""},
		{[]string{"a" + strings.Repeat("[60000]", 100) + "=x"}, tooMany},
		{[]string{"a[60000]=x", "b[60000]=x"}, tooMany},
		{[]string{`a[+60000]=x,b[6\0000]=x`}, tooMany},
		{[]string{"a[99999999999999999999]=x"}, tooMany},
		{[]string{"a" + strings.Repeat("[0]", 10_000) + "=x"}, "--set a: nesting is deeper"},
	} {
		_, err := (&Flags{Set: c.set}).Read(nil, false)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.40s: got %v, want %q", c.set[0], err, c.want)
		}
	}
}
