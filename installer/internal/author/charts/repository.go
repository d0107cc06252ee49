package charts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/helmpath"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file fetches charts from classic repositories and from URLs, with Helm's own list of repositories and its logins.

// Remote says how to reach a repository that Helm's list lacks, or what to use in place of what that says.
type Remote struct{ Username, Password, CAFile string }

// IsURL reports whether a chart or a repository is named by its address.
func IsURL(name string) bool {
	return strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://")
}

func knownRepositories() ([]*repo.Entry, error) {
	file, err := repo.LoadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return file.Repositories, err
}

// entryFor is the repository that an address lies in. One that Helm does not know has no login.
func (r Remote) entryFor(address string) (*repo.Entry, error) {
	known, err := knownRepositories()
	entry := &repo.Entry{URL: address}
	for _, other := range known {
		if strings.HasPrefix(strings.TrimSuffix(address, "/")+"/", strings.TrimSuffix(other.URL, "/")+"/") {
			entry = new(*other)
			entry.URL = address
		}
	}
	return r.over(entry), err
}

func (r Remote) over(entry *repo.Entry) *repo.Entry {
	if r.Username != "" {
		entry.Username, entry.Password = r.Username, r.Password
	}
	entry.CAFile = cmp.Or(r.CAFile, entry.CAFile)
	return entry
}

// FromURL fetches a chart's archive.
func (r Remote) FromURL(address string) (*Archive, error) {
	entry, err := r.entryFor(address)
	if err != nil {
		return nil, err
	}
	return fetchArchive(entry, address, withoutLogin(address))
}

// FromRepository fetches NAME[:VERSION] from the repository at an address.
func (r Remote) FromRepository(address, chart string) (*Archive, error) {
	entry, err := r.entryFor(address)
	if err != nil {
		return nil, err
	}
	return fetchNamed(entry, chart, chart)
}

// FromKnown fetches REPO/NAME[:VERSION]. It returns nil if Helm knows no such repository.
func (r Remote) FromKnown(reference string) (*Archive, error) {
	name, chart, _ := strings.Cut(reference, "/")
	known, err := knownRepositories()
	i := slices.IndexFunc(known, func(entry *repo.Entry) bool { return entry.Name == name })
	if i < 0 || chart == "" {
		return nil, err
	}
	return fetchNamed(r.over(known[i]), chart, reference)
}

// fetchNamed reads the index as it is now, so that no 'helm repo update' is needed. The version may be a range.
func fetchNamed(entry *repo.Entry, chart, source string) (*Archive, error) {
	name, version, _ := strings.Cut(chart, ":")
	where := withoutLogin(entry.URL)
	index, err := fetchIndex(entry)
	if err != nil {
		return nil, fmt.Errorf("the repository at %s cannot be read: %w", where, err)
	}
	found, err := index.Get(name, version)
	switch {
	case errors.Is(err, repo.ErrNoChartName):
		return nil, fmt.Errorf("the repository at %s has no chart %q", where, name)
	case err != nil || len(found.URLs) == 0:
		return nil, fmt.Errorf("the repository at %s has no version %q of %s", where, cmp.Or(version, "that is released"), name)
	}
	address, err := repo.ResolveReferenceURL(entry.URL, found.URLs[0])
	if err != nil {
		return nil, err
	}
	return fetchArchive(entry, address, source)
}

func fetchIndex(entry *repo.Entry) (*repo.IndexFile, error) {
	repository, err := repo.NewChartRepository(entry, getter.Getters())
	if err != nil {
		return nil, err
	}
	if repository.CachePath, err = os.MkdirTemp("", "davit-index-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(repository.CachePath)
	file, err := repository.DownloadIndexFile()
	if err != nil {
		return nil, withoutLoginIn(err, entry.URL)
	}
	return repo.LoadIndexFile(file)
}

// fetchArchive sends the repository's login only to its own host, unless Helm's list allows more.
func fetchArchive(entry *repo.Entry, address, source string) (*Archive, error) {
	client, err := getter.NewHTTPGetter()
	if err != nil {
		return nil, err
	}
	data, err := client.Get(address,
		getter.WithURL(entry.URL), getter.WithBasicAuth(entry.Username, entry.Password), getter.WithPassCredentialsAll(entry.PassCredentialsAll),
		getter.WithTLSClientConfig(entry.CertFile, entry.KeyFile, entry.CAFile), getter.WithInsecureSkipVerifyTLS(entry.InsecureSkipTLSVerify),
		getter.WithTimeout(getter.DefaultHTTPTimeout*time.Second))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, withoutLoginIn(err, address))
	}
	return Parse(source, data.Bytes())
}

func withoutLogin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Redacted()
}

func withoutLoginIn(err error, address string) error {
	return english.Reworded(err, object.Mask{}.WithValues(object.Credentials(address)...).Hide(err.Error()))
}
