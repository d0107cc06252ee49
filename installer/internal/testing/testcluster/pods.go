package testcluster

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// runPods stands in for the kubelet. What becomes of a pod depends on the tag of its first image:
// "missing" cannot be pulled, "failing" exits with 1, "crashing" keeps doing so, and "endless" runs on even in a Job.
// Any other pod is ready at once or, in a Job, has succeeded.
func runPods(ctx context.Context, client *kubernetes.Clientset) {
	handle := func(obj any) {
		pod := obj.(*corev1.Pod)
		if pod.Status.ContainerStatuses != nil || pod.DeletionTimestamp != nil {
			return
		}
		pod = pod.DeepCopy()
		pod.Status = statusOf(pod)
		// A conflict means that the pod has changed, and then it comes by again.
		go client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}) //nolint:errcheck
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: listThenWatch{cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", "", fields.Everything())},
		ObjectType:    &corev1.Pod{}, ResyncPeriod: 5 * time.Second,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, obj any) { handle(obj) }},
	})
	informer.RunWithContext(ctx)
}

// listThenWatch keeps the informer from asking for a streamed list, which old servers never finish.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func statusOf(pod *corev1.Pod) corev1.PodStatus {
	status := corev1.PodStatus{QOSClass: pod.Status.QOSClass, Phase: corev1.PodRunning}
	var state corev1.ContainerState
	ready := corev1.ConditionFalse
	switch image := pod.Spec.Containers[0].Image; {
	case strings.HasSuffix(image, ":missing"):
		status.Phase, state.Waiting = corev1.PodPending, &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "cannot pull " + image}
	case strings.HasSuffix(image, ":failing"):
		status.Phase, state.Terminated = corev1.PodFailed, &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1}
	case strings.HasSuffix(image, ":crashing"):
		state.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off restarting failed container"}
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && !strings.HasSuffix(image, ":endless"):
		status.Phase, state.Terminated = corev1.PodSucceeded, &corev1.ContainerStateTerminated{Reason: "Completed"}
	default:
		ready, state.Running = corev1.ConditionTrue, &corev1.ContainerStateRunning{}
	}
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: state, Ready: state.Running != nil})
	}
	return status
}
