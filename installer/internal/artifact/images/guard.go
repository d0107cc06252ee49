package images

import (
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// guard stands before every request on behalf of one registry. It keeps a password from going in the clear
// beyond loopback, and the registry from sending us to other private addresses, such as a cloud's metadata service.
type guard struct {
	Access
	next http.RoundTripper
	// registry is its host, perhaps with a port.
	registry string
}

var errPlainHTTP = fmt.Errorf("plain HTTP is not allowed; pass %s to allow it", option.PlainHTTP)

// privateHostError names a private address that is not allowed.
type privateHostError string

func (host privateHostError) Error() string {
	return fmt.Sprintf("it refers to a token service or a blob store at the private address %s; if that is yours, pass %s", string(host), option.AllowedHosts.Is(string(host)))
}

// The library refuses every private address but the registry's own, with no way to allow one. So it is told of the
// others under names with this suffix, and they are judged here.
const aliasSuffix = ".private.invalid"

var realm = regexp.MustCompile(`(?i)realm="([^"]*)"`)

func (g guard) RoundTrip(asked *http.Request) (*http.Response, error) {
	req := asked.Clone(asked.Context())
	if alias, isAlias := strings.CutSuffix(req.URL.Host, aliasSuffix); isAlias {
		host, _ := hex.DecodeString(alias) // any other name leads nowhere
		req.URL.Host, req.Host = string(host), ""
	}
	if host := req.URL.Hostname(); req.URL.Scheme == "http" && !g.PlainHTTP && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errPlainHTTP
	}
	if isPrivate(req.URL) && !g.trusts(req.URL) {
		return nil, privateHostError(req.URL.Hostname())
	}
	req.Header.Set("User-Agent", object.Manager)
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	resp.Request = asked
	if location := resp.Header.Get("Location"); location != "" {
		resp.Header.Set("Location", g.forTheLibrary(location))
	}
	for i, challenge := range resp.Header.Values("WWW-Authenticate") {
		if parts := realm.FindStringSubmatch(challenge); parts != nil {
			resp.Header["Www-Authenticate"][i] = strings.Replace(challenge, parts[1], g.forTheLibrary(parts[1]), 1)
		}
	}
	return resp, nil
}

// forTheLibrary spells the registry's own address as the library knows it, and gives another private one its alias.
func (g guard) forTheLibrary(address string) string {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return address
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[target.Scheme]
	switch {
	case strings.TrimSuffix(target.Host, defaultPort) == strings.TrimSuffix(g.registry, defaultPort):
		target.Host = g.registry
	case isPrivate(target):
		target.Host = hex.EncodeToString([]byte(target.Host)) + aliasSuffix
	default:
		return address
	}
	return target.String()
}

func isPrivate(target *url.URL) bool {
	address, err := netip.ParseAddr(target.Hostname())
	return err == nil && (address.Unmap().IsPrivate() || !address.Unmap().IsGlobalUnicast())
}

// trusts reports whether the operator has named a host, as the registry or beside it.
func (g guard) trusts(target *url.URL) bool {
	return target.Hostname() == (&url.URL{Host: g.registry}).Hostname() || slices.Contains(g.AllowedHosts, target.Hostname()) || slices.Contains(g.AllowedHosts, target.Host)
}
