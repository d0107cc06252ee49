package e2e

import (
	"strings"
	"testing"
)

// These tests hold a chart's passwords in place, in the ways in which real charts keep them.

// lookedUp keeps its password by reading its own Secret, and refuses to make one in an upgrade.
func lookedUp(version string) chartFiles {
	return chartFiles{
		"templates/_password.tpl": `{{ define "password" }}{{ $old := lookup "v1" "Secret" .Release.Namespace "s" }}
			{{- if $old }}{{ $old.data.p | b64dec }}{{ else if .Release.IsUpgrade }}{{ fail "give the password" }}{{ else }}{{ randAlphaNum 16 }}{{ end }}{{ end }}`,
		"templates/all.yaml": docs(secret("s", `p: {{ include "password" . | quote }}`), strings.Replace(deployment("web:"+version),
			"metadata: {labels", `metadata: {annotations: {checksum: {{ include "password" . | sha256sum | quote }} }, labels`, 1)),
	}
}

func TestALookedUpPasswordOutlastsItsSecret(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, lookedUp("1"), lookedUp("2"))
	a.install(1)
	a.patch("Secret/s", "stringData: {p: rotated}")
	a.install(2)
	a.delete("Secret/s")
	a.install(2).says("Secret 's' created")
	a.ok("uninstall")
	if a.install(2); a.secretValue("s", "p") != "rotated" {
		t.Errorf("the password is %q", a.secretValue("s", "p"))
	}
}

func TestPasswordsInsideTextsAreAdopted(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 25)
	chart := templated(`apiVersion: v1
kind: Secret
metadata: {name: s}
stringData:
  url: "pg://app:{{ randAlphaNum 16 }}@db-{{ .Chart.Version }}"
  conf: |
    {{- range .Values.users }}
    {{ . }}:
      password: {{ randAlphaNum 16 }}
    {{- end }}
    level: {{ .Values.level }}
  lowered: |
    password: {{ randAlphaNum 16 | lower }}
    level: {{ .Values.level }}
  hashed: {{ randAlphaNum 16 | sha1sum | quote }}`)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		a := newChartApp(t, chart, chart)
		a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace", "--set", "users={bob,eve},level=info")
		all := func() string {
			return a.secretValue("s", "url") + a.secretValue("s", "conf") + a.secretValue("s", "lowered") + a.secretValue("s", "hashed")
		}
		want := strings.NewReplacer("info", "debug", "1.0.0", "2.0.0").Replace(all())
		a.ok("install --upgrade --take-ownership --version " + version).omits("Warning")
		a.install(2, "--set level=debug")
		if got := all(); got != want {
			t.Errorf("adopted at %s: got\n%s\nwant\n%s", version, got, want)
		}
		conf := a.secretValue("s", "conf")
		if a.install(2, "--set users={amy,bob,eve}"); !strings.HasPrefix(a.secretValue("s", "conf"), "amy:") || !strings.HasSuffix(a.secretValue("s", "conf"), conf) {
			t.Errorf("a new user made %q of %q", a.secretValue("s", "conf"), conf)
		}
	}
}

func TestAdoptionKeepsRandomNamesAndHelmsHooks(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 25)
	version := func(value string) chartFiles {
		return templated(job(`"migrate-{{ randAlpha 5 | lower }}"`, "web:1", "", ""), configMap("a", "k: "+value),
			helmHook(secret("hooked", "k: v"), "pre-install,pre-upgrade", 0, ""))
	}
	a := newChartApp(t, version("one"), version("two"))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.ok("install --take-ownership --version 1.0.0").omits("created", "Warning")
	a.install(2).omits("created", "kept", "deleted")
	if jobs := a.list("Job"); len(jobs) != 1 {
		t.Errorf("there are %d Jobs", len(jobs))
	}
}

func TestRegenerateReachesSecretsThatAreWrittenOnlyOnce(t *testing.T) {
	t.Parallel()
	const data = "p: {{ randAlphaNum 16 | quote }}"
	a := newChartApp(t, templated(configMap("a", ""), helmHook(secret("hook", data), "pre-install", 0, ""),
		`{{ if not (lookup "v1" "Secret" .Release.Namespace "absent") }}`+secret("absent", data)+"{{ end }}"))
	a.ok("install")
	for _, name := range []string{"hook", "absent"} {
		old := a.secretValue(name, "p")
		a.ok("install --upgrade --regenerate=Secret/" + name)
		renewed := a.secretValue(name, "p")
		a.ok("install --upgrade").readOnly()
		a.ok("uninstall")
		if a.ok("install"); renewed == old || a.secretValue(name, "p") != renewed {
			t.Errorf("%s went from %q to %q, and is %q", name, old, renewed, a.secretValue(name, "p"))
		}
	}
}
