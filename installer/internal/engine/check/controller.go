package check

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file lets a trial pod be created by whoever will create the real ones. OpenShift, for one, judges a pod by its creator.

// podCreators are the accounts of the controllers, in kube-system, by the kind of workload.
var podCreators = map[string]string{
	"Deployment": "replicaset-controller", "ReplicaSet": "replicaset-controller", "ReplicationController": "replication-controller",
	"StatefulSet": "statefulset-controller", "DaemonSet": "daemon-set-controller", "Job": "job-controller", "CronJob": "job-controller",
}

// tryAsController reports whether the answer is one that the controller has got. If the user may not act as that, nothing is tried.
func (c checker) tryAsController(ctx context.Context, s *plan.Step, pod object.Object) (isControllers bool, err error) {
	account := podCreators[s.ID.Kind]
	mayImpersonate := account != "" && c.mayActAs.Value(account, func() bool {
		allowed, _ := c.client.Allowed(ctx, "impersonate", kube.Accounts.At(metav1.NamespaceSystem, account))
		return allowed
	})
	if !mayImpersonate {
		return false, nil
	}
	err = c.tryCreation(kube.As(ctx, serviceaccount.MakeUsername(metav1.NamespaceSystem, account)), kube.Pods, pod)
	return !kube.DeniedByRBAC(err), err
}
