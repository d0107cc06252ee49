package images

import (
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
)

// patient waits out a registry, or its token service, that is too busy. It gives each try its body anew, also that after a new login.
type patient struct{ next http.RoundTripper }

func (p patient) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	for deferrals := 1; ; deferrals++ {
		req = req.Clone(req.Context())
		if req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
		if resp, err = p.next.RoundTrip(req); err != nil {
			return nil, err
		}
		pause := askedPause(resp)
		isBusy := resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable && pause > 0
		if !isBusy || deferrals == maxDeferrals || pause > longestDeferral {
			return resp, nil
		}
		_ = resp.Body.Close()
		if err := kube.Sleep(req.Context(), max(pause, kube.Backoff(deferrals+3))); err != nil {
			return nil, err
		}
	}
}
