// Package kube is the one place that talks to the API server. It sends plain JSON, bounds
// the requests in flight, and retries what may work a moment later.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // a kubeconfig's auth-provider, such as oidc
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/davit/davit/installer/internal/model/object"
)

// InFlight is the most requests that a Client has open at once.
const InFlight = 64

const (
	dialTimeout    = 5 * time.Second
	contactTimeout = 10 * time.Second
	requestTimeout = 70 * time.Second // the server gives up on a request after 60
	maxAttempts    = 8
	// maxDeferrals is how often a busy server may answer one request with 429.
	maxDeferrals = 30
	// longestDeferral bounds what its Retry-After may ask for.
	longestDeferral = time.Minute
)

// Client is a connection to one API server.
type Client struct {
	http     *http.Client
	base     *url.URL
	throttle throttle
	// renewsLogin is set if a 401 makes a plugin fetch new credentials.
	renewsLogin bool
	// patience is how long the first answer may take.
	patience time.Duration
	warn     func(string)
	warned   sync.Map
	// answered is set once the server has been reached; skew is its clock less ours.
	answered atomic.Bool
	skew     atomic.Int64
}

// New prepares a client. It connects on first use, and passes each of the server's warnings to warn once.
func New(config *rest.Config, warn func(string)) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = object.Manager
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig's credentials cannot be used: %w", err)
	}
	c := &Client{http: client, base: base, throttle: throttle{limit: InFlight}, patience: contactTimeout, warn: warn}
	c.renewsLogin = config.ExecProvider != nil
	if config.ExecProvider != nil || config.Timeout != requestTimeout {
		c.patience = config.Timeout // a login plugin may be waiting for a person
	}
	return c, nil
}

// Now is the time on the server's clock, to about a second.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

type request struct {
	method, path        string
	query               url.Values
	accept, contentType string
	body                []byte
	// about is the object that the server's warnings concern.
	about object.ID
	// urgent requests do not queue behind others.
	urgent bool
	// final reports whether an error is an answer in itself, not worth another try.
	final func(error) bool
}

// do retries freely, because every write is guarded: repeating one that got through ends in a 409 or a 404.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	var failures, deferrals, refusedLogins int
	for {
		data, err := c.inTurn(ctx, r)
		if err == nil || ctx.Err() != nil {
			return data, cmp.Or(context.Cause(ctx), err)
		}
		var retry bool
		switch Code(err) {
		case http.StatusUnauthorized:
			refusedLogins++
			retry = c.renewsLogin && refusedLogins == 1
		case http.StatusTooManyRequests:
			deferrals++
			retry = deferrals < maxDeferrals
		default:
			failures++
			retry = c.mayPass(r, err, failures)
		}
		if !retry {
			return nil, c.explain(err)
		}
		if err := Sleep(ctx, max(Backoff(failures+deferrals), r.askedPause(err))); err != nil {
			return nil, err
		}
	}
}

// mayPass reports whether a request that has failed so many times is worth another try.
func (c *Client) mayPass(r request, err error, failures int) bool {
	isFinal := r.final != nil && r.final(err)
	// A wrong address is likelier than a passing fault, as long as nothing has answered.
	looksUnreachable := !c.answered.Load() && (failures == maxAttempts/2 || timedOut(err))
	return transient(err) && failures < maxAttempts && !isFinal && !looksUnreachable
}

// askedPause is the server's Retry-After. The Lease cannot wait as long as other requests, or it would be lost.
func (r request) askedPause(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	if r.urgent {
		seconds = min(seconds, 2)
	}
	return min(time.Duration(seconds)*time.Second, longestDeferral)
}

func (c *Client) inTurn(ctx context.Context, r request) ([]byte, error) {
	if r.urgent {
		return c.attempt(ctx, r)
	}
	if err := c.throttle.enter(ctx); err != nil {
		return nil, err
	}
	data, err := c.attempt(ctx, r)
	c.throttle.leave(Code(err) == http.StatusTooManyRequests)
	return data, err
}

func (c *Client) attempt(ctx context.Context, r request) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !c.answered.Load() {
		defer time.AfterFunc(c.patience, func() {
			if !c.answered.Load() {
				cancel()
			}
		}).Stop()
	}
	target := *c.base
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/")+r.path, r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if user, isOther := ctx.Value(impersonationKey{}).(string); isOther {
		req.Header.Set(transport.ImpersonateUserHeader, user)
	}
	if r.body != nil {
		req.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	c.observe(resp)
	c.noteWarnings(ctx, r.about, resp)
	data, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = statusError(resp, data)
	}
	return data, err
}

func (c *Client) observe(resp *http.Response) {
	c.answered.Store(true)
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		c.skew.Store(int64(time.Until(date) + time.Second/2))
	}
}

// Backoff is the pause after a failed attempt, counted from 1.
func Backoff(attempt int) time.Duration {
	return wait.Jitter(min(20*time.Millisecond<<min(attempt, 10), 2*time.Second), 0.25)
}

// Sleep pauses, or returns why the context ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
