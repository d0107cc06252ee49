package authoring

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/author/charts"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// chartForms is for the help.
const chartForms = "CHART is a folder, a .tgz, a URL, oci://REF, or REPO/NAME of a repository that Helm knows. The last two may end in :VERSION, or in a range such as :^1.2."

// chartSource holds the flags that say where charts come from.
type chartSource struct {
	access *imageflags.Access
	repo   *string
}

func newChartSource(flags *pflag.FlagSet, access *imageflags.Access) chartSource {
	return chartSource{access, flags.String("repo", "", "The URL of a classic repository, in which CHART is NAME or NAME:VERSION")}
}

func (s chartSource) isBundleFolder(name string) bool {
	info, err := os.Stat(name)
	return *s.repo == "" && err == nil && info.IsDir() && (isBundle(name) || !charts.IsFolder(name))
}

// read takes a path before a name of the same spelling, as Helm does.
func (s chartSource) read(ctx context.Context, t *terminal.Terminal, name string) (*charts.Archive, error) {
	if strings.HasPrefix(*s.repo, images.ChartScheme) {
		name = strings.TrimSuffix(*s.repo, "/") + "/" + name
	}
	if strings.HasPrefix(name, images.ChartScheme) {
		data, err := s.access.PullChart(ctx, t, name, charts.MaxBytes())
		if err != nil {
			return nil, err
		}
		return charts.Parse(name, data)
	}
	_, missing := os.Stat(name)
	if *s.repo == "" && missing == nil {
		return charts.Read(name)
	}
	remote, err := s.access.Remote(t, cmp.Or(*s.repo, name))
	if err != nil {
		return nil, err
	}
	return terminal.Await(t, func() (*charts.Archive, error) {
		switch {
		case *s.repo != "":
			return remote.FromRepository(*s.repo, name)
		case charts.IsURL(name):
			return remote.FromURL(name)
		}
		archive, err := remote.FromKnown(name)
		if archive == nil && err == nil {
			err = fmt.Errorf("%w, and Helm knows no such repository; give a folder, a .tgz, a URL or oci://REF, or run 'helm repo add' first", missing)
		}
		return archive, err
	})
}
