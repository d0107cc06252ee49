package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about generated values: that they stay, and how they are made anew.

// forgetPlaces rewrites the record so that no matcher can tell where a stored value belongs.
func (a *app) forgetPlaces() {
	store := record.NewStore(clientOf(a.cluster), record.Installation{Namespace: a.ns, Name: "app"})
	latest := must(store.Load(a.t.Context())).Latest()
	for key, value := range latest.Generated.Values {
		value.Places, value.Origin = []generated.Place{{Place: object.Place{Object: object.NewID(object.Secret, "", "elsewhere"), Path: "/" + string(key)}}}, generated.Origin{}
		value.Dropped = true
		latest.Generated.Values[key] = value
	}
	must(store.Amend(a.t.Context(), *latest))
}

func TestTheAuditStopsARunWhoseMatcherHasForgottenValues(t *testing.T) {
	t.Parallel()
	for name, manifest := range map[string]string{
		"a key":      secret("db", `password: {{ randAlphaNum 16 | quote }}`),
		"a file":     secret("db", `conf: "level={{ .Values.level }}\npassword={{ randAlphaNum 32 | sha256sum }}\n"`),
		"a variable": strings.Replace(deployment("web:1"), "name: web, image", `name: web, env: [{name: TOKEN, value: {{ uuidv4 | quote }} }], image`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newChartApp(t, templated(manifest, configMap("conf", "level: x{{ .Values.level }}")))
			a.install(1)
			a.forgetPlaces()
			var plan installer.Plan
			a.refused("install --upgrade --set level=debug -o json").decode(&plan)
			if len(plan.Findings) != 1 || plan.Findings[0].Check != "loss" || !strings.Contains(plan.Findings[0].Remedy, "--regenerate=") {
				t.Fatalf("the findings are %+v", plan.Findings)
			}
			a.install(1, regexp.MustCompile(`--regenerate=\S+`).FindString(plan.Findings[0].Remedy))
		})
	}
}

func readerOfPassword(secretName string) string {
	return withPod(strings.Replace(deployment("db:1"), "name: web, image", `name: web, env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: `+secretName+`, key: password}}}], image`, 1),
		`volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`)
}

func TestAWorkloadWithClaimsGetsNoNewPasswordInPlaceOfOneThatItHasRead(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(claim("data", "none"), readerOfPassword(`"{{ .Values.existing | default "db" }}"`),
		`{{ if not .Values.existing }}`+secret("db", `password: {{ randAlphaNum 16 | quote }}`)+`{{ end }}`))
	a.install(1, "--set existing=ours")
	a.refused("install --upgrade --set existing=null", "Deployment 'web' would read", "--regenerate=Secret/db:password")
	a.install(1, "--set existing=null --regenerate=Secret/db:password")
}

func TestRegenerateRenewsOneKeyWhereverItsValueStands(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ $p := randAlphaNum 16 }}`,
		secret("db", `password: {{ quote $p }}, key: {{ randAlphaNum 16 | quote }}, user: shop`), configMap("conf", `url: "db://shop:{{ $p }}@db"`)))
	a.install(1)
	old, key := a.secretValue("db", "password"), a.secretValue("db", "key")
	a.refused("install --upgrade --regenerate=Secret/db:user", `the key "user" of Secret 'db' holds no generated value`)
	a.refused("install --upgrade --regenerate=Secret/db:other", `has no key "other"`)
	a.install(1, "--regenerate=Secret/db:password").omits(old)
	now := a.secretValue("db", "password")
	if now == old || a.secretValue("db", "key") != key {
		t.Error("the password has stayed, or the key has changed")
	}
	a.has("ConfigMap/conf", `data: {url: "db://shop:`+now+`@db"}`)
	a.ok("edits --revision 2").omits(old, object.Base64(old))
	a.ok("edits --revision 2 --show-secrets").says(old)
	a.ok("rollback").says("keeps its current generated values")
	a.has("ConfigMap/conf", `data: {url: "db://shop:`+now+`@db"}`)
}

func TestAPasswordRotatedInsideATextSurvivesItsChangeAndItsMove(t *testing.T) {
	t.Parallel()
	url := `url: "db://shop:{{ randAlphaNum 16 }}@{{ .Values.host }}/shop"`
	a := newChartApp(t, templated(secret("db", url)), templated(secret("renamed", url)))
	a.install(1, "--set host=one")
	a.patch("Secret/db", `stringData: {url: "db://shop:rotated by hand@one/shop"}`)
	a.install(1, "--set host=two")
	a.install(2)
	if got := a.secretValue("renamed", "url"); got != "db://shop:rotated by hand@two/shop" {
		t.Errorf("the URL is %s", got)
	}
}

func TestADroppedPasswordOutlivesTheHistory(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("conf", `n: "{{ .Values.n }}"`), `{{ if not .Values.off }}{{ $found := (lookup "v1" "Secret" .Release.Namespace "db").data }}
{{ if and .Release.IsUpgrade (not $found) }}{{ fail "give the password" }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: {{ if $found }}{{ $found.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }} } }{{ end }}`))
	a.install(1, "--history-max 2")
	a.patch("Secret/db", "stringData: {password: rotated-by-hand}")
	a.install(1, "--set n=0")
	for n := range 4 {
		a.install(1, fmt.Sprint("--set off=true,n=", n+1))
	}
	a.gone("Secret/db")
	a.install(1, "--set off=false")
	if got := a.secretValue("db", "password"); got != "rotated-by-hand" {
		t.Errorf("the password is %s", got)
	}
}

func TestAnUpgradeRenewsACertificateForOtherNamesAndNothingElse(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ $ca := genCA "ca" 365 }}{{ $tls := genSignedCert "web" nil (list .Values.host) 365 $ca }}`,
		secret("tls", `ca: {{ quote $ca.Cert }}, crt: {{ quote $tls.Cert }}, key: {{ quote $tls.Key }}, other: {{ randAlphaNum 16 | quote }}`),
		withPod(deployment("web:1"), "volumes: [{name: tls, secret: {secretName: tls}}]")))
	a.install(1, "--set host=one")
	ca, other := a.secretValue("tls", "ca"), a.secretValue("tls", "other")
	isFor := func(host string) {
		t.Helper()
		crt := a.secretValue("tls", "crt")
		if certs.Parse(crt).VerifyHostname(host) != nil || !certs.SignedBy(crt, ca) || !certs.IsPair(crt, a.secretValue("tls", "key")) {
			t.Errorf("the certificate is not for %s, or is another CA's", host)
		}
		if a.secretValue("tls", "ca") != ca || a.secretValue("tls", "other") != other {
			t.Error("another key has changed")
		}
	}
	a.install(1, "--set host=two").says("Deployment 'web' updated")
	isFor("two")
	a.ok("rollback")
	isFor("one")
}

func TestTheNoteHoldsNoKeyThatTheNamespaceOnlyTrusts(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ $ca := genCA "ca" 365 }}{{ $tls := genSignedCert "web" nil nil 365 $ca }}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: NS, namespace: default}, stringData: {crt: {{ quote $tls.Cert }}, key: {{ quote $tls.Key }} } }`,
		configMap("trust", `ca: {{ quote $ca.Cert }}`)))
	a.install(1, "--scope cluster")
	if note := a.secretValue("davit.app.cluster", "note"); strings.Contains(note, "PRIVATE KEY") {
		t.Error("the note holds a private key")
	}
	a.install(1, "--scope namespace")
	crt := must(a.client().Get(t.Context(), kube.Secrets.At("default", a.ns))).Str("data", "crt")
	if !certs.SignedBy(object.Unbase64(crt), a.get("ConfigMap/trust").Str("data", "ca")) {
		t.Error("the halves have different CAs")
	}
	a.install(1)
}

func TestChanceDoesNotDecideWhetherAValueStays(t *testing.T) {
	t.Parallel()
	var keys []string
	for _, drawing := range []string{
		`printf "pg://app:%s@db" (urlquery (randBytes 24))`, `printf "%x" (randInt 0 2000000000)`, `regexReplaceAll "[^0-9]" (randAlphaNum 32) ""`,
		`regexFind "[a-z]+" (randAlphaNum 32 | lower)`, `randAlpha 8 | splitList "" | reverse | join "."`,
	} {
		for range 4 {
			keys = append(keys, fmt.Sprintf("k%d: {{ %s | quote }}", len(keys), drawing))
		}
	}
	chart := templated(secret("db", strings.Join(keys, ", ")))
	a := newChartApp(t, chart, chart)
	a.install(1)
	before := a.get("Secret/db")["data"]
	a.install(1)
	a.install(2)
	if diff := gocmp.Diff(before, a.get("Secret/db")["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestUsersWhoShareANameKeepTheirOwnPasswords(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ range .Values.dbs }}`, secret("{{ .user }}", `url: "pg://{{ .user }}:{{ randAlphaNum 16 }}@db/{{ .name }}"`), `{{ end }}`,
		secret("file", `f: "{{ range $i := until (len .Values.dbs) }}{{ randAlphaNum 16 }},{{ (index $.Values.dbs $i).user }}\n{{ end }}"`)))
	install := func(first, second string) {
		a.install(1, fmt.Sprintf(`--set-json dbs=[{"name":"shop","user":%q},{"name":"shop","user":%q}]`, first, second))
	}
	install("alice", "bob")
	alice, lines := a.secretValue("alice", "url"), strings.Fields(a.secretValue("file", "f"))
	bob := strings.TrimPrefix(a.secretValue("bob", "url"), "pg://bob")
	install("bob", "alice")
	install("eve", "alice")
	file := a.secretValue("file", "f")
	if a.secretValue("alice", "url") != alice || !strings.Contains(file, lines[0]) {
		t.Error("the password of alice has changed")
	}
	if strings.HasSuffix(a.secretValue("eve", "url"), bob) || strings.Contains(file, strings.TrimSuffix(lines[1], ",bob")) {
		t.Error("eve has got the password of bob")
	}
}

func TestADroppedPasswordPassesToNothingElse(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(secret("db", `password: {{ randAlphaNum 16 | quote }}`)),
		templated(configMap("front", `cache: {{ randAlpha 9 | quote }}`), secret("hook", `token: {{ randNumeric 8 | quote }}`)))
	a.install(1)
	password := a.secretValue("db", "password")
	a.install(2)
	if a.secretValue("hook", "token") == password || a.get("ConfigMap/front").Str("data", "cache") == password {
		t.Error("another object has got the password")
	}
}

func TestAnErrorDoesNotQuoteWhatAChartHasLookedUp(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("conf", ""), `{{ with (lookup "v1" "Secret" .Release.Namespace "theirs").data }}{{ fail (b64dec .password) }}{{ end }}`))
	a.install(1)
	a.create(secret("theirs", "password: Zq7hunterXw93k"))
	a.refused("install --upgrade", "***").omits("hunter")
}

func TestPasswordsThatAreOnlyCountedOutFollowTheirUsers(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ $all := list }}{{ range until (len .Values.users) }}{{ $all = append $all (randAlphaNum 16) }}{{ end }}`,
		secret("logins", `passwords: {{ join "," $all | quote }}`)))
	a.install(1, "--set users={alice,bob}")
	before := a.secretValue("logins", "passwords")
	a.install(1, "--set users={adam,alice,bob}")
	if _, others, _ := strings.Cut(a.secretValue("logins", "passwords"), ","); others != before {
		t.Errorf("alice and bob had %s, and have %s", before, others)
	}
}

func TestPasswordsThatAreNamedByNumberStayWithTheirNumbers(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ range $i := until (len .Values.nodes) }}`, secret(`"node-{{ $i }}"`, "password: "+drawn), `{{ end }}`))
	a.install(1, "--set nodes={a,b}")
	first := a.secretValue("node-0", "password")
	a.install(1, "--set nodes={b,c}")
	a.hasSecret("node-0", "password", first)
}
