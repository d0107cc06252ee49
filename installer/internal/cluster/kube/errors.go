package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit/davit/installer/internal/model/object"
)

func statusError(resp *http.Response, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		text, _, _ := strings.Cut(strings.TrimSpace(string(body)), "\n")
		status = metav1.Status{Message: fmt.Sprintf("the server answered %s: %.200s", resp.Status, text)}
	}
	status.Code = int32(resp.StatusCode)
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// Code is the HTTP status of an error, or 0 if the server did not answer.
func Code(err error) int {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(status.ErrStatus.Code)
	}
	return 0
}

// Message is the server's own words in an error, or "" if it did not answer.
func Message(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Message
	}
	return ""
}

// refusesField reports whether the server names a field among the causes of an error.
func refusesField(err error, field string) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || status.ErrStatus.Details == nil {
		return false
	}
	return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field == field })
}

func transient(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	if _, down := FailedWebhook(err); down || ConversionFailed(err) || strings.Contains(err.Error(), "getting credentials") {
		return false
	}
	code := Code(err)
	tooLarge := strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "ResourceExhausted")
	return code == 0 || code >= http.StatusInternalServerError && !tooLarge
}

func timedOut(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout() || errors.Is(err, context.Canceled)
}

// ConnectionError is a failure that another server or another login may not meet.
type ConnectionError struct{ error }

func (e ConnectionError) Unwrap() error { return e.error }

// ErrUnreachable is matched by the error for a server that does not answer.
var ErrUnreachable = errors.New("cannot reach the API server")

// explain words the failures that are the connection's, not one request's.
func (c *Client) explain(err error) error {
	server := c.Server()
	if e, ok := errors.AsType[*url.Error](err); ok {
		if err = e.Err; timedOut(err) {
			err = errors.New("no answer in time")
		}
	}
	switch Code(err) {
	case 0:
		return ConnectionError{fmt.Errorf("%w at %s: %w; check the network", ErrUnreachable, server, err)}
	case http.StatusTooManyRequests:
		return fmt.Errorf("the API server at %s stays too busy (%w); try later, or ask for a higher priority level", server, err)
	case http.StatusUnauthorized:
		return ConnectionError{fmt.Errorf("the API server at %s refused the login (%w); renew your credentials", server, err)}
	}
	return err
}

var decodingCause = regexp.MustCompile(`(strict decoding error: unknown field|illegal base64 data at|json: cannot unmarshal \w+ into) [^\\{]*$`)

// withoutEcho shortens an error in which the server repeats the whole object, and takes a Secret's values out of any.
func withoutEcho(err error, target Ref, sent object.Object) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	message := status.ErrStatus.Message
	secret := object.TraitsOf(target.GVK.GroupKind()).HoldsSecrets
	echoes := refusesField(err, "patch")
	if cause := decodingCause.FindString(message); cause != "" {
		message = cause
	} else if secret && !DeniedByPolicy(err) && (echoes || Code(err) == http.StatusBadRequest) {
		message = "the server could not decode the Secret; check that data is base64 and stringData is text"
	}
	if secret {
		message = object.NewMask(sent).Hide(message)
	}
	status.ErrStatus.Message = message
	return err
}
