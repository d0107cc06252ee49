package main

import (
	"strings"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// values renders charts whose generated values pass through other functions, or are built digit by digit.
func (b *bench) values() error {
	helm, err := testcluster.Helm(4)
	if err != nil {
		return err
	}
	heading("A chart with 1,000 generated values, under template", "Each value", "davit", "Helm")
	for _, drawing := range []string{"randAlphaNum 16", "randAlphaNum 16 | lower", "randAlphaNum 32 | sha256sum | trunc 20", `include "digits" .`} {
		dir, err := b.write(fstest.MapFS{
			"Chart.yaml": {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
			"templates/all.yaml": {Data: []byte(`{{ define "digits" }}{{ range until 16 }}{{ randNumeric 1 }}{{ end }}{{ end }}{{ range until 1000 }}
---
{apiVersion: v1, kind: Secret, metadata: {name: s{{ . }} }, stringData: {password: {{ ` + drawing + ` | quote }} } }{{ end }}`)},
		})
		if err != nil {
			return err
		}
		var ours, helms samples
		for range b.rounds {
			own, err := b.measure("", b.davit, "run", dir, "template")
			if err != nil {
				return err
			}
			other, err := b.measure("", helm, "template", dir)
			if err != nil {
				return err
			}
			ours, helms = append(ours, own), append(helms, other)
		}
		row("`"+strings.ReplaceAll(drawing, "|", `\|`)+"`", ours.summary(), helms.summary())
	}
	return nil
}
