package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestANewBundleInstallsAsItStands(t *testing.T) {
	t.Parallel()
	a, dir := newApp(t), filepath.Join(t.TempDir(), "shop")
	a.program("davit", "init", dir, "-n", "NS").exits(0)
	a.program("davit", "lint", dir).exits(0).says("0 warnings")
	a.program("davit", "pack", dir, "-o", dir+".bin").exits(0)
	a.program(dir+".bin", "install").exits(0).says("Deployment 'shop-web' created")

	a.stdin = a.expand(configMap("piped", ""))
	a.program("davit", "add", dir, "v1.0.0", "-").exits(0)
	// A packed installer serves as a base too, and passes on nothing of its own bundle.
	a.program("davit", "pack", dir, "-o", dir+".new", "--base", dir+".bin").exits(0)
	a.program(dir+".new", "versions").exits(0).says("1.0.0 (default)").omits("0.1.0")
	a.program(dir+".new", "install", "--upgrade").exits(0).says("ConfigMap 'piped' created", "Deployment 'shop-web' deleted")
	a.program("davit", "pack", dir, "-o", dir+".bad", "--base", filepath.Join(must(programs()), "myapp")).exits(1).says("not a davit binary")
	a.program("davit", "pack", dir, "-o", dir+"/manifests/bundle.yaml").exits(1).says("is a file of the bundle")
	a.program("davit", "pack").exits(1).says("davit pack DIR|CHART... -o FILE")
}

func TestPackRefusesABundleWithErrors(t *testing.T) {
	t.Parallel()
	a, dir := newApp(t, configMap("a", "k: {{ randAlpha 9 }}")), t.TempDir()
	check(os.CopyFS(dir, a.files))
	a.program("davit", "pack", dir, "-o", dir+"/out").exits(1).says("all.yaml.tmpl:1: error:", "nothing was packed")
	if _, err := os.Stat(dir + "/out"); err == nil {
		t.Error("a file was written")
	}
}

func TestADamagedInstallerSaysSo(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", "k: "+strings.Repeat("text ", 100)))
	whole := must(os.ReadFile(a.pack()))
	plain := int(must(os.Stat(filepath.Join(must(programs()), "davit"))).Size())
	altered := bytes.Clone(whole)
	altered[bytes.Index(whole[plain:], []byte("all.yaml.tmpl"))+plain+20] ^= 0xff
	renamed := bytes.Clone(whole)
	renamed[bytes.LastIndex(whole, []byte("all.yaml.tmpl"))] ^= 1
	for i, data := range [][]byte{whole[:len(whole)-1], whole[:plain+100], whole[:plain+3], altered, renamed} {
		file := filepath.Join(t.TempDir(), fmt.Sprint("damaged", i))
		// Written by another process, since one forked here meanwhile would hold the file open and keep it from running.
		a.program(must(exec.LookPath("install")), tempFile(t, string(data)), file).exits(0)
		a.program(file, "template").exits(1).says("this installer is damaged")
	}
}
