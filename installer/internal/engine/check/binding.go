package check

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file asks whether the run's new claims can bind.

// newClaim is one that a step makes, or has a controller make.
type newClaim struct {
	step  *plan.Step
	claim object.Object
	count int64
}

func (c checker) claimsToBind(ctx context.Context) []newClaim {
	var all []newClaim
	for _, s := range c.Steps {
		isPending := c.Request.WantsVerdict && !s.IsDropped() && s.Live.Str("status", "phase") == "Pending"
		if s.ID.Type() == object.Claim && (s.Action == decide.Create || isPending) {
			all = append(all, newClaim{s, s.Result.Merged, 1})
		}
		if !c.startsPods(s) {
			continue
		}
		for _, volume := range s.Result.Merged.PodTemplate().Maps("spec", "volumes") {
			if template := volume.Map("ephemeral", "volumeClaimTemplate"); template != nil {
				all = append(all, newClaim{s, template.With(volume.Str("name"), "metadata", "name"), 1})
			}
		}
		for _, template := range s.Result.Merged.Maps("spec", "volumeClaimTemplates") {
			if missing := c.missingClaims(ctx, s, template); missing > 0 {
				all = append(all, newClaim{s, template, missing})
			}
		}
	}
	return all
}

// missingClaims counts those of a StatefulSet's template. They may have outlived an earlier one.
func (c checker) missingClaims(ctx context.Context, s *plan.Step, template object.Object) (missing int64) {
	const mostAsked = 32
	var refs []kube.Ref
	for i := range min(s.Result.Merged.WantedPods(), mostAsked) {
		refs = append(refs, kube.Claims.At(s.ID.Namespace, fmt.Sprintf("%s-%s-%d", template.Name(), s.ID.Name, s.Result.Merged.Int("spec", "ordinals", "start")+i)))
	}
	if c.namespaceIsNew(s.ID) {
		return int64(len(refs))
	}
	for _, read := range c.client.GetAll(ctx, refs) {
		if read.Object == nil && read.Err == nil || c.Request.WantsVerdict && read.Object.Str("status", "phase") == "Pending" {
			missing++
		}
	}
	return missing
}

var storageClassKey = regexp.MustCompile(`(?i)storageClass(Name)?$`)

func (c checker) binding(ctx context.Context) []finding.Finding {
	const question = "whether the new claims can bind"
	claims := c.claimsToBind(ctx)
	if len(claims) == 0 {
		return nil
	}
	classes, err := c.afterRun(ctx, object.StorageClass)
	if err != nil {
		return unknown(question, err)
	}
	volumes := sync.OnceValues(func() ([]object.Object, error) { return c.afterRun(ctx, object.Volume) })
	var found []finding.Finding
	// Each claim takes the smallest volumes that will do, the largest claim first.
	taken := sets.New[string]()
	slices.SortStableFunc(claims, func(a, b newClaim) int { return cmp.Compare(b.claim.ClaimBytes(), a.claim.ClaimBytes()) })
	for _, n := range claims {
		name, isNamed := classNameOf(n.claim, classes)
		class := withName(classes, name)
		if isProvisioned := class != nil && class.Str("provisioner") != "kubernetes.io/no-provisioner"; isProvisioned && n.claim.Str("spec", "volumeName") == "" {
			continue
		}
		all, err := volumes()
		if err != nil {
			return append(found, unknown(question, err)...)
		}
		fitting := slices.DeleteFunc(slices.Clone(all), func(volume object.Object) bool { return taken.Has(volume.Name()) || !mayBind(n, name, volume) })
		slices.SortStableFunc(fitting, func(a, b object.Object) int { return cmp.Compare(capacityOf(a), capacityOf(b)) })
		free := int64(len(fitting))
		for _, volume := range fitting[:min(free, n.count)] {
			taken.Insert(volume.Name())
		}
		if free >= n.count {
			continue
		}
		cause := fmt.Sprintf("there is no StorageClass '%s'", name)
		switch wanted := n.claim.Str("spec", "volumeName"); {
		case wanted != "":
			cause = fmt.Sprintf("there is no PersistentVolume '%s' of its size", wanted)
		case !isNamed:
			cause = "it names no StorageClass, and none is the default"
		case class != nil || name == "":
			cause = fmt.Sprintf("its class '%s' makes no volumes, and it needs %d where %d are free", name, n.count, free)
		}
		subject := "it"
		if n.step.ID.Type() != object.Claim {
			subject = "its claim " + n.claim.Name()
		}
		found = append(found, misfit(n.step.ID, "%s cannot bind: %s", subject, cause).WithRemedy("name a class with %s, or provide a volume; %s", c.valuesForClass(n.step, name, storageClassKey), choiceOf(classes)))
	}
	return found
}

// classNameOf is the class that the server will give a claim. isNamed is false if there is none, not even the empty one.
func classNameOf(claim object.Object, classes []object.Object) (name string, isNamed bool) {
	if name := claim.Annotation(corev1.BetaStorageClassAnnotation); name != "" {
		return name, true
	}
	if name, isNamed := claim.Get("spec", "storageClassName").(string); isNamed {
		return name, true
	}
	for _, class := range classes {
		if class.IsDefaultClass() {
			return class.Name(), true
		}
	}
	return "", false
}

func mayBind(n newClaim, class string, volume object.Object) bool {
	if wanted := n.claim.Str("spec", "volumeName"); wanted != "" {
		return volume.Name() == wanted && capacityOf(volume) >= n.claim.ClaimBytes()
	}
	if holder := volume.Map("spec", "claimRef"); holder != nil {
		return holder.Str("uid") == "" && holder.Str("namespace") == n.step.ID.Namespace && strings.HasPrefix(holder.Str("name"), n.claim.Name())
	}
	isOfClass := cmp.Or(volume.Annotation(corev1.BetaStorageClassAnnotation), volume.Str("spec", "storageClassName")) == class
	isSelected := n.claim.Get("spec", "selector") == nil || n.claim.Map("spec", "selector").AsSelector().Matches(volume.Labels())
	return isOfClass && isSelected && capacityOf(volume) >= n.claim.ClaimBytes() && sets.New(volume.Strings("spec", "accessModes")...).HasAll(n.claim.Strings("spec", "accessModes")...)
}

func capacityOf(volume object.Object) int64 {
	size, _ := resource.ParseQuantity(fmt.Sprint(volume.Get("spec", "capacity", "storage"))) // the server has accepted it, or will refuse it
	return size.Value()
}
