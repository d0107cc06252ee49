package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// These tests run on third-party releases, which are not part of this repository.

// vendored builds an installer with davit init, add and pack, from folders of the corpus.
func (a *app) vendored(name, folder string, versions ...string) (program string, lint outcome) {
	a.t.Helper()
	dir := filepath.Join(a.t.TempDir(), name)
	a.program("davit", "init", dir).exits(0)
	for _, version := range versions {
		a.program("davit", "add", dir, version, corpus(a.t, folder+"/"+version)).exits(0)
	}
	a.program("davit", "pack", dir, "-o", dir+".bin").exits(0)
	return dir + ".bin", a.program("davit", "lint", dir).exits(0)
}

func TestArgoCDUpgradesInTurn(t *testing.T) {
	corpus(t, "")
	needKubernetes(t, 25)
	t.Parallel()
	a := newApp(t).on(ownCluster(t, testcluster.Options{}))
	versions := []string{"2.0.5", "2.8.21", "2.14.21", "3.4.7", "3.5.1"}
	argocd, _ := a.vendored("argocd", "argo-cd", versions...)
	for i, version := range versions {
		if version == "3.5.1" {
			plan := filepath.Join(t.TempDir(), "upgrade.plan")
			a.program(argocd, "diff", "-n", "NS", "--summary", "--save-plan", plan).exits(1)
			a.program(argocd, "install", "--plan", plan).exits(0)
		} else {
			a.program(argocd, "install", "--upgrade", "-n", "NS", "--version", version).exits(0)
		}
		if i == 0 {
			a.patch("Service/argocd-server", "spec: {type: LoadBalancer}")
		}
		again := a.program(argocd, "install", "--upgrade", "-n", "NS", "--version", version, "--verbose").allUpToDate().omits("POST", "PATCH", "DELETE")
		if strings.Count(again.out, "kept") != 1 {
			again.fatalf("want one kept edit")
		}
	}
	a.has("Service/argocd-server", "spec: {type: LoadBalancer}")
	a.has("ClusterRoleBinding/argocd-server", "subjects: [{namespace: NS}]")
}

func TestArgoCDIsAdopted(t *testing.T) {
	corpus(t, "")
	needKubernetes(t, 25)
	t.Parallel()
	for _, tool := range []string{"apply", "helm4"} {
		t.Run(tool, func(t *testing.T) {
			a := newApp(t).on(ownCluster(t, testcluster.Options{}))
			a.ns = "argocd"
			argocd, _ := a.vendored("argocd", "argo-cd", "3.5.1")
			a.installWith(tool, string(must(os.ReadFile(corpus(t, "argo-cd/2.14.21/install.yaml")))))
			a.patch("Service/argocd-server", "spec: {type: LoadBalancer}")
			a.patch("ConfigMap/argocd-cm", "data: {url: https://argocd.example.com}")
			a.patch("Deployment/argocd-server", "spec: {replicas: 3}")
			a.program(argocd, "install", "--upgrade", "--take-ownership").exits(0).says("3 edits kept").omits("replaced", "deleted")
			a.program(argocd, "install").allUpToDate()
			a.has("ConfigMap/argocd-cm", "data: {url: https://argocd.example.com}")
		})
	}
}

func TestACustomisedArgoCDIsAdoptedAndRolledBack(t *testing.T) {
	corpus(t, "")
	needKubernetes(t, 25)
	t.Parallel()
	a := newApp(t).on(ownCluster(t, testcluster.Options{}))
	a.ns = "argocd"
	argocd, _ := a.vendored("argocd", "argo-cd", "2.8.21", "2.14.21", "3.5.1")
	settings := map[string]string{
		"ConfigMap/argocd-cm":      "data: {url: https://argocd.example.com}",
		"Secret/argocd-secret":     "data: {oidc.clientSecret: bWluZQ==}",
		"Service/argocd-server":    "spec: {type: LoadBalancer}",
		"Deployment/argocd-server": "spec: {replicas: 3, template: {spec: {priorityClassName: site}}}",
	}
	var customised []string
	for _, m := range must(document.ManifestsIn("install.yaml", must(os.ReadFile(corpus(t, "argo-cd/2.14.21/install.yaml"))))) {
		customised = append(customised, document.YAML(values.Resolve(m.Object, a.parse(settings[m.Object.ID().Ref()])).Get()))
	}
	a.installWith("apply", docs(customised...))
	state := func() (all []any) {
		for _, kind := range []string{"Deployment", "StatefulSet", "ConfigMap", "Service", "Role", "NetworkPolicy"} {
			for _, o := range a.list(kind) {
				all = append(all, []any{kind, o.Name(), o["spec"], o["data"], o["rules"]})
			}
		}
		return all
	}
	found := state()

	a.program(argocd, "install", "--upgrade", "--take-ownership").exits(0).says("from 2.14.21 to 3.5.1", "5 edits kept").omits("overwrote")
	for name, setting := range settings {
		a.has(name, setting)
	}
	a.program(argocd, "rollback").exits(0)
	if diff := gocmp.Diff(found, state()); diff != "" {
		t.Errorf("the state differs from the one that was found:\n%s", diff)
	}
}

func TestIngressNginxUpgradesInTurn(t *testing.T) {
	corpus(t, "")
	needKubernetes(t, 25)
	needControllers(t)
	t.Parallel()
	a := newApp(t).on(ownCluster(t, testcluster.Options{Controllers: true}))
	versions := []string{"1.8.2", "1.12.1", "1.13.3"}
	nginx, lint := a.vendored("ingress-nginx", "ingress-nginx", versions...)
	lint.says("upgrading from 1.8.2: Job 'ingress-nginx-admission-create' will be replaced")
	for _, version := range versions {
		a.program(nginx, "install", "--upgrade", "--wait", "--version", version).exits(0)
		a.program(nginx, "install", "--upgrade", "--version", version, "--verbose").allUpToDate().omits("POST", "PATCH", "DELETE", "kept")
	}
}

func TestArgoCDOperatorCRDsAreNotRefused(t *testing.T) {
	corpus(t, "")
	t.Parallel()
	a := newApp(t).on(ownCluster(t, testcluster.Options{}))
	operator, _ := a.vendored("argocd-operator", "argocd-operator", "0.6.0", "0.7.0")
	a.program(operator, "install", "-n", "NS", "--version", "0.6.0").exits(0)
	a.create(docs(`{apiVersion: argoproj.io/v1alpha1, kind: ArgoCD, metadata: {name: main}, spec: {}}`,
		`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
		  spec: {project: default, destination: {namespace: shop}, sources: [{repoURL: "https://example.com/shop.git", path: deploy}]}}`))
	must(a.client().Patch(t.Context(), a.ref("ArgoCD/main"), types.MergePatchType, a.parse("status: {sso: Success}"), kube.WriteOptions{Subresource: "status"}))
	a.program(operator, "install", "-n", "NS", "--upgrade").exits(0).says("status.sso would be lost in ArgoCD").omits("Warning")
}

func TestAnOperatorsImagesAreAllFound(t *testing.T) {
	corpus(t, "")
	t.Parallel()
	for _, test := range []struct {
		name, version, host string
		images              int
	}{{"longhorn", "1.10.2", "docker.io/", 13}, {"strimzi", "1.0.1", "quay.io/", 9}} {
		a := newApp(t)
		program, _ := a.vendored(test.name, test.name, test.version)
		if listed := a.program(program, "images", "list").exits(0); strings.Count(listed.out, "\n") != test.images {
			listed.fatalf("want %d images", test.images)
		}
		a.program(program, "template", "--registry", "mirror.example.com").exits(0).omits(test.host, "looks like an image")
	}
}
