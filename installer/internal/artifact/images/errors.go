package images

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
)

// statusOf is 0 if the registry did not answer. After an untrusted certificate, a status is only that of a second try without TLS.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok && !isUntrusted(err) {
		return answer.StatusCode
	}
	return 0
}

// hasCode reports whether a registry's answer holds one of the distribution specification's error codes.
func hasCode(err error, c transport.ErrorCode) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && slices.ContainsFunc(answer.Errors, func(d transport.Diagnostic) bool { return d.Code == c })
}

// isRefusal reports whether a registry has answered that it will not, which asking again does not change.
func isRefusal(err error) bool {
	status := statusOf(err)
	return status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// isWithheld reports whether a registry has a manifest, and a policy forbids pulling it.
func isWithheld(err error) bool { return statusOf(err) == http.StatusPreconditionFailed }

// isUntrusted reports whether a registry's certificate did not verify.
func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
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
	if host, ok := errors.AsType[privateHostError](err); ok {
		return fmt.Errorf("registry %s cannot be used: %w", ref.Host, host)
	}
	switch status, text := statusOf(err), err.Error(); {
	case strings.Contains(text, "x509:"):
		cause, _, _ := strings.Cut(text[strings.Index(text, "x509:"):], ";")
		cause, _, _ = strings.Cut(cause, "\n")
		return fmt.Errorf("the certificate of registry %s is not trusted (%s); name its authority with %s", ref.Host, cause, option.RegistryCA)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("registry %s refused the login for %s (%d %s); check the username and password, given by 'docker login' or by "+
			"%s with %s, and that the project exists", ref.Host, ref.Path, status, http.StatusText(status), option.Username, option.Password)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("registry %s stays too busy (%w); run this again later", ref.Host, err)
	case status == 0 && strings.Contains(text, "HTTP response to HTTPS client"):
		return fmt.Errorf("registry %s has no TLS; pass %s to allow that", ref.Host, option.PlainHTTP)
	}
	return fmt.Errorf("%s: %w", subject, err)
}

const (
	maxFailures = 4
	// maxDeferrals is how often a busy registry may answer one request with 429, and longestDeferral what it may ask for each time.
	maxDeferrals    = 10
	longestDeferral = 5 * time.Minute
)

// mayPass reports whether a failure is one of the network's, or of a registry that is unwell.
func mayPass(err error) bool {
	_, isLocal := errors.AsType[*fs.PathError](err)
	_, isDamage := errors.AsType[*damaged](err)
	_, isGuarded := errors.AsType[privateHostError](err)
	if isLocal || isDamage || isGuarded || isUntrusted(err) || errors.Is(err, errPlainHTTP) {
		return false
	}
	return statusOf(err) == 0 || statusOf(err) >= http.StatusInternalServerError
}

// retry repeats a transfer that has broken off.
func retry(ctx context.Context, transfer func() error) error {
	for failures := 1; ; failures++ {
		if err := transfer(); err == nil || !mayPass(err) || failures == maxFailures || ctx.Err() != nil {
			return err
		}
		if err := kube.Sleep(ctx, kube.Backoff(failures+2)); err != nil {
			return err
		}
	}
}

// askedPause is a registry's Retry-After, in seconds or as a date on its own clock.
func askedPause(resp *http.Response) time.Duration {
	asked := resp.Header.Get("Retry-After")
	if seconds, err := strconv.Atoi(asked); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(asked)
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		return until.Sub(now)
	}
	return time.Until(until)
}
