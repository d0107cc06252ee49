package images

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
)

// ChartScheme begins the name of a Helm chart in a registry.
const ChartScheme = "oci://"

// chartLayers are the media types of a chart's archive: today's, and that of Helm before 3.7.
var chartLayers = []types.MediaType{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// ChartRef names a chart in a registry. With neither tag nor digest, it means the newest release.
type ChartRef struct {
	imageref.Ref
	// Range, in place of a tag, has the newest release within it taken.
	Range *semver.Constraints
}

// ParseChartRef reads oci://HOST/PATH, perhaps with :VERSION or @DIGEST.
func ParseChartRef(text string) (ChartRef, error) {
	// A tag cannot hold the + of a version, so Helm pushes it as _.
	plain := strings.ReplaceAll(strings.TrimPrefix(text, ChartScheme), "+", "_")
	var within *semver.Constraints
	if name, version, _ := strings.Cut(path.Base(plain), ":"); strings.ContainsAny(version, "^~<>=*, ") || strings.HasSuffix(version, ".x") {
		var err error
		if within, err = semver.NewConstraint(version); err != nil {
			return ChartRef{}, fmt.Errorf("%q is neither a version nor a range of them", version)
		}
		plain = path.Dir(plain) + "/" + name
	}
	host, _, hasPath := strings.Cut(plain, "/")
	if strings.Contains(host, "@") {
		return ChartRef{}, fmt.Errorf("a chart's reference takes no credentials; use %s and %s", option.Username, option.Password)
	}
	// Unlike an image's, a short name does not mean Docker Hub.
	namesHost := hasPath && (strings.ContainsAny(host, ".:") || host == "localhost")
	ref, err := imageref.Parse(plain)
	if err != nil || !namesHost {
		return ChartRef{}, fmt.Errorf("%q is not a chart's reference, such as oci://registry.example.com/charts/shop:1.2.0", text)
	}
	if !strings.Contains(path.Base(plain), ":") {
		ref.Tag = ""
	}
	return ChartRef{ref, within}, nil
}

func (r ChartRef) String() string { return ChartScheme + r.Ref.String() }

// PullChart downloads a chart's archive, of at most maxBytes, and verifies its digest.
func PullChart(ctx context.Context, ref ChartRef, access Access, maxBytes int64) ([]byte, error) {
	registries, err := newClient(access, false)
	if err != nil {
		return nil, err
	}
	repo, err := registries.repository(ref.Ref)
	if err != nil {
		return nil, err
	}
	data, err := chartPull{repo, maxBytes, ref.Range}.archive(ctx, ref.Ref)
	if statusOf(err) == http.StatusNotFound {
		return nil, fmt.Errorf("there is no chart %s; check its name and version", ref)
	}
	return data, explainAbout(ctx, ref.String(), ref.Ref, err)
}

type chartPull struct {
	repo     *repository
	maxBytes int64
	// within may be nil.
	within *semver.Constraints
}

func (p chartPull) archive(ctx context.Context, ref imageref.Ref) (data []byte, err error) {
	if ref.Tag == "" && ref.Digest == "" {
		if ref.Tag, err = p.newestTag(ctx); err != nil {
			return nil, err
		}
	}
	got, err := p.repo.get(ctx, cmp.Or(ref.Digest, ref.Tag))
	if err != nil {
		return nil, err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(got.data))
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool { return slices.Contains(chartLayers, layer.MediaType) })
	if i < 0 {
		return nil, errors.New("it is not a Helm chart")
	}
	if manifest.Layers[i].Size > p.maxBytes {
		return nil, fmt.Errorf("the chart exceeds the limit of %d MiB", p.maxBytes>>20)
	}
	var archive bytes.Buffer
	err = retry(ctx, func() error {
		archive.Reset()
		return p.repo.copyBlob(ctx, manifest.Layers[i], &archive)
	})
	return archive.Bytes(), err
}

// newestTag is the highest version that is no pre-release, as Helm chooses it.
func (p chartPull) newestTag(ctx context.Context) (string, error) {
	tags, err := p.repo.tags(ctx)
	if err != nil {
		return "", err
	}
	var releases []*semver.Version
	for _, tag := range tags {
		v, err := semver.StrictNewVersion(strings.ReplaceAll(tag, "_", "+"))
		if err == nil && (p.within == nil && v.Prerelease() == "" || p.within != nil && p.within.Check(v)) {
			releases = append(releases, v)
		}
	}
	if len(releases) == 0 {
		return "", errors.New("it has no released version that fits; name one after a colon")
	}
	return strings.ReplaceAll(slices.MaxFunc(releases, (*semver.Version).Compare).Original(), "+", "_"), nil
}
