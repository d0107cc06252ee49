package inspect

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
)

// Version is what one version installs with its default values. Other values may install more.
type Version struct {
	Version string `json:"version"`
	Default bool   `json:"default"`
	// Problem is why it does not render.
	Problem string `json:"problem,omitempty"`
	Objects int    `json:"objects"`
	// Components names each, with "(optional)" if it is off by default. The rest of this counts those too.
	Components []string `json:"components,omitempty"`
	// ClusterWide are the objects outside the installation's namespace.
	ClusterWide []object.ID `json:"clusterWide"`
	Rights      []Grant     `json:"rights"`
	Images      []string    `json:"images"`
}

// Grant is what one binding gives, or what a ClusterRole adds to the cluster's own roles.
type Grant struct {
	Subjects []string `json:"subjects"`
	Role     string   `json:"role"`
	// Namespace is "" for the whole cluster.
	Namespace string `json:"namespace,omitempty"`
	// Rules is empty for a role that the version does not hold, such as cluster-admin.
	Rules []object.Object `json:"rules,omitempty"`
}

// renderDefaults renders a version with its defaults, and with blanks for the values that the operator has to give.
func renderDefaults(ctx context.Context, v *bundle.Version) (*render.Release, error) {
	source, err := render.Compile(v)
	if err != nil {
		return nil, err
	}
	req := render.Request{Namespace: v.Bundle.Namespace, Lenient: true}
	for _, c := range v.Components {
		req.Values = render.SwitchedOn(req.Values, v, c.Name)
	}
	return source.Render(ctx, req)
}

func describeVersion(ctx context.Context, v *bundle.Version) Version {
	described := Version{Version: v.Name, Default: v == v.Bundle.Default, ClusterWide: []object.ID{}, Rights: []Grant{}, Images: []string{}}
	for _, c := range v.Components {
		name := c.Name
		if !c.Enabled {
			name += " (optional)"
		}
		described.Components = append(described.Components, name)
	}
	release, err := renderDefaults(ctx, v)
	if err != nil {
		described.Problem = err.Error()
		return described
	}
	objects := release.Objects()
	for _, o := range objects {
		if described.Objects++; o.Namespace() != v.Bundle.Namespace {
			described.ClusterWide = append(described.ClusterWide, o.ID())
		}
		if grant, grants := grantOf(o, objects); grants {
			described.Rights = append(described.Rights, grant)
		}
	}
	slices.SortFunc(described.ClusterWide, object.ID.Compare)
	slices.SortStableFunc(described.Rights, func(a, b Grant) int { return strings.Compare(a.Namespace, b.Namespace) })
	for _, ref := range release.Images {
		described.Images = append(described.Images, ref.String())
	}
	return described
}

func grantOf(o object.Object, all []object.Object) (grant Grant, grants bool) {
	if o.Type() == object.ClusterRole {
		grant = Grant{Role: o.ID().Ref(), Rules: o.Maps("rules")}
		for _, label := range object.Keys(o.Map("metadata", "labels")) {
			if role, aggregates := strings.CutPrefix(label, "rbac.authorization.k8s.io/aggregate-to-"); aggregates {
				grant.Subjects = append(grant.Subjects, "whoever has ClusterRole/"+role)
			}
		}
		return grant, grant.Subjects != nil
	}
	if !o.Traits().Binding {
		return grant, false
	}
	grant = Grant{Role: o.Str("roleRef", "kind") + "/" + o.Str("roleRef", "name"), Namespace: o.Namespace()}
	for _, subject := range o.Maps("subjects") {
		grant.Subjects = append(grant.Subjects, path.Join(subject.Str("kind"), subject.Str("namespace"), subject.Str("name")))
	}
	for _, role := range all {
		if role.ID().Ref() == grant.Role && (role.Namespace() == "" || role.Namespace() == o.Namespace()) {
			grant.Rules = rulesOf(role, all)
		}
	}
	return grant, true
}

// rulesOf includes the rules of the version's ClusterRoles that a role aggregates.
func rulesOf(role object.Object, all []object.Object) []object.Object {
	rules := role.Maps("rules")
	for _, raw := range role.Maps("aggregationRule", "clusterRoleSelectors") {
		for _, part := range all {
			if selector := raw.AsSelector(); selector != nil && part.Type() == object.ClusterRole && selector.Matches(part.Labels()) {
				rules = append(rules, part.Maps("rules")...)
			}
		}
	}
	return rules
}
