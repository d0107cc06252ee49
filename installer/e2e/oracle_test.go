package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

var (
	oracleSeed   = flag.Uint64("oracle.seed", 1, "the seed of the generated version chains")
	oracleChains = flag.Int("oracle.chains", 3, "how many version chains to generate of each pattern")
)

const oracleVersions = 4

var innermostChoice = regexp.MustCompile(`<[^<>]*>`)

// draw makes one manifest of a pattern.
func draw(random *rand.Rand, pattern string) string {
	for innermostChoice.MatchString(pattern) {
		pattern = innermostChoice.ReplaceAllStringFunc(pattern, func(choice string) string {
			alternatives := strings.Split(strings.Trim(choice, "<>"), "|")
			return alternatives[random.IntN(len(alternatives))]
		})
	}
	return pattern
}

// drawVersion makes the next version of every chain.
func drawVersion(random *rand.Rand) []string {
	var manifests []string
	for i, k := range oracleKinds {
		restart := map[string]string{"CronJob": "restartPolicy: Never,"}[k.kind]
		pattern := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: NAME, <labels: {<a|b>: c}|>}, %s}", k.apiVersion, k.kind, k.pattern)
		pattern = strings.ReplaceAll(pattern, "POD", strings.Replace(podPattern, "RESTART", restart, 1))
		for chain := range *oracleChains {
			manifest := draw(random, strings.ReplaceAll(pattern, "NAME", fmt.Sprintf("NS-%d-%d", i, chain)))
			if shared.Minor >= k.since {
				manifests = append(manifests, manifest)
			}
		}
	}
	return manifests
}

func TestAnUneditedUpgradeEqualsAFreshInstall(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*oracleSeed, 0))
	var versions [][]string
	var texts []string
	for range oracleVersions {
		manifests := drawVersion(random)
		versions, texts = append(versions, manifests), append(texts, docs(gadgets, docs(manifests...)))
	}
	a := newApp(t, texts...)
	resources := map[string]kube.Resource{}
	for v, manifests := range versions {
		a.install(v+1).omits("kept", "overwrote")
		for i, text := range manifests {
			manifest := a.parse(text)
			kind := manifest.Str("kind")
			if _, known := resources[kind]; !known {
				resources[kind] = a.resource(kind)
			}
			if diff := a.differenceFromFresh(resources[kind], manifest); diff != "" {
				t.Errorf("seed %d, version %d of %s (-fresh +upgraded):\n%s\nupgraded from %s", *oracleSeed, v+1, manifest.ID(), diff, versions[max(v-1, 0)][i])
			}
		}
	}
}

// differenceFromFresh compares a live object with what the server would create from its manifest.
func (a *app) differenceFromFresh(resource kube.Resource, manifest object.Object) string {
	a.t.Helper()
	resource.GVK = manifest.GVK()
	client := a.client()
	live := must(client.Get(a.t.Context(), resource.At(a.ns, manifest.Name())))
	fresh := must(client.Create(a.t.Context(), resource.In(a.ns), manifest.With("fresh", "metadata", "name"), kube.WriteOptions{DryRun: true}))
	return gocmp.Diff(withoutIdentity(fresh), withoutIdentity(live))
}

// identityFields differ between any two objects: they are allocated, or follow from the name or the uid.
var identityFields = [][]string{
	{"status"}, {"spec", "clusterIPs"}, {"spec", "healthCheckNodePort"}, {"spec", "ports", object.Each, "nodePort"},
}

var jobIdentity = regexp.MustCompile(`(controller-uid|job-name)$`)

func withoutIdentity(o object.Object) any {
	o = o.With(map[string]any{"labels": o.Get("metadata", "labels")}, "metadata")
	for _, path := range identityFields {
		o = o.Rewrite(path, func(any) any { return nil })
	}
	if o.Str("spec", "clusterIP") != "None" {
		o = o.Rewrite([]string{"spec", "clusterIP"}, func(any) any { return nil })
	}
	for _, path := range [][]string{{"metadata", "labels"}, {"spec", "selector", "matchLabels"}, {"spec", "template", "metadata", "labels"}} {
		for key := range o.Map(path...) {
			if jobIdentity.MatchString(key) {
				o = o.With(nil, append(path, key)...)
			}
		}
	}
	return o.Get()
}
