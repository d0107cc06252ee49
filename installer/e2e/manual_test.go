package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// shownStep is a command on a page, with its output.
type shownStep struct{ command, output string }

func stepsOf(page string) (steps []shownStep) {
	for _, block := range consoleBlock.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/"+page))), -1) {
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1)[1:] {
			command, output, _ := strings.Cut(step, "\n")
			steps = append(steps, shownStep{command, output})
		}
	}
	return steps
}

// shownAs matches the output that a page shows. "..." stands for any lines or, inside a line, for any text.
func shownAs(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if line == "...\n" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$")
}

func TestTheWalkthroughShowsWhatHappens(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 22) // before that, a server does not note who has scaled
	runsAsShown(t, "walkthrough.md", t.TempDir())
}

// chartsOfAProduct are the folders that the vendor's guide makes components of.
func chartsOfAProduct() fstest.MapFS {
	certificates := strings.NewReplacer("NS", "certs", "Widget", "Certificate", "widgets", "certificates").Replace(definition("", crdVersion("v1", true, sized)))
	charts := fstest.MapFS{}
	for name, template := range map[string]string{
		"web":     named("web", "web:1"),
		"reports": named("reports", "reports:1"),
		"db":      workload("Deployment", "db", "app: db", "db:1", "replicas: {{ .Values.size }}"),
		"certs":   docs(named("certs", "certs:1"), certificates),
	} {
		charts[name+"/Chart.yaml"] = &fstest.MapFile{Data: []byte("{apiVersion: v2, version: 1.0.0, name: " + name + "}")}
		charts[name+"/values.yaml"] = &fstest.MapFile{Data: []byte("size: 1")}
		charts[name+"/templates/all.yaml"] = &fstest.MapFile{Data: []byte(template)}
	}
	return charts
}

// filesShownIn are those whose text a page shows with cat.
func filesShownIn(page string) fstest.MapFS {
	files := fstest.MapFS{}
	cat := regexp.MustCompile(`(?:^|&& )cat (\S+)$`)
	for _, step := range stepsOf(page) {
		if name := cat.FindStringSubmatch(step.command); name != nil {
			files[name[1]] = &fstest.MapFile{Data: []byte(step.output)}
		}
	}
	return files
}

func TestTheGuidesShowWhatHappens(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 22)
	files := fstest.MapFS{
		"install.yaml":            {Data: []byte(named("shop", "shop:1"))},
		"wiki/Chart.yaml":         {Data: []byte("{apiVersion: v2, name: wiki, version: 1.0.0}")},
		"wiki/values.yaml":        {Data: []byte("replicas: 1")},
		"wiki/templates/all.yaml": {Data: []byte(docs(workload("Deployment", "wiki", "app: wiki", "wiki:1", "replicas: {{ .Values.replicas }}")))},
	}
	maps.Copy(files, chartsOfAProduct())
	maps.Copy(files, filesShownIn("vendor.md"))
	for _, page := range []string{"guide.md", "vendor.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			check(os.CopyFS(dir, files))
			runsAsShown(t, page, dir)
		})
	}
}

// runsAsShown runs a page's commands in a folder, on a new cluster.
func runsAsShown(t *testing.T, page, dir string) {
	a := newApp(t).on(ownCluster(t, testcluster.Options{Controllers: true}))
	helm, err := testcluster.Helm(4)
	if err != nil {
		lacks(t, err)
	}
	path := strings.Join([]string{must(programs()), filepath.Dir(helm), filepath.Dir(a.cluster.Kubectl), os.Getenv("PATH")}, string(filepath.ListSeparator))
	steps := stepsOf(page)
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	for _, step := range steps {
		cmd := a.command("/bin/sh", "-c", step.command)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "PATH="+path)
		// The output shows whether it has failed.
		if out, _ := cmd.CombinedOutput(); !shownAs(step.output).Match(out) {
			t.Errorf("%s printed:\n%s\nThe page shows:\n%s", step.command, out, step.output)
		}
	}
}

func TestTroubleshootingHasEveryFinding(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/troubleshooting.md")))
	codes := regexp.MustCompile(`Finding = "(.+)"`).FindAllStringSubmatch(string(must(os.ReadFile("../code/code.go"))), -1)
	if rows := strings.Count(page, "\n| `"); rows != len(codes) {
		t.Errorf("the page has %d findings, and the code %d", rows, len(codes))
	}
	for _, code := range codes {
		if !strings.Contains(page, "| `"+code[1]+"` |") {
			t.Errorf("the page lacks %s", code[1])
		}
	}
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^\w\n# -]`)
	for _, page := range append(must(filepath.Glob("../../docs/*.md")), "../../README.md", "../internal/cluster/record/FORMAT.md") {
		for _, parts := range link.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			target := page
			if parts[1] != "" {
				target = filepath.Join(filepath.Dir(page), parts[1])
			}
			text, err := os.ReadFile(target)
			anchors := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(text)), ""), " ", "-")
			if err != nil || parts[2] != "" && !strings.Contains(anchors, "#-"+parts[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", page, parts[0])
			}
		}
	}
}
