package images

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"helm.sh/helm/v4/pkg/helmpath"
)

// helmKeychain holds the logins of 'helm registry login', whose file has the form of Docker's.
type helmKeychain struct{}

// Resolve implements authn.Keychain.
func (helmKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	file, err := os.Open(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")))
	if errors.Is(err, fs.ErrNotExist) {
		return authn.Anonymous, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	logins, err := dockerconfig.LoadFromReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	host := target.RegistryStr()
	if host == name.DefaultRegistry {
		host = authn.DefaultAuthKey
	}
	login, err := logins.GetAuthConfig(host)
	if err != nil || login.Username+login.IdentityToken+login.RegistryToken == "" {
		return authn.Anonymous, err
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken}), nil
}
