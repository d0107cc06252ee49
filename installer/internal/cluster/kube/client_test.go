package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/davit/davit/installer/internal/parallel"
)

func TestAPassingFailureIsRetried(t *testing.T) {
	for name, fail := range map[string]func() (*http.Response, error){
		"429":     func() (*http.Response, error) { return refusal(http.StatusTooManyRequests, "slow down") },
		"500":     func() (*http.Response, error) { return refusal(http.StatusInternalServerError, "leader changed") },
		"dropped": func() (*http.Response, error) { return nil, io.ErrUnexpectedEOF },
	} {
		t.Run(name, func(t *testing.T) {
			namespace, _ := newNamespace(t, 0)
			c, w := connect(t, func(n int, r *http.Request, server http.RoundTripper) (*http.Response, error) {
				if n <= 2 {
					_, _ = io.Copy(io.Discard, r.Body) // the next attempt must bring the body anew
					return fail()
				}
				return server.RoundTrip(r)
			})
			created, err := c.Create(t.Context(), configMaps.In(namespace), named(configMaps, "a"), WriteOptions{})
			if _, sent := w.sent(); err != nil || created.UID() == "" || sent != 3 {
				t.Errorf("after %d requests: %v, %v", sent, created, err)
			}
		})
	}
}

func TestAVerdictIsNotRetried(t *testing.T) {
	namespace, refs := newNamespace(t, 1)
	for name, want := range map[string]int{refs[0].Name: http.StatusConflict, "No Name": http.StatusUnprocessableEntity} {
		c, w := connect(t, nil)
		_, err := c.Create(t.Context(), configMaps.In(namespace), named(configMaps, name), WriteOptions{})
		if _, sent := w.sent(); Code(err) != want || sent != 1 {
			t.Errorf("%s: after %d requests: %v", name, sent, err)
		}
	}
}

func TestAServerErrorThatWillNotPassIsNotRetried(t *testing.T) {
	for _, message := range []string{`failed calling webhook "a.example.com"`, "conversion webhook for example.com/v1, Kind=Widget failed", "etcdserver: request is too large"} {
		c, w := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
			return refusal(http.StatusInternalServerError, message)
		})
		_, err := c.Get(t.Context(), namespaces.At("", "default"))
		if _, sent := w.sent(); Code(err) != http.StatusInternalServerError || sent != 1 {
			t.Errorf("%s: after %d requests: %v", message, sent, err)
		}
	}
}

// No request reaches the server here, so the pauses can pass on synctest's clock.
func TestRetriesComeToAnEnd(t *testing.T) {
	for _, test := range []struct {
		fail     func() (*http.Response, error)
		attempts int
		want     string
	}{
		{func() (*http.Response, error) { return refusal(http.StatusInternalServerError, "still broken") }, maxAttempts, "still broken"},
		{func() (*http.Response, error) { return nil, io.ErrUnexpectedEOF }, 4, "cannot reach the API server at https://"},
	} {
		c, w := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) { return test.fail() })
		synctest.Test(t, func(t *testing.T) {
			_, err := c.Get(t.Context(), namespaces.At("", "default"))
			if _, sent := w.sent(); err == nil || !strings.Contains(err.Error(), test.want) || sent != test.attempts {
				t.Errorf("after %d requests: %v; want %q after %d", sent, err, test.want, test.attempts)
			}
		})
	}
}

// The wire holds every request, and synctest tells when no more can come.
func TestRequestsInFlightAreBoundedButALeaseDoesNotQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		c, w := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
			<-release
			return refusal(http.StatusNotFound, "not found")
		})
		var readers sync.WaitGroup
		expectSent := func(want int) {
			t.Helper()
			synctest.Wait()
			if _, sent := w.sent(); sent != want {
				t.Errorf("%d requests were sent, want %d", sent, want)
			}
		}
		for range 2 * InFlight {
			readers.Go(func() { _, _ = c.Get(t.Context(), configMaps.At("default", "a")) })
		}
		expectSent(InFlight)
		readers.Go(func() { _, _ = c.Get(t.Context(), Leases.At("default", "a")) })
		expectSent(InFlight + 1)
		close(release)
		readers.Wait()
		expectSent(2*InFlight + 1)
	})
}

func TestCancellingEndsTheRetriesWithItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	c, w := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
		cancel(cause)
		return refusal(http.StatusTooManyRequests, "slow down")
	})
	_, err := c.Get(ctx, namespaces.At("", "default"))
	if _, sent := w.sent(); !errors.Is(err, cause) || sent != 1 {
		t.Errorf("after %d requests: %v", sent, err)
	}
}

func TestEachWarningIsPassedOnce(t *testing.T) {
	c, w := connect(t, func(n int, r *http.Request, server http.RoundTripper) (*http.Response, error) {
		resp, err := server.RoundTrip(r)
		if err == nil {
			resp.Header.Add("Warning", `299 - "old"`)
			if n > 1 {
				resp.Header.Add("Warning", `299 - "new"`)
			}
		}
		return resp, err
	})
	for range 3 {
		mustGet(t, c, namespaces.At("", "default"))
	}
	if got := strings.Join(w.warnings, ", "); got != "Namespace 'default': old, Namespace 'default': new" {
		t.Errorf("warnings: %s", got)
	}
}

// The wire stands for a priority level of three seats that rejects what it has no room for.
func TestFewerRequestsAreSentAtOnceAfterA429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seated, rejected atomic.Int64
		c, _ := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
			if seated.Add(1) > 3 {
				seated.Add(-1)
				rejected.Add(1)
				return deferral("1")
			}
			defer seated.Add(-1)
			time.Sleep(20 * time.Millisecond)
			return refusal(http.StatusNotFound, "not found")
		})
		const requests = 450
		err := parallel.Each(requests, InFlight, func(int) error {
			_, err := c.Get(t.Context(), configMaps.At("default", "a"))
			return err
		})
		if err != nil || rejected.Load() > requests/4 {
			t.Errorf("%d requests were rejected: %v", rejected.Load(), err)
		}
	})
}

func deferral(seconds string) (*http.Response, error) {
	resp, err := refusal(http.StatusTooManyRequests, "slow down")
	resp.Header.Set("Retry-After", seconds)
	return resp, err
}

func TestRetryAfterIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := connect(t, func(n int, _ *http.Request, _ http.RoundTripper) (*http.Response, error) {
			if n <= 10 {
				return deferral("8")
			}
			return refusal(http.StatusNotFound, "not found")
		})
		started := time.Now()
		if _, err := c.Get(t.Context(), configMaps.At("default", "a")); err != nil || time.Since(started) != 80*time.Second {
			t.Errorf("after %s: %v", time.Since(started), err)
		}
	})
}
