// Package images carries container images from registries into an OCI layout archive, and from
// there into a mirror. Manifests travel byte for byte, so digests hold; blobs are streamed.
package images

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// transfers is how many blobs travel at once.
const transfers = 6

// Access says how to reach a registry.
type Access struct {
	// Username and Password take the place of Docker's configuration.
	Username, Password string
	// CA holds PEM certificates to trust beside the system's.
	CA        []byte
	PlainHTTP bool
	// AllowedHosts are the private addresses to which a registry may send us for a token or a blob.
	AllowedHosts []string
}

func (a Access) transport() (http.RoundTripper, error) {
	base := remote.DefaultTransport.(*http.Transport).Clone()
	base.WriteBufferSize, base.ReadBufferSize = 256<<10, 256<<10
	dial := base.DialContext
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return watchedConn{conn}, err
	}
	if len(a.CA) == 0 {
		return base, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	base.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	if !pool.AppendCertsFromPEM(a.CA) {
		return nil, errors.New("the registry's certificate authority is no PEM certificate")
	}
	return base, nil
}

func (a Access) authenticator(ctx context.Context, repo name.Repository) (authn.Authenticator, error) {
	if a.Username != "" {
		return &authn.Basic{Username: a.Username, Password: a.Password}, nil
	}
	return authn.Resolve(ctx, authn.NewMultiKeychain(authn.DefaultKeychain, helmKeychain{}), repo)
}

// stallAfter is how long a connection may be silent in both directions. A registry may need a while to store a large blob.
const stallAfter = 90 * time.Second

// watchedConn fails a transfer that has stalled, so that it is tried again.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallAfter))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallAfter))
	return c.Conn.Write(p)
}
