package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/davit/davit/installer/internal/model/certs"
)

// This file is about generated values where rotations, take-overs, saved plans and rollbacks meet.

const drawn = "{{ randAlphaNum 16 | quote }}"

func (a *app) hasSecret(name, key, want string) {
	a.t.Helper()
	if got := a.secretValue(name, key); got != want {
		a.t.Errorf("Secret %s has %q in %s, and not %q", name, got, key, want)
	}
}

func TestAValueOfHelmsFollowsARenameInTheTakeOver(t *testing.T) {
	t.Parallel()
	const url = `"db://shop:{{ randAlphaNum 16 }}@db"`
	for name, c := range map[string]struct{ was, secret, key, is string }{
		"the key":              {drawn, "db", "db-password", drawn},
		"the Secret":           {drawn, "db-auth", "password", drawn},
		"the Secret of a text": {url, "db-auth", "password", url},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newChartApp(t, templated(secret("db", "password: "+c.was)))
			a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
			helms := a.secretValue("db", "password")
			a.chartFiles(2, templated(secret(c.secret, c.key+": "+c.is)))
			a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app}}}")
			a.install(2, "--take-ownership")
			a.hasSecret(c.secret, c.key, helms)
		})
	}
}

func TestANameThatHelmsReleaseLosesBecomesNoPassword(t *testing.T) {
	t.Parallel()
	chart := templated(secret("db", `host: "{{ .Release.Name }}-database-one", user: {{ .Values.user }}`))
	chart["values.yaml"] = "user: TheAdministrator"
	a := newChartApp(t, chart)
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.chartFiles(2, templated(secret("db", "password: "+drawn)))
	a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app}}}")
	a.install(2, "--take-ownership")
	if got := a.secretValue("db", "password"); got == "app-database-one" || got == "TheAdministrator" {
		t.Errorf("the password is %s", got)
	}
}

func TestARotationUnderHelmOutlivesItsSecret(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(secret("db", "password: "+drawn)))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.patch("Secret/db", "stringData: {password: Rotated-77}")
	a.install(1, "--take-ownership")
	a.ok("uninstall -y")
	a.install(1)
	a.hasSecret("db", "password", "Rotated-77")
}

func TestANewCopyAndASavedPlanGoByTheRotatedValue(t *testing.T) {
	t.Parallel()
	const draw, password = `{{ $p := randAlphaNum 16 }}`, `password: {{ quote $p }}`
	a := newChartApp(t, templated(draw, secret("db", password)), templated(draw, secret("db", password), secret("url", `url: "db://shop:{{ $p }}@db"`)))
	a.install(1)
	saved := a.savePlan("--version 2.0.0")
	a.patch("Secret/db", "stringData: {password: Rotated77}")
	a.refused("install --plan "+saved, "Secret 'url'")
	a.ok("install --plan " + a.savePlan("--version 2.0.0"))
	a.hasSecret("url", "url", "db://shop:Rotated77@db")
	a.hasSecret("db", "password", "Rotated77")
}

func TestARollbackKeepsWhatFollowsFromARotatedValue(t *testing.T) {
	t.Parallel()
	chart := templated(`{{ $p := dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") | b64dec }}`,
		secret("db", `password: {{ quote $p }}`), secret("server", `sum: "{{ sha256sum $p }}", line: "{{ htpasswd "app" $p }}", url: "db://app:{{ urlquery $p }}@db"`))
	a := newChartApp(t, chart, chart)
	a.install(1)
	const rotated = "Rot@ted/77"
	a.patch("Secret/db", `stringData: {password: "`+rotated+`"}`)
	a.install(2)
	a.ok("rollback")
	a.hasSecret("db", "password", rotated)
	a.hasSecret("server", "sum", fmt.Sprintf("%x", sha256.Sum256([]byte(rotated))))
	a.hasSecret("server", "url", "db://app:Rot%40ted%2F77@db")
	if err := bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(a.secretValue("server", "line"), "app:")), []byte(rotated)); err != nil {
		t.Error(err)
	}
}

func TestARollbackSignsACertificateThatHasMissedItsNewCA(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ $ca := genCA "ca" 365 }}`, secret("ca", `crt: {{ quote $ca.Cert }}, key: {{ quote $ca.Key }}`),
		`{{ if not .Values.off }}{{ $c := genSignedCert "relay" nil nil 365 $ca }}`+secret("relay", `crt: {{ quote $c.Cert }}, key: {{ quote $c.Key }}`)+`{{ end }}`))
	a.install(1)
	a.install(1, "--set off=true --regenerate=Secret/ca")
	a.ok("rollback")
	if cert := a.secretValue("relay", "crt"); !certs.SignedBy(cert, a.secretValue("ca", "crt")) || !certs.IsPair(cert, a.secretValue("relay", "key")) {
		t.Error("the certificate does not fit its CA or its key")
	}
	a.ok("install --upgrade").allUpToDate()
}

func TestEscapedCopiesOfALookedUpPasswordAreMasked(t *testing.T) {
	t.Parallel()
	const lookUp = `{{ $p := (lookup "v1" "Secret" .Release.Namespace "mine").data.password | b64dec }}`
	chart := templated(lookUp, configMap("conf", `plain: {{ quote $p }}, json: {{ toJson $p | quote }}, yaml: {{ print "*" $p | toYaml | quote }}, xml: {{ html $p | quote }}`))
	chart["templates/NOTES.txt"] = lookUp + "Log in with {{ $p }}"
	a := newChartApp(t, chart)
	a.create(secret("mine", `password: "Zq7h'un<ter&\"93k"`))
	a.run("diff").exits(1).says("***").omits("Zq7h")
	a.ok("install").says("Log in with ***").omits("Zq7h")
}

func TestAValueRotatedInAllItsPlacesSurvivesAChangeOfOne(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ $p := randAlphaNum 16 }}`, secret("db", `password: {{ quote $p }}`), secret("url", `url: "db://shop:{{ $p }}@{{ .Values.host }}"`)))
	a.install(1, "--set host=one")
	a.patch("Secret/db", "stringData: {password: Rotated77}")
	a.patch("Secret/url", `stringData: {url: "db://shop:Rotated77@one"}`)
	a.install(1, "--set host=two")
	a.hasSecret("url", "url", "db://shop:Rotated77@two")
}

func TestAnEditOfOneCopyStaysThereWhenAnotherIsAdded(t *testing.T) {
	t.Parallel()
	const draw, password = `{{ $p := randAlphaNum 16 }}`, `password: {{ quote $p }}`
	a := newChartApp(t, templated(draw, secret("db", password), secret("reports", password)), templated(draw, secret("db", password), secret("reports", password), secret("worker", password)))
	a.install(1)
	first := a.secretValue("db", "password")
	a.patch("Secret/reports", "stringData: {password: Read-Only-77}")
	a.install(2)
	a.hasSecret("db", "password", first)
	a.hasSecret("worker", "password", first)
	a.hasSecret("reports", "password", "Read-Only-77")
}

func TestThePasswordOfAUserOfHelmsReleasePassesToNoOne(t *testing.T) {
	t.Parallel()
	chart := templated(`{{ range .Values.users }}` + secret("logins", "{{ . }}: "+drawn) + `{{ end }}`)
	chart["values.yaml"] = "users: [alice]"
	a := newChartApp(t, chart)
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	alices := a.secretValue("logins", "alice")
	a.chartFiles(2, templated(secret("logins", "bob: "+drawn)))
	a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app}}}")
	a.install(2, "--take-ownership")
	if a.secretValue("logins", "bob") == alices {
		t.Error("bob has alice's password")
	}
}
