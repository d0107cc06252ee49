package images

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/imageref"
)

// This file connects go-containerregistry's client to a repository. What that lacks is in the transports beside it.

// client reaches the repositories of any registry.
type client struct {
	Access
	transport http.RoundTripper
	// scope is what a login asks for.
	scope string
	// repositories holds each by its name.
	repositories memo.Map[string, *repository]
	chunks       chunkSizes
}

func newClient(access Access, pushes bool) (*client, error) {
	base, err := access.transport()
	c := &client{Access: access, transport: base, scope: transport.PullScope}
	if pushes {
		c.scope = transport.PushScope
	}
	return c, err
}

// repository is one repository of a registry.
type repository struct {
	*client
	name  name.Repository
	guard guard

	mu sync.Mutex
	// session is nil until a login has worked.
	session *session
}

// session is one login, which all requests to a repository share.
type session struct {
	*remote.Puller
	pusher *remote.Pusher
	// plain is for the few requests that the library does not make as we need them.
	plain *http.Client
}

func (c *client) repository(ref imageref.Ref) (*repository, error) {
	var options []name.Option
	if c.PlainHTTP {
		options = append(options, name.Insecure)
	}
	parsed, err := name.NewRepository(ref.Repository(), options...)
	if err != nil {
		return nil, err
	}
	r := &repository{client: c, name: parsed}
	r.guard = guard{Access: c.Access, next: patient{c.transport}, registry: parsed.RegistryStr()}
	return c.repositories.Value(ref.Repository(), func() *repository { return r }), nil
}

// once leaves it to retry, which knows what is worth another try.
var once = remote.WithRetryBackoff(remote.Backoff{Steps: 1})

// logIn returns a session that may also use some more scopes.
func (r *repository) logIn(ctx context.Context, more ...string) (*session, error) {
	auth, err := r.authenticator(ctx, r.name)
	if err != nil {
		return nil, err
	}
	authorized, err := transport.NewWithContext(ctx, r.name.Registry, auth, r.guard, append([]string{r.name.Scope(r.scope)}, more...))
	if err != nil {
		return nil, err
	}
	// With no challenge this adds nothing, but it tells the library that the login is done.
	ready, err := transport.FromToken(r.name.Registry, authn.Anonymous, chunked{authorized, &r.chunks}, &transport.Challenge{}, nil)
	if err != nil {
		return nil, err
	}
	s := &session{plain: &http.Client{Transport: ready}}
	if s.Puller, err = remote.NewPuller(remote.WithTransport(ready), remote.WithJobs(2*transfers), once); err != nil {
		return nil, err
	}
	s.pusher, err = remote.NewPusher(remote.WithTransport(ready), once)
	return s, err
}

// with runs some requests in the repository's session.
func (r *repository) with(ctx context.Context, requests func(*session) error) (err error) {
	r.mu.Lock()
	if r.session == nil {
		r.session, err = r.logIn(ctx)
	}
	s := r.session
	r.mu.Unlock()
	if err != nil {
		return err
	}
	return requests(s)
}

// repeating is with for requests that do no harm when they are sent again.
func (r *repository) repeating(ctx context.Context, requests func(*session) error) error {
	return retry(ctx, func() error { return r.with(ctx, requests) })
}

// send makes a plain request to a path below the repository, or to an address that the registry has given. m may be nil.
func (r *repository) send(ctx context.Context, method, target string, m *rawManifest) (header http.Header, body []byte, err error) {
	address, err := (&url.URL{Scheme: r.name.Scheme(), Host: r.name.RegistryStr(), Path: "/v2/" + r.name.RepositoryStr() + "/"}).Parse(target)
	if err != nil {
		return nil, nil, err
	}
	m = cmp.Or(m, &rawManifest{mediaType: mediatypes.OCIImageIndex})
	err = r.repeating(ctx, func(s *session) error {
		req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(m.data))
		if err != nil {
			return err
		}
		req.Header.Set("Accept", string(m.mediaType))
		req.Header.Set("Content-Type", string(m.mediaType))
		resp, err := s.plain.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if err := transport.CheckError(resp, http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent); err != nil {
			return err
		}
		header = resp.Header
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxManifest))
		return err
	})
	return header, body, err
}
