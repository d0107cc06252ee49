package imageflags

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/author/charts"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// PullChart downloads the archive of the chart at oci://REF.
func (a *Access) PullChart(ctx context.Context, t *terminal.Terminal, reference string, maxBytes int64) ([]byte, error) {
	ref, err := images.ParseChartRef(reference)
	if err != nil {
		return nil, err
	}
	if err := a.keepLoginTo(ref.Host); err != nil {
		return nil, err
	}
	access, err := a.Read(t)
	if err != nil {
		return nil, err
	}
	return images.PullChart(ctx, ref, images.Access(access), maxBytes)
}

// keepLoginTo refuses a second registry once the password has gone to a first.
func (a *Access) keepLoginTo(host string) error {
	if a.username == "" {
		return nil
	}
	if a.loginHost != "" && a.loginHost != host {
		return fmt.Errorf("this needs both %s and %s, and one password must not go to both; use 'docker login' in place of --registry-username", a.loginHost, host)
	}
	a.loginHost = host
	return nil
}

// Remote is the login and the certificates, for the classic repository or the chart at an address.
func (a *Access) Remote(t *terminal.Terminal, address string) (charts.Remote, error) {
	if parsed, err := url.Parse(address); err == nil {
		address = cmp.Or(parsed.Host, strings.Split(address, "/")[0])
	}
	if err := a.keepLoginTo(address); err != nil {
		return charts.Remote{}, err
	}
	access, err := a.Read(t)
	return charts.Remote{Username: access.Username, Password: access.Password, CAFile: a.caFile}, err
}
