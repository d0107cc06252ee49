package installer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/davit/davit"
	"github.com/davit/davit/installer"
)

// This upgrades the application in the cluster of a kubeconfig.
func Example() {
	b, err := installer.Load(davit.Example) // or your own embed.FS
	if err != nil {
		log.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	in, err := b.Connect(config, installer.ConnectOptions{Events: func(e installer.Event) { fmt.Println(e) }})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	plan, err := in.Plan(ctx, installer.Options{Upgrade: true, Wait: true})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := in.Apply(ctx, plan); err != nil {
		log.Fatal(err)
	}
}

func ExampleBundle_Render() {
	b, err := installer.Load(fstest.MapFS{
		"manifests/bundle.yaml": {Data: []byte("{name: shop, namespace: shop}")},
		"manifests/1.0.0/config.yaml.tmpl": {Data: []byte(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {currency: {{ .Values.currency | quote }} }`)},
	})
	if err != nil {
		log.Fatal(err)
	}
	release, err := b.Render(installer.RenderOptions{Settings: installer.Settings{Values: map[string]any{"currency": "EUR"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(release.Version, release.Objects[0]["data"])
	// Output: 1.0.0 map[currency:EUR]
}
