package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file makes up charts that generate passwords, and changes them at random. Whatever changes, each password stays
// with its owner, or the run stops before it writes.

var (
	chartCount = flag.Int("generated-charts", 12, "how many random charts with generated values to try")
	firstChart = flag.Int("first-generated-chart", 1, "the seed of the first of them")
)

var drawings = []string{
	"randAlphaNum 16", "randAlpha 20 | lower", "randAlphaNum 32 | sha256sum", "randAlphaNum 32 | sha256sum | trunc 20",
	"randAlphaNum 18 | b64enc", "uuidv4", `include "digits" .`, `include "password" .`,
}

const drawingHelpers = `{{- define "password" }}{{ randAlphaNum 24 }}{{ end }}
{{- define "digits" }}{{ range until 24 }}{{ index (splitList "" "0123456789abcdef") (randInt 0 16) }}{{ end }}{{ end }}`

// layouts are the texts that a password may stand in. OWNER is whose it is, and HOST a setting beside it.
var layouts = []string{
	"PASSWORD",
	"postgres://OWNER:PASSWORD@HOST/db",
	`[OWNER]\nhost = HOST\npassword = PASSWORD\n`,
	`OWNER:\n  host: HOST\n  password: PASSWORD\n`,
	`services:\n  OWNER:\n    host: HOST\n    password: PASSWORD\n`,
}

// password is one that a made-up chart draws.
type password struct {
	owner, drawing, file, secret, key string
	layout                            int
	// isCopied is set if a ConfigMap repeats it.
	isCopied, isOff bool
}

// madeUpChart also has a list of users, each with a password in one file.
type madeUpChart struct {
	passwords []password
	users     []string
	host      string
	// names counts those that have been given out.
	names int
}

func (c *madeUpChart) newName(stem string) string {
	c.names++
	return fmt.Sprint(stem, c.names)
}

func (c *madeUpChart) addPassword(random *rapid.T) {
	p := password{
		owner: c.newName("part"), drawing: rapid.SampledFrom(drawings).Draw(random, "drawing"), file: c.newName("file"),
		layout: rapid.IntRange(0, len(layouts)-1).Draw(random, "layout"), isCopied: rapid.Bool().Draw(random, "copied"),
	}
	p.secret, p.key = p.owner, "password"
	if len(c.passwords) > 0 && rapid.Bool().Draw(random, "shares a Secret") {
		other := rapid.SampledFrom(c.passwords).Draw(random, "with")
		p.file, p.secret, p.key = other.file, other.secret, p.owner+"-password"
	}
	c.passwords = slices.Insert(c.passwords, rapid.IntRange(0, len(c.passwords)).Draw(random, "at"), p)
}

func (c *madeUpChart) change(random *rapid.T) string {
	p := &c.passwords[rapid.IntRange(0, len(c.passwords)-1).Draw(random, "password")]
	was := *p
	renameAll := func(field func(*password) *string, stem string) {
		name := c.newName(stem)
		for i := range c.passwords {
			if *field(&c.passwords[i]) == *field(&was) {
				*field(&c.passwords[i]) = name
			}
		}
	}
	changes := map[string]func(){
		"rename a Secret": func() { renameAll(func(p *password) *string { return &p.secret }, "renamed") },
		"rename a file":   func() { renameAll(func(p *password) *string { return &p.file }, "moved") },
		"rename a key":    func() { p.key = c.newName("key") },
		"nest":            func() { p.layout = rapid.IntRange(0, len(layouts)-1).Draw(random, "layout") },
		"reorder":         func() { c.passwords = rapid.Permutation(c.passwords).Draw(random, "order") },
		"switch":          func() { p.isOff = !p.isOff },
		"copy":            func() { p.isCopied = !p.isCopied },
		"add a password":  func() { c.addPassword(random) },
		"change the host": func() { c.host = c.newName("host") },
		"add a user":      func() { c.users = slices.Insert(c.users, 0, c.newName("user")) },
		"remove a user":   func() { c.users = c.users[min(1, len(c.users)):] },
		"reorder users":   func() { c.users = rapid.Permutation(c.users).Draw(random, "users") },
	}
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(changes))).Draw(random, "change")
	changes[name]()
	return name
}

func (c *madeUpChart) files() chartFiles {
	files := chartFiles{"templates/_helpers.tpl": drawingHelpers, "templates/users.yaml": `{{ $all := list }}
{{ range .Values.users }}{{ $all = append $all (dict "username" . "password" (randAlphaNum 16)) }}{{ end }}` + docs(secret("users", "users: {{ toJson $all | quote }}"))}
	keys, copies := map[[2]string]string{}, map[string]string{}
	for _, p := range c.passwords {
		file, variable := "templates/"+p.file+".yaml", "$"+p.owner
		ifOn := func(text string) string { return "{{ if .Values.on." + p.owner + " }}" + text + "{{ end }}" }
		files[file] += fmt.Sprintf("{{ %s := \"\" }}%s\n", variable, ifOn(fmt.Sprintf("{{ %s = %s }}", variable, p.drawing)))
		text := strings.NewReplacer("OWNER", p.owner, "HOST", "{{ .Values.host }}", "PASSWORD", "{{ "+variable+" }}").Replace(layouts[p.layout])
		keys[[2]string{file, p.secret}] += ifOn(fmt.Sprintf(`%s: "%s", `, p.key, text))
		if p.isCopied {
			copies[file] += ifOn(docs(configMap(p.owner, fmt.Sprintf(`login: "%s/{{ %s }}"`, p.owner, variable))))
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(keys), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		files[at[0]] += docs(secret(at[1], keys[at]))
	}
	for file, text := range copies {
		files[file] += text
	}
	return files
}

func (c *madeUpChart) values() string {
	on := map[string]bool{}
	for _, p := range c.passwords {
		on[p.owner] = !p.isOff
	}
	return string(object.JSON(map[string]any{"on": on, "users": append([]string{}, c.users...), "host": c.host}))
}

// livePasswords maps each owner to the password that the cluster has for it.
func (c *madeUpChart) livePasswords(a *app) map[string]string {
	live := map[string]string{}
	for _, p := range c.passwords {
		if p.isOff {
			continue
		}
		before, after, _ := strings.Cut(strings.NewReplacer("OWNER", p.owner, "HOST", c.host, `\n`, "\n").Replace(layouts[p.layout]), "PASSWORD")
		live[p.owner] = strings.TrimSuffix(strings.TrimPrefix(a.secretValue(p.secret, p.key), before), after)
		if p.isCopied {
			a.has("ConfigMap/"+p.owner, fmt.Sprintf(`data: {login: "%s/%s"}`, p.owner, live[p.owner]))
		}
	}
	var users []struct{ Username, Password string }
	check(json.Unmarshal([]byte(a.secretValue("users", "users")), &users))
	for _, u := range users {
		live[u.Username] = u.Password
	}
	return live
}

func TestGeneratedValuesStayWithTheirOwners(t *testing.T) {
	t.Parallel()
	var upgrades, stops atomic.Int64
	t.Cleanup(func() { t.Logf("%d of %d upgrades have stopped", stops.Load(), upgrades.Load()) })
	for seed := *firstChart; seed < *firstChart+*chartCount; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			rapid.Custom(func(random *rapid.T) bool {
				tried, stopped := changeMadeUpChart(t, random)
				upgrades.Add(tried)
				stops.Add(stopped)
				return true
			}).Example(seed)
		})
	}
}

func changeMadeUpChart(t *testing.T, random *rapid.T) (upgrades, stops int64) {
	const rounds = 6
	a, c := newChartApp(t, nil), &madeUpChart{host: "db", users: []string{"alice", "bob"}}
	for range rapid.IntRange(1, 4).Draw(random, "passwords") {
		c.addPassword(random)
	}
	install := func() outcome {
		maps.DeleteFunc(a.files, func(name string, _ *fstest.MapFile) bool { return strings.Contains(name, "/templates/") })
		a.chartFiles(1, c.files())
		return a.run("install --upgrade --reset-values -f " + tempFile(t, c.values()))
	}
	install().exits(0)
	known := c.livePasswords(a)
	for ; upgrades < rounds; upgrades++ {
		before := *c
		c.passwords, c.users = slices.Clone(c.passwords), slices.Clone(c.users)
		var changes []string
		for range rapid.IntRange(1, 2).Draw(random, "changes") {
			changes = append(changes, c.change(random))
		}
		t.Logf("%q: %+v", changes, *c)
		if o := install(); o.status != 0 {
			o.readOnly().says("loss", "--regenerate")
			t.Log("stopped:", o.errOut)
			*c, stops = before, stops+1
			continue
		}
		for owner, live := range c.livePasswords(a) {
			if was, isKnown := known[owner]; isKnown && live != was {
				t.Fatalf("the password of %s has changed", owner)
			}
			for other, theirs := range known {
				if other != owner && theirs == live {
					t.Fatalf("%s has got the password of %s", owner, other)
				}
			}
			known[owner] = live
		}
		a.run("install --upgrade").exits(0).readOnly()
	}
	return upgrades, stops
}
