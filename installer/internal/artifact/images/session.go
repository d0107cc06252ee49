package images

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file sends requests to a registry: it logs in, again when a token has expired, and waits while the registry is busy.

// client reaches the repositories of any registry.
type client struct {
	Access
	transport http.RoundTripper
	// pushes is set if a login is to ask for the right to.
	pushes bool
	// repositories holds each by its name. chunkSize is the largest upload that is tried in one request, or 0 for any.
	repositories memo.Map[string, *repository]
	chunkSize    atomic.Int64
	// leastChunk is the smallest part of an upload that the registry says it takes.
	leastChunk atomic.Int64
}

func newClient(access Access, pushes bool) (*client, error) {
	base, err := access.transport()
	return &client{Access: access, transport: base, pushes: pushes}, err
}

// repository is one repository of a registry, and the login for it.
type repository struct {
	*client
	name  name.Repository
	guard guard

	mu sync.Mutex
	// challenge is nil until the registry has been reached.
	challenge     *transport.Challenge
	scopes        []string
	authorization string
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
	r := &repository{client: c, name: parsed, scopes: []string{parsed.Scope(transport.PullScope)}}
	r.guard = guard{Access: c.Access, next: patient{c.transport}, registry: (&url.URL{Host: parsed.RegistryStr()}).Hostname()}
	if c.pushes {
		r.scopes = []string{parsed.Scope(transport.PushScope)}
	}
	return c.repositories.Value(ref.Repository(), func() *repository { return r }), nil
}

// login returns the Authorization header. It gets a new one if there is none, if the registry has refused
// the present one, or if that lacks a scope.
func (r *repository) login(ctx context.Context, refused bool, scope string) (authorization string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lacksScope := scope != "" && !slices.Contains(r.scopes, scope)
	if r.challenge != nil && !refused && !lacksScope {
		return r.authorization, nil
	}
	challenge := r.challenge
	if challenge == nil {
		if challenge, err = transport.Ping(ctx, r.name.Registry, r.guard); err != nil {
			return "", err
		}
	}
	if lacksScope {
		r.scopes = append(r.scopes, scope)
	}
	if r.authorization, err = r.authorize(ctx, challenge); err == nil {
		r.challenge = challenge
	}
	return r.authorization, err
}

func (r *repository) authorize(ctx context.Context, challenge *transport.Challenge) (string, error) {
	auth, err := r.authenticator(ctx, r.name)
	if err != nil {
		return "", err
	}
	config, err := authn.Authorization(ctx, auth)
	switch {
	case err != nil:
		return "", err
	case config.RegistryToken != "":
		return "Bearer " + config.RegistryToken, nil
	case strings.EqualFold(challenge.Scheme, "bearer"):
		return r.token(ctx, auth, challenge)
	case config.Username != "":
		return "Basic " + object.Base64(config.Username+":"+config.Password), nil
	}
	return "", nil
}

func (r *repository) token(ctx context.Context, auth authn.Authenticator, challenge *transport.Challenge) (string, error) {
	realm, err := url.Parse(challenge.Parameters["realm"])
	if err == nil {
		err = r.guard.check(realm)
	}
	if err != nil {
		return "", err
	}
	// The library accepts a token service at a private address only if that is the registry which it is told of.
	issuer := r.name.Registry
	if r.guard.trusts(realm) {
		if issuer, err = name.NewRegistry(realm.Host); err != nil {
			return "", err
		}
	}
	token, err := transport.Exchange(ctx, issuer, auth, r.guard, r.scopes, challenge)
	if err != nil {
		return "", err
	}
	return "Bearer " + cmp.Or(token.Token, token.AccessToken), nil
}

// request is one call to a registry.
type request struct {
	method string
	// target is a path below the repository, or an address that the registry has given.
	target string
	header http.Header
	// body gives the size bytes anew for each try.
	body func() (io.Reader, error)
	size int64
	// scope is needed beside the repository's own.
	scope string
}

var challengedScope = regexp.MustCompile(`scope="([^"]+)"`)

// send returns an answer of success, whose body the caller has to close.
func (r *repository) send(ctx context.Context, q request) (*http.Response, error) {
	for refused := false; ; refused = true {
		authorization, err := r.login(ctx, refused, q.scope)
		if err != nil {
			return nil, err
		}
		req, err := r.newRequest(ctx, q, authorization)
		if err != nil {
			return nil, err
		}
		resp, err := (&http.Client{Transport: r.guard, CheckRedirect: r.redirect}).Do(req)
		if err != nil || resp.StatusCode < http.StatusMultipleChoices {
			return resp, err
		}
		err = transport.CheckError(resp)
		_ = resp.Body.Close()
		if resp.StatusCode != http.StatusUnauthorized || refused {
			return nil, err
		}
		if scope := challengedScope.FindStringSubmatch(resp.Header.Get("WWW-Authenticate")); scope != nil {
			q.scope = scope[1]
		}
	}
}

func (r *repository) newRequest(ctx context.Context, q request, authorization string) (*http.Request, error) {
	base := &url.URL{Scheme: "https", Host: r.name.RegistryStr(), Path: "/v2/" + r.name.RepositoryStr() + "/"}
	if r.isPlain() {
		base.Scheme = "http"
	}
	target, err := base.Parse(q.target)
	if err != nil {
		return nil, err
	}
	req := (&http.Request{Method: q.method, URL: target, Header: http.Header{}, ContentLength: q.size}).WithContext(ctx)
	maps.Copy(req.Header, q.header)
	if target.Host == base.Host {
		target.Scheme = base.Scheme // behind a proxy, a registry may not know its own
		if authorization != "" {
			req.Header.Set("Authorization", authorization)
		}
	}
	if q.size == 0 {
		return req, nil
	}
	req.GetBody = func() (io.ReadCloser, error) {
		body, err := q.body()
		return io.NopCloser(body), err
	}
	req.Body, err = req.GetBody()
	return req, err
}

func (r *repository) isPlain() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.challenge.Insecure
}

// redirect keeps the login from a blob store, also from one on another port or in a subdomain.
func (r *repository) redirect(req *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if req.URL.Host != r.name.RegistryStr() {
		req.Header.Del("Authorization")
	}
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}

// patient waits out a registry, or its token service, that is too busy.
type patient struct{ next http.RoundTripper }

func (p patient) RoundTrip(req *http.Request) (*http.Response, error) {
	for deferrals := 1; ; deferrals++ {
		resp, err := p.next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		pause := askedPause(resp)
		isBusy := resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable && pause > 0
		canRepeat := req.Body == nil || req.GetBody != nil
		if !isBusy || !canRepeat || deferrals == maxDeferrals || pause > longestDeferral {
			return resp, nil
		}
		_ = resp.Body.Close()
		if err := kube.Sleep(req.Context(), max(pause, kube.Backoff(deferrals+3))); err != nil {
			return nil, err
		}
		if req = req.Clone(req.Context()); req.Body != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// fetch sends a request that does no harm when it is repeated, and reads its answer whole.
func (r *repository) fetch(ctx context.Context, q request) (header http.Header, body []byte, err error) {
	err = retry(ctx, func() error {
		resp, err := r.send(ctx, q)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		header = resp.Header
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxManifest))
		return err
	})
	return header, body, err
}
