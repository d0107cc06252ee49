package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

const everything = `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`

func clusterRole(name string) string {
	return `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS-` + name + `, annotations: {token: {{ once "token" (randAlpha 12) }} } } }`
}

// splitApp has a value that both halves hold, and one that only the cluster half does.
func splitApp(t *testing.T) *app {
	inside := docs(secret("login", `token: {{ once "token" (randAlpha 12) }}`), service("web", "ports: [{port: 9}]"))
	private := `{apiVersion: v1, kind: Secret, metadata: {name: NS, namespace: default}, stringData: {key: {{ once "private" (randAlpha 12) }} } }`
	hook := webhooks("Validating", "guard", "service: {name: web, namespace: NS, port: 9}", "pods")
	return newApp(t, docs(inside, private, clusterRole("old"), configMap("old", "")), docs(inside, private, clusterRole("new"), hook))
}

// team is the same installer, run by a user with all rights in the namespace and none outside.
func (a *app) team() *app {
	team := *a
	team.as(everything)
	return &team
}

func TestAnInstallationIsRunInHalves(t *testing.T) {
	t.Parallel()
	admin := splitApp(t)
	team := admin.team()
	team.refused("install --scope namespace --version 1.0.0", "the cluster half has not been installed")
	admin.install(1, "--scope cluster").omits("'login'")
	admin.gone("Secret/login")
	team.install(1, "--scope namespace").omits("ClusterRole")
	token := admin.get("ClusterRole/NS-old").Annotation("token")
	admin.has("Secret/login", "data: {token: "+object.Base64(token)+"}")
	if note := object.Unbase64(admin.get("Secret/davit.app.cluster").Str("data", "note")); strings.Contains(note, "private") {
		t.Errorf("the note gives away %s", note)
	}
	admin.ok("install --upgrade --version 1.0.0").allUpToDate().readOnly()
	team.refused("install --upgrade", "pass --scope namespace")
	team.ok("status --check").says("Secret 'login' ready")

	team.refused("install --upgrade --scope namespace", "the cluster half is at version 1.0.0")
	admin.ok("install --upgrade --scope cluster").says("-old': is deleted by the next run", "': is created by the next run")
	admin.ok("install --upgrade --scope cluster").readOnly()
	admin.gone("ValidatingWebhookConfiguration/NS")
	admin.has("ConfigMap/old", "{}")
	team.ok("install --upgrade --scope namespace").says("ConfigMap 'old' deleted")
	admin.ok("install --upgrade --scope cluster").says("-old' deleted").omits("Warning")
	admin.has("ValidatingWebhookConfiguration/NS", "{}")
	admin.ok("install --upgrade").allUpToDate().readOnly().says("ClusterRole")
	admin.ok("status --check").says("-new' ready\n")

	admin.refused("uninstall --scope cluster", "the namespace half is still installed")
	admin.ok("uninstall --purge -y")
	admin.gone("ClusterRole/NS-new", "Secret/login", "Secret/davit.app.cluster")
	admin.ok("history --scope cluster").says("is not installed")
}

func TestAWholeInstallationGoesOnInHalvesAndBack(t *testing.T) {
	t.Parallel()
	admin := splitApp(t)
	admin.install(1, "--set size=3")
	token := admin.get("ClusterRole/NS-old").Annotation("token")
	admin.refused("install --upgrade --scope cluster", "give those that you want")
	admin.ok("install --upgrade --scope cluster --set size=3")
	admin.team().ok("install --upgrade --scope namespace").says("Secret 'login' up-to-date")
	admin.ok("install --upgrade --scope cluster").says("-old' deleted")
	admin.has("ClusterRole/NS-new", "metadata: {annotations: {token: "+token+"}}")
	admin.ok("install --upgrade").allUpToDate().readOnly()
	admin.install(1, "--allow-downgrade").says("-new' deleted", "-old' created")
}

func TestAForgedRecordReachesNothingOfTheOtherHalf(t *testing.T) {
	t.Parallel()
	admin := splitApp(t)
	admin.install(1, "--scope cluster")
	admin.team().install(1, "--scope namespace")
	admin.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS-theirs}}`)

	store := record.NewStore(admin.client(), record.Installation{Namespace: admin.ns, Name: "app"})
	forged := *must(store.Load(t.Context())).Latest()
	forged.Settings.Patches = []object.Object{admin.parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS-old}, $patch: delete}`)}
	for _, name := range []string{"ClusterRole/NS-old", "ClusterRole/NS-theirs", "Secret/NS/default"} {
		forged.Entries = append(forged.Entries, record.Entry{Manifest: admin.get(name).AsManifest()})
	}
	must(store.Amend(t.Context(), forged))

	admin.ok("install --upgrade --version 1.0.0 --scope cluster").omits("deleted")
	admin.ok("uninstall --purge -y --scope namespace")
	for _, name := range []string{"ClusterRole/NS-old", "ClusterRole/NS-theirs", "Secret/NS/default"} {
		admin.has(name, "{}")
	}
}

func TestTheNamespaceHalfGoesByAWholeRunThatCameAfterTheNote(t *testing.T) {
	t.Parallel()
	admin := splitApp(t)
	team := admin.team()
	admin.install(1, "--scope cluster")
	team.install(1, "--scope namespace")
	admin.ok("install --upgrade --regenerate Secret/login")
	team.ok("install --upgrade --scope namespace").allUpToDate()
	team.refused("install --upgrade --scope namespace --version 1.0.0 --allow-downgrade", "is at version 2.0.0", "--version 1.0.0 --allow-downgrade'")
	admin.ok("install --upgrade --scope cluster")
	team.ok("install --upgrade --scope namespace").allUpToDate()
	admin.has("Secret/login", "data: {token: "+object.Base64(admin.get("ClusterRole/NS-new").Annotation("token"))+"}")
	team.ok("rollback --scope namespace 1")
	team.run("status --check").exits(1).says("the cluster half is at version 2.0.0, and the namespace half at 1.0.0")
}

func TestAWebhookThatAValueTurnsOnWaitsForItsService(t *testing.T) {
	t.Parallel()
	guard := docs(service("web", "ports: [{port: 9}]"), webhooks("Validating", "guard", "service: {name: web, namespace: NS, port: 9}", "pods"))
	a := newApp(t, docs(configMap("a", ""), clusterRole("a"))+"{{ if .Values.guard }}\n"+guard+"{{ end }}")
	a.install(1, "--scope cluster")
	a.install(1, "--scope namespace")
	a.ok("install --upgrade --scope cluster --set guard=true").says("is created by the next run")
	a.install(1, "--scope namespace", "--set guard=true")
	a.install(1, "--scope cluster").says("' created")
}

func TestAFirstClusterHalfCanFollowARollback(t *testing.T) {
	t.Parallel()
	version := func(column string) string {
		return definition("", strings.Replace(crdVersion("v1", true, sized), "served:", "additionalPrinterColumns: [{name: "+column+", type: integer, jsonPath: .spec.size}], served:", 1))
	}
	a := newApp(t, version("One"), version("Two"))
	a.install(1)
	a.install(2)
	a.ok("rollback")
	a.ok("install --upgrade --version 1.0.0 --scope cluster")
}

func TestTheClusterHalfOfAChartCanBeCorrectedBeforeTheOtherHasRun(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" .Release.Namespace "db")) }}{{ fail "give the password" }}{{ end }}`,
		secret("db", "password: {{ randAlpha 12 }}"), `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS, labels: {tier: {{ .Values.tier }} } } }`))
	a.install(1, "--scope cluster", "--set tier=a")
	a.install(1, "--scope cluster", "--set tier=b")
	a.has("ClusterRole/NS", "metadata: {labels: {tier: b}}")
}

func TestAHalfWaitsForAWholeRun(t *testing.T) {
	t.Parallel()
	a := splitApp(t)
	a.install(1, "--scope cluster")
	a.install(1, "--scope namespace")
	whole := *a
	whole.before(writeTo(http.MethodPost, "/clusterroles"), func() {
		a.run("install --upgrade --scope cluster --timeout 1s").exits(1).says("Waiting for another run").omits("' created")
	})
	whole.ok("install --upgrade").says("-new' created")
	a.delete(ownConfiguration)
}

func TestAPurgeFindsAClusterHalfThatNeverFinished(t *testing.T) {
	t.Parallel()
	needControllers(t)
	agent := strings.Replace(deployment("web:missing"), "name: web}", "name: NS, namespace: default}", 1)
	a := newApp(t, docs(clusterRole("a"), agent, configMap("conf", "")))
	a.create("")
	a.run("install --scope cluster --wait --timeout 1s").exits(1)
	a.ok("uninstall --purge -y")
	a.gone("ClusterRole/NS-a", "Deployment/NS/default")
	a.ok("history --scope cluster").says("is not installed")
}
