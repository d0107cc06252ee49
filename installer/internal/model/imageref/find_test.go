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
