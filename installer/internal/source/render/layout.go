package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file reads what the values say of a version's components: which are on, where they go, and with which values.

// Part is the main part of a version, or one of its components, as a request has it.
type Part struct {
	*Source
	// Component is "" for the main part.
	Component string
	// Name and Namespace are those of its release.
	Name, Namespace string
	Needs           []string
	// IsProvided is set if someone else's copy is used in its place.
	IsProvided bool
	// Values are the bundle's and the operator's for it, without the defaults of its own folder.
	Values   object.Object
	integers []string
}

// Config is all the values that are laid over those of the part's chart.
func (p Part) Config() object.Object { return values.Overlay(p.defaults, p.Values) }

// Parts lists those that are switched on, each after all that it needs.
func (s *Source) Parts(req Request) ([]Part, error) {
	given := values.Overlay(object.Object{product.Key: s.switches}, req.Values)
	if err := s.checkSwitches(given, req); err != nil {
		return nil, err
	}
	main := Part{Source: s, Name: cmp.Or(req.Name, s.Version.Bundle.Name), Namespace: req.Namespace, Values: s.withoutSwitches(req.Values, req), integers: req.Integers}
	if len(s.components) == 0 {
		return []Part{main}, nil
	}
	parts, needs := map[string]Part{product.Main: main}, map[string][]string{}
	for _, c := range s.Version.Components {
		isOn, isSaid := given.Get(product.Key, c.Name, "enabled").(bool)
		if isSaid && isOn || !isSaid && c.Enabled {
			parts[c.Name], needs[c.Name] = s.partOf(c, given, req), c.Needs
		}
	}
	order, err := product.NewGraph(needs).Order()
	var all []Part
	for _, name := range order {
		for _, need := range parts[name].Needs {
			_, isOn := parts[need]
			if !isOn && !req.Provided[need] && !parts[name].IsProvided {
				return nil, fmt.Errorf("component %s needs %s, which is switched off; set %s.%[2]s.enabled=true, or %[3]s.%[1]s.enabled=false", name, need, product.Key)
			}
		}
		all = append(all, parts[name])
	}
	return all, err
}

func (s *Source) partOf(c *bundle.Component, given object.Object, req Request) Part {
	p := Part{Source: s.components[c.Name], Component: c.Name, Name: c.Name, Needs: c.Needs, IsProvided: req.Provided[c.Name]}
	if c.Namespace != s.Version.Bundle.Namespace {
		p.Namespace = c.Namespace
	}
	p.Namespace = cmp.Or(given.Str(product.Key, c.Name, "namespace"), p.Namespace, req.Namespace)
	p.Values = given.Map(product.Key, c.Name, "values")
	// A global value of the whole beats a part's default, and not what is given for that part alone.
	if global := values.Overlay(s.defaults, given).Map("global"); global != nil {
		p.Values = values.Overlay(object.Object{"global": global.Get()}, p.Values)
	}
	for _, path := range req.Integers {
		if own, isOwn := strings.CutPrefix(path, "/"+product.Key+"/"+c.Name+"/values/"); isOwn {
			p.integers = append(p.integers, "/"+own)
		} else if strings.HasPrefix(path, "/global/") {
			p.integers = append(p.integers, path)
		}
	}
	return p
}

// isComponent matches the name of one in any version, since what is remembered of it outlasts an upgrade that drops it.
func (s *Source) isComponent(name string, req Request) bool {
	return s.Version.Bundle.HasComponent(name) || req.FormerComponents[name]
}

// withoutSwitches is the values of the main part, whose chart may have a key "components" of its own.
func (s *Source) withoutSwitches(given object.Object, req Request) object.Object {
	others := maps.Clone(given.Map(product.Key))
	maps.DeleteFunc(others, func(name string, _ any) bool { return s.isComponent(name, req) })
	switch len(others) {
	case len(given.Map(product.Key)):
		return given
	case 0:
		return given.With(nil, product.Key)
	}
	return given.With(others.Get(), product.Key)
}

func (s *Source) checkSwitches(given object.Object, req Request) error {
	if len(s.components) == 0 {
		return nil
	}
	if given[product.Key] != nil && given.Map(product.Key) == nil {
		return fmt.Errorf("the value %s must be a mapping of the components' names", product.Key)
	}
	for _, name := range object.Keys(given.Map(product.Key)) {
		set, key := given.Map(product.Key, name), product.Key+"."+name
		switch {
		case given.Get(product.Key, name) == nil:
		case s.components[name] != nil && set == nil:
			return fmt.Errorf("the value %s must be a mapping; to switch the component, set %[1]s.enabled", key)
		case s.components[name] != nil:
			if err := checkSwitch(key, set); err != nil {
				return err
			}
		case !s.isComponent(name, req) && (s.Chart == nil || s.Chart.Defaults().Get(product.Key, name) == nil):
			return fmt.Errorf("the values name a component %q, and version %s has only %s", name, s.Version.Name, strings.Join(slices.Sorted(maps.Keys(s.components)), ", "))
		}
	}
	return nil
}

func checkSwitch(key string, set object.Object) error {
	for _, field := range object.Keys(set) {
		_, isSwitch := set[field].(bool)
		switch {
		case set[field] == nil:
		case field == "enabled" && !isSwitch:
			return fmt.Errorf("the value %s.enabled must be true or false", key)
		case field == "namespace" && bundle.CheckNamespace(set.Str(field)) != nil:
			return fmt.Errorf("the value %s.namespace: %w", key, bundle.CheckNamespace(set.Str(field)))
		case field == "values" && set.Map(field) == nil:
			return fmt.Errorf("the value %s.values must be a mapping", key)
		case field != "enabled" && field != "namespace" && field != "values":
			return fmt.Errorf("a component takes enabled, namespace and values; write %s.values.%s in place of %[1]s.%[2]s", key, field)
		}
	}
	return nil
}

// SwitchedOn is some values with a component on, and all that it needs.
func SwitchedOn(given object.Object, v *bundle.Version, name string) object.Object {
	c := v.Component(name)
	if c == nil {
		return given
	}
	given = values.Overlay(given, nil).With(true, product.Key, name, "enabled")
	for _, need := range c.Needs {
		given = SwitchedOn(given, v, need)
	}
	return given
}

// WithoutSwitches is some values less what they say of the bundle's components.
func (s *Source) WithoutSwitches(given object.Object) object.Object {
	return s.withoutSwitches(given, Request{})
}
