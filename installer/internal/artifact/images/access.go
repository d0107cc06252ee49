// Package images carries container images from registries into an OCI layout archive, and from
// there into a mirror. Manifests travel byte for byte, so digests hold; blobs are streamed.
package images

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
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
}

// Progress is told of bytes to be transferred, and of those that have been.
type Progress interface {
	Expect(bytes int64)
	Advance(bytes int64)
}

func (a Access) options() ([]remote.Option, error) {
	base := remote.DefaultTransport.(*http.Transport).Clone()
	base.WriteBufferSize, base.ReadBufferSize = 256<<10, 256<<10
	dial := base.DialContext
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return watchedConn{conn}, err
	}
	if len(a.CA) > 0 {
		pool, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !pool.AppendCertsFromPEM(bytes.TrimPrefix(a.CA, []byte("\uFEFF"))) {
			return nil, errors.New("--registry-ca-file holds no PEM certificate")
		}
		base.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	}
	login := remote.WithAuthFromKeychain(authn.DefaultKeychain)
	if a.Username != "" {
		login = remote.WithAuth(&authn.Basic{Username: a.Username, Password: a.Password})
	}
	return []remote.Option{
		login, remote.WithTransport(guard{base, a.PlainHTTP}), remote.WithUserAgent(object.Manager), remote.WithJobs(transfers),
		remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 4}),
	}, nil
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

// guard keeps the library from falling back on plain HTTP for private addresses, which would
// send a password in the clear. Loopback is exempt, as it is for Docker.
type guard struct {
	next      http.RoundTripper
	plainHTTP bool
}

var errPlainHTTP = errors.New("plain HTTP is not allowed")

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if host := req.URL.Hostname(); req.URL.Scheme == "http" && !g.plainHTTP && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errPlainHTTP
	}
	return g.next.RoundTrip(req)
}

func (a Access) repository(ref imageref.Ref) (name.Repository, error) {
	if a.PlainHTTP {
		return name.NewRepository(ref.Repository(), name.Insecure)
	}
	return name.NewRepository(ref.Repository())
}

// locate names the image in its repository, by digest if it has one.
func locate(repo name.Repository, ref imageref.Ref) name.Reference {
	if ref.Digest != "" {
		return repo.Digest(ref.Digest)
	}
	return repo.Tag(ref.Tag)
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	return 0
}

// explain words a registry's failure with what to do about it.
func explain(ctx context.Context, ref imageref.Ref, err error) error {
	return explainAbout(ctx, "image "+ref.String(), ref, err)
}

// explainAbout is explain for what need not be an image.
func explainAbout(ctx context.Context, subject string, ref imageref.Ref, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if damage, ok := errors.AsType[*damaged](err); ok {
		return damage
	}
	switch status, text := statusOf(err), err.Error(); {
	case strings.Contains(text, "x509:"):
		cause, _, _ := strings.Cut(text[strings.Index(text, "x509:"):], ";")
		cause, _, _ = strings.Cut(cause, "\n")
		return fmt.Errorf("the certificate of registry %s is not trusted (%s); name its authority with --registry-ca-file", ref.Host, cause)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("registry %s refused the login for %s (%d %s); check the username and password, given by 'docker login' or by "+
			"--registry-username with --registry-password-stdin, and that the project exists", ref.Host, ref.Path, status, http.StatusText(status))
	case status == 0 && strings.Contains(text, "HTTP response to HTTPS client"):
		return fmt.Errorf("registry %s has no TLS; pass --plain-http to allow that", ref.Host)
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// retry repeats a transfer that broke off. The library retries requests, but not a body that it has begun to stream.
func retry(ctx context.Context, transfer func() error) (err error) {
	for attempt := 1; ; attempt++ {
		err = transfer()
		_, local := errors.AsType[*fs.PathError](err)
		_, damage := errors.AsType[*damaged](err)
		if status := statusOf(err); err == nil || local || damage || attempt == 4 || ctx.Err() != nil ||
			status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
			return err
		}
		if err := kube.Sleep(ctx, kube.Backoff(attempt+2)); err != nil {
			return err
		}
	}
}

// meter reports the bytes read through it, and can take them back.
type meter struct {
	io.Reader
	progress Progress
	count    *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.count.Add(int64(n))
	m.progress.Advance(int64(n))
	return n, err
}
