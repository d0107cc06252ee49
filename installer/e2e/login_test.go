package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// token gives a new account of the test's namespace every right, and returns its token.
func (a *app) token() string {
	needKubernetes(a.t, 24)
	a.create(docs(account, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
		subjects: [{kind: ServiceAccount, name: app, namespace: NS}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`))
	token := strings.TrimSpace(a.program(a.cluster.Kubectl, "-n", "NS", "create", "token", "app").exits(0).out)
	eventually(a.t, "the binding in force", func() bool {
		return a.program(a.cluster.Kubectl, "auth", "can-i", "*", "*", "--as", "system:serviceaccount:NS:app").status == 0
	})
	return token
}

// kubeconfig is a file whose user has these fields.
func (a *app) kubeconfig(user string) string {
	return tempFile(a.t, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}], users: [{name: u, user: {%s}}]}`, a.config.Host, tempFile(a.t, string(a.config.CAData)), user))
}

func TestAKubeconfigWithAnOIDCProvider(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	// The token has not expired, so the issuer is never asked.
	login := a.kubeconfig(fmt.Sprintf(`auth-provider: {name: oidc, config: {client-id: app, idp-issuer-url: %q, id-token: %q}}`, a.config.Host, a.token()))
	a.program(a.pack(), "install", "--kubeconfig", login).exits(0).says("created")
}

func TestARefusedTokenIsRenewedByItsPlugin(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	// The plugin gives a token that the server does not know the first time, and a good one after that.
	plugin := tempFile(t, fmt.Sprintf(`token=%s
mkdir %s 2>/dev/null && token=expired
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$token'"}}'`, a.token(), filepath.Join(t.TempDir(), "asked")))
	login := a.kubeconfig(fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [%q]}`, plugin))
	a.program(a.pack(), "install", "--kubeconfig", login, "--verbose").exits(0).says("401 Unauthorized", "created")
}

// A mount namespace of its own lets the installer find an account's files where a pod has them.
func TestInClusterConfiguration(t *testing.T) {
	t.Parallel()
	unshare, _ := exec.LookPath("unshare")
	if err := exec.Command(unshare, "-rm", "mount", "-t", "tmpfs", "none", "/var/run").Run(); err != nil {
		t.Skipf("no mount namespace can be made: %v", err)
	}
	a, files := newApp(t, configMap("a", "")), t.TempDir()
	for name, text := range map[string]string{"token": a.token(), "ca.crt": string(a.config.CAData), "namespace": "elsewhere"} {
		check(os.WriteFile(filepath.Join(files, name), []byte(text), 0o600))
	}
	server := must(url.Parse(a.config.Host))
	script := fmt.Sprintf(`mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io && cp -r %s /var/run/secrets/kubernetes.io/serviceaccount &&
		KUBECONFIG= KUBERNETES_SERVICE_HOST=%s KUBERNETES_SERVICE_PORT=%s %s install`, files, server.Hostname(), server.Port(), a.pack())
	a.program(unshare, "-rm", "sh", "-c", script).exits(0).says("created")
	a.has("ConfigMap/a", "{}")
}
