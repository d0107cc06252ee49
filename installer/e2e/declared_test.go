package e2e

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/davit/davit/installer/internal/engine/op"
)

// requestInfo reads a request as the API server's authorizer does.
var requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// undeclared reports whether apply sends a request that its operation has not declared.
func undeclared(req *http.Request) bool {
	rights, applying := op.Declared(req.Context())
	info := must(requestInfo.NewRequestInfo(req))
	if !applying || !info.IsResourceRequest { // everyone may read discovery
		return false
	}
	resource := strings.TrimSuffix(info.Resource+"/"+info.Subresource, "/")
	return !slices.ContainsFunc(rights, func(r op.Right) bool {
		sameUse := r.Verb == info.Verb && (r.Resource == "*" || r.Group == info.APIGroup && r.Resource == resource)
		inScope := (r.Namespace == "" || r.Namespace == info.Namespace) && (r.Name == "" || r.Name == info.Name)
		return sameUse && inScope && (!r.DryRun || !isWrite(req))
	})
}
