package chart

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/generated"
)

// site renders charts in turn, and remembers what they generate, as an installation does.
type site struct {
	t     *testing.T
	store generated.Store
}

// render returns the data of all objects, by OBJECT.KEY.
func (s *site) render(values string, pairs ...string) map[string]string {
	s.t.Helper()
	in := input(s.t, values)
	in.Generated = s.store
	out, err := loadAndRender(folder(pairs...), in)
	check(s.t, err)
	s.store = out.Generated
	data := map[string]string{}
	for _, m := range out.Manifests {
		for key, value := range m.Object.Map("data") {
			data[m.Object.Name()+"."+key] = fmt.Sprint(value)
		}
	}
	return data
}

func newSite(t *testing.T) *site { return &site{t: t} }

func TestEveryGeneratedValueStays(t *testing.T) {
	t.Parallel()
	lines := []string{`{{- $ca := genCA "ca" 30 }}`}
	for i, expression := range []string{
		`randAlphaNum 16`, `randAlpha 3`, `randNumeric 12`, `randAscii 20 | b64enc`, `randBytes 16`, `uuidv4`, `randInt 0 1000000`,
		`shuffle "abcdefghijklmnop"`, `randAlphaNum 20 | lower | trunc 10`, `randAlphaNum 20 | sha256sum`, `genPrivateKey "ecdsa"`,
		`$ca.Cert`, `(genSignedCert "web" nil nil 30 $ca).Cert`, `(genSelfSignedCert "own" nil nil 30).Key`,
		`htpasswd "user" "secret"`, `htpasswd "user" (randAlphaNum 12)`, `bcrypt "secret"`, `encryptAES "key" "plain"`,
	} {
		lines = append(lines, fmt.Sprintf("k%d: {{ %s | quote }}", i, expression))
	}
	files := []string{"templates/a.yaml", configMap("a", strings.Join(lines, "\n"))}
	s := newSite(t)
	first, elsewhere := s.render("", files...), newSite(t).render("", files...)
	for key, value := range s.render("", files...) {
		if value != first[key] || isMarker(value) {
			t.Errorf("%s changed from %q to %q", key, first[key], value)
		}
	}
	if first["a.k0"] == elsewhere["a.k0"] || first["a.k11"] == elsewhere["a.k11"] {
		t.Error("two sites have the same values")
	}
	if !certs.SignedBy(first["a.k12"], first["a.k11"]) {
		t.Error("the CA has not signed the certificate")
	}
}

func TestASwitchNeverMovesAPassword(t *testing.T) {
	t.Parallel()
	switched := func(name, text string) string { return "{{- if .Values." + name + " }}\n" + text + "\n{{- end }}\n" }
	const password = `{{ randAlphaNum 16 }}`
	for name, files := range map[string][]string{
		"keys":    {"templates/a.yaml", configMap("a", switched("a", "a: "+password)+switched("b", "b: "+password)+"c: "+password)},
		"objects": {"templates/a.yaml", switched("a", configMap("a", "k: "+password)+"---") + switched("b", configMap("b", "k: "+password)+"---") + configMap("c", "k: "+password)},
		"helper": {"templates/_p.tpl", `{{ define "p" }}{{ randAlphaNum 16 | b64enc }}{{ end }}`,
			"templates/a.yaml", configMap("a", switched("a", `a: {{ include "p" . }}`)+switched("b", `b: {{ include "p" . }}`)+`c: {{ include "p" . }}`)},
		"transformed": {"templates/a.yaml", configMap("a", switched("a", "a: {{ randAlphaNum 16 | sha1sum | quote }}")+
			switched("b", "b: {{ randAlphaNum 16 | sha1sum | quote }}")+"c: {{ randAlphaNum 16 | sha1sum | quote }}")},
		"loop": {"templates/a.yaml", configMap("a", "{{- range $user, $on := .Values }}{{ if $on }}\n{{ $user }}: "+password+"{{ end }}{{ end }}\nc: "+password)},
	} {
		s, seen, owners := newSite(t), map[string]string{}, map[string]string{}
		for _, values := range []string{"{}", "b: true", "{a: true, b: true}", "a: true", "{}", "{a: true, b: true}"} {
			for key, value := range s.render(values, files...) {
				if before, known := seen[key]; known && before != value {
					t.Errorf("%s: %s changed with %s", name, key, values)
				}
				if owner, known := owners[value]; known && owner != key {
					t.Errorf("%s: the value of %s moved to %s with %s", name, owner, key, values)
				}
				seen[key], owners[value] = value, key
			}
		}
		if len(seen) != 3 {
			t.Errorf("%s: got %v", name, seen)
		}
	}
}

func TestPasswordsInOneTextKeepTheirLines(t *testing.T) {
	t.Parallel()
	files := []string{"templates/a.yaml", configMap("a", "conf: |\n{{- if .Values.admin }}\n  admin={{ randAlphaNum 16 }}\n{{- end }}\n  db={{ randAlphaNum 16 }}")}
	s := newSite(t)
	before, after := s.render("", files...)["a.conf"], s.render("admin: true", files...)["a.conf"]
	if !strings.HasSuffix(after, before) || strings.Count(after, strings.TrimPrefix(before, "db=")) != 1 {
		t.Errorf("%q became %q", before, after)
	}
}

func TestAValueSurvivesTheMoveOfItsTemplate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := s.render("", "templates/a.yaml", configMap("a", "k: {{ randAlphaNum 16 }}"))
	after := s.render("", "templates/sub/b.yaml", configMap("a", "new: {{ randAlphaNum 16 }}\nk: {{ randAlphaNum 32 }}"))
	if after["a.k"] != before["a.k"] || after["a.new"] == before["a.k"] {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAChecksumSeesTheValuesOfTheFileThatItIncludes(t *testing.T) {
	t.Parallel()
	data := newSite(t).render("", "templates/a.yaml", configMap("a", "k: {{ randAlphaNum 16 }}"),
		"templates/b.yaml", configMap("b", `copy: {{ include (print .Template.BasePath "/a.yaml") . | quote }}`))
	if !strings.Contains(data["b.copy"], "k: "+data["a.k"]) {
		t.Errorf("got %v", data)
	}
}

func TestAHashFollowsItsPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, password := range []string{"one", "two"} {
		hash := s.render("password: "+password, "templates/a.yaml", configMap("a", "k: {{ bcrypt .Values.password | quote }}"))["a.k"]
		if err := bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)); err != nil {
			t.Errorf("%s: %v", password, err)
		}
	}
}

func TestAValueThatLandsNowhereIsNotStored(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.render("password: given", "templates/a.yaml", configMap("a", "k: {{ .Values.password | default (randAlphaNum 16) }}"))
	if !s.store.IsZero() {
		t.Errorf("stored %v", s.store)
	}
}

func TestASwitchNeverMovesAPasswordInsideAText(t *testing.T) {
	t.Parallel()
	for name, entry := range map[string]string{
		"yaml":        "\n  {{ $user }}:\n    password: PASSWORD",
		"list":        "\n  - name: {{ $user }}\n    password: PASSWORD",
		"ini":         "\n  [{{ $user }}]\n  password = PASSWORD",
		"properties":  "\n  {{ $user }}=PASSWORD",
		"pretty json": "\n  {\n    \"name\": \"{{ $user }}\",\n    \"password\": \"PASSWORD\"\n  },",
	} {
		for _, password := range []string{"{{ randAlphaNum 16 }}", "{{ randAlphaNum 16 | lower }}"} {
			file := configMap("a", "conf: |{{ range $user := .Values.users }}"+strings.Replace(entry, "PASSWORD", password, 1)+"{{ end }}")
			s, seen := newSite(t), map[string]string{}
			for _, users := range []string{"bob,eve", "amy,bob,eve", "eve", "eve,zed", "bob"} {
				found := regexp.MustCompile(`\w{16}`).FindAllString(s.render("users: ["+users+"]", "templates/a.yaml", file)["a.conf"], -1)
				for i, user := range strings.Split(users, ",") {
					seen[user] = cmp.Or(seen[user], found[i])
					if seen[user] != found[i] {
						t.Errorf("%s, %s: the password of %s changed with %s", name, password, user, users)
					}
				}
			}
			if distinct := slices.Compact(slices.Sorted(maps.Values(seen))); len(distinct) != 4 {
				t.Errorf("%s, %s: users share a password: %v", name, password, seen)
			}
		}
	}
}

func TestAPasswordOutlastsChangesAroundIt(t *testing.T) {
	t.Parallel()
	const dsn = "k: host={{ .Values.host }} password={{ randAlphaNum 16 }}"
	s := newSite(t)
	_, password, _ := strings.Cut(s.render("host: a", "templates/a.yaml", configMap("a", dsn))["a.k"], "password=")
	otherHost := s.render("host: b", "templates/a.yaml", configMap("a", dsn))["a.k"]
	reworded := s.render("", "Chart.yaml", strings.Replace(metadata, "1.0.0", "2.0.0", 1), "templates/a.yaml", configMap("a", "k: |\n  db:\n    secret: {{ randAlphaNum 16 }}"))["a.k"]
	if !strings.Contains(otherHost, password) || !strings.Contains(reworded, password) {
		t.Errorf("%q is not in %q and %q", password, otherHost, reworded)
	}
}
