package kube

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/model/object"
)

const password = "correct-horse"

var encodedPassword = base64.StdEncoding.EncodeToString([]byte(password))

// The server answers a patch that it cannot decode with the whole object, stored values included.
func TestAnErrorDoesNotRepeatAStoredSecret(t *testing.T) {
	namespace, _ := newNamespace(t, 0)
	c, _ := connect(t, nil)
	ref := Secrets.At(namespace, "login")
	if _, err := c.Create(t.Context(), ref, named(Secrets, ref.Name).With(password, "stringData", "k"), WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	patches := map[string]object.Object{
		"illegal base64":   object.Object{}.With("not base64!", "data", "other"),
		"cannot unmarshal": object.Object{}.With(true, "stringData", "other"),
		"unknown field":    {"dta": "x"},
	}
	if cluster.Minor < 25 {
		// Such a server ignores an unknown field.
		delete(patches, "unknown field")
	}
	for want, patch := range patches {
		if cluster.Minor < 23 {
			// Such a server mixes the cause with pieces of the object, so all of its message is withheld.
			want = "could not decode the Secret"
		}
		_, err := c.Patch(t.Context(), ref, types.MergePatchType, patch, WriteOptions{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), encodedPassword) {
			t.Errorf("got %v, want %q and no value", err, want)
		}
	}
}

func TestAPolicysMessageIsKeptWithoutTheSecretsValues(t *testing.T) {
	const denial = `admission webhook "a.example.com" denied the request: `
	for _, test := range []struct{ field, sent, echoed string }{
		{"stringData", password, password},
		{"data", encodedPassword, encodedPassword},
		{"data", encodedPassword, password},
	} {
		c, _ := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
			return refusal(http.StatusBadRequest, denial+test.echoed+" is weak")
		})
		_, err := c.Create(t.Context(), Secrets.In("default"), named(Secrets, "a").With(test.sent, test.field, "k"), WriteOptions{})
		if err == nil || err.Error() != denial+"*** is weak" {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestAValueThatContainsAnotherIsMaskedWhole(t *testing.T) {
	const denial, longer = `admission webhook "a.example.com" denied the request: `, password + "-battery-staple"
	c, _ := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) {
		return refusal(http.StatusBadRequest, denial+longer+" is weak")
	})
	// The values of data are gathered before those of stringData, so the shorter one comes first.
	secret := named(Secrets, "a").With(encodedPassword, "data", "short").With(longer, "stringData", "long")
	if _, err := c.Create(t.Context(), Secrets.In("default"), secret, WriteOptions{}); err == nil || err.Error() != denial+"*** is weak" {
		t.Errorf("got %v", err)
	}
}
