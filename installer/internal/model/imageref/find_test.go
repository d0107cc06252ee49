package imageref

import (
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

func TestWhatIsTakenForAnImage(t *testing.T) {
	const certain, doubtful, none = "certain", "doubtful", "none"
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, test := range []struct{ key, text, want string }{
		{"ENGINE", "example.com/shop/engine:v1.2.0", certain},
		{"ENGINE", "example.com/engine" + digest, certain},
		{"ENGINES", "4.1=example.com/shop/engine:1.0-db-4.1\n", certain},
		{"RELATED_IMAGE_CACHE", "redis:7", certain},
		{"arg", "--sidecar-image=shop/sidecar:stable", certain},
		{"config.yaml", "helper:\n  image: \"busybox:1.37\"\n", certain},
		{"config.json", `{"proxyImage":"example.com/proxy:edge"}`, certain},
		{"IMAGE_DB", "postgres:16", certain},
		{"config.yaml", "images:\n  db: postgres:16\n", certain},
		{"config.json", `{"images":["one","shop/two:stable"]}`, certain},
		{"copy", "docker://example.com/shop/engine:1.0", certain},
		{"BUILD_IMAGE", "builder:2024", doubtful},
		{"arg", "--helper-image=busybox", doubtful},
		{"IMAGE", "${OWN:-example.com/shop/engine:1.0}", doubtful},
		{"MODEL", "example.com/shop/ranker:latest", doubtful},
		{"library", "org.example.shop/client:3.6.0", doubtful},
		{"api", "api.example.com/v1/models/imagen:v2", doubtful},
		{"backup", "s3://bucket.example.com/dumps/db:latest", none},
		{"baseImage", digest[1:], none},
		{"allowedImages", "example.com/shop/engine:v1.*", none},
		{"IMAGE_SERVICE", "resizer:80", none},
		{"pullImage", "true", none},
		{"repository", "example.com/shop/engine", doubtful},
		{"dependency", "left-pad/core:1.2.3", doubtful},
		{"taint", "example.com/gpu:1", doubtful},
		{"config.yaml", "# image: example.com/old:1.0\n", none},
		{"url", "https://example.com/shop/engine:1.0", none},
		{"taint", "node-role.kubernetes.io/master:NoSchedule", none},
		{"IMAGE", "registry.example.com:5000", none},
		{"imageProxy", "resizer:8080", none},
		{"server", "db.shop.svc:5432/shop", none},
		{"cidr", "10.0.0.0/8:80", none},
		{"user", "system:serviceaccount:shop:web", none},
		{"expr", "sum(job:requests:rate5m) / 2", none},
		{"image", "$(REGISTRY)/shop/engine:1.0", none},
		{"image", "example.com/shop/engine:v$(VERSION)", none},
		{"mount", "/var/lib/shop.d/data:1.0", none},
	} {
		found := In(object.Object{"apiVersion": "v1", "kind": "ConfigMap"}.With(test.text, "data", test.key))
		got := none
		if len(found) > 0 {
			got = map[bool]string{true: certain, false: doubtful}[found[0].Certain]
		}
		if got != test.want {
			t.Errorf("%s: %q is %s, want %s", test.key, test.text, got, test.want)
		}
	}
}

func TestAnEscapeIsNoPartOfAnImage(t *testing.T) {
	found := In(object.Object{"apiVersion": "v1", "kind": "ConfigMap"}.With(`{"list": "one\nexample.com/web:1.0"}`, "data", "config.json"))
	if len(found) != 1 || found[0].Word != "example.com/web:1.0" {
		t.Errorf("found %v", found)
	}
}
