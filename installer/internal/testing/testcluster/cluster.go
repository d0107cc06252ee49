// Package testcluster runs a real control plane on loopback, for tests, the demo and the benchmarks.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// serviceRange keeps the API server on loopback when it calls a webhook's Service.
const serviceRange = "127.96.0.0/16"

// tether runs a program that ends with this process, even if a test panics or is killed.
const tether = `#!/bin/sh
(while kill -0 $$; do kill -0 %d || kill -9 $$; sleep 1; done) >/dev/null 2>&1 &
exec '%s' "$@"
`

// Options adjust a cluster.
type Options struct {
	// Controllers starts kube-controller-manager, if there is one, and a stand-in for the kubelet.
	Controllers bool
	// Scheduler starts kube-scheduler.
	Scheduler bool
}

// Cluster is a running control plane.
type Cluster struct {
	// Config and the file Kubeconfig are an administrator's.
	Config     *rest.Config
	Kubeconfig string
	Kubectl    string
	// Minor is the 34 of Kubernetes 1.34.
	Minor int

	env                    *envtest.Environment
	dir                    string
	controllers, scheduler *exec.Cmd
	stopPods               context.CancelFunc
}

// Start starts a cluster, which must be stopped.
func Start(opts Options) (*Cluster, error) {
	log.SetLogger(logr.Discard())
	assets, err := Assets()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Kubectl: filepath.Join(assets, "kubectl"), stopPods: func() {}}
	if c.dir, err = os.MkdirTemp("", "davit-cluster-"); err != nil {
		return nil, err
	}
	if err := c.start(assets, opts); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(assets string, opts Options) (err error) {
	c.env = &envtest.Environment{
		BinaryAssetsDirectory: assets, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: 10 * time.Second,
	}
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		script := fmt.Sprintf(tether, os.Getpid(), filepath.Join(assets, program))
		if err := os.WriteFile(filepath.Join(c.dir, program), []byte(script), 0o700); err != nil {
			return err
		}
	}
	c.env.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(c.dir, "etcd")}
	server := c.env.ControlPlane.GetAPIServer()
	server.Path = filepath.Join(c.dir, "kube-apiserver")
	server.Configure().Set("service-cluster-ip-range", serviceRange).Set("bind-address", "127.0.0.1")
	if c.Config, err = c.env.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	if err := os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600); err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	version, err := client.ServerVersion()
	if err != nil {
		return err
	}
	c.Minor, _ = strconv.Atoi(strings.Split(version.GitVersion, ".")[1])
	if opts.Scheduler {
		scheduler := exec.Command(filepath.Join(c.dir, "kube-scheduler"), c.componentFlags()...)
		if err := scheduler.Start(); err != nil {
			return err
		}
		c.scheduler = scheduler
	}
	if _, err := os.Stat(filepath.Join(assets, "kube-controller-manager")); err != nil || !opts.Controllers {
		return nil //nolint:nilerr // HasControllers tells.
	}
	return c.startControllers(filepath.Join(c.dir, "kube-controller-manager"), client)
}

// componentFlags keep a part of the control plane from listening.
func (c *Cluster) componentFlags() []string {
	args := []string{"--kubeconfig", c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	if c.Minor < 24 {
		args = append(args, "--port=0")
	}
	return args
}

func (c *Cluster) startControllers(program string, client *kubernetes.Clientset) error {
	manager := exec.Command(program, c.componentFlags()...)
	if err := manager.Start(); err != nil {
		return err
	}
	c.controllers = manager
	var ctx context.Context
	ctx, c.stopPods = context.WithCancel(context.Background())
	go runPods(ctx, client)
	// The controllers are at work once one has made the first account.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{}); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// HasControllers reports whether workloads get pods, and deleted objects' dependents are collected.
func (c *Cluster) HasControllers() bool { return c.controllers != nil }

// Stop ends the cluster and deletes its data.
func (c *Cluster) Stop() error {
	c.stopPods()
	for _, component := range []*exec.Cmd{c.controllers, c.scheduler} {
		if component != nil {
			_ = component.Process.Kill()
			_ = component.Wait()
		}
	}
	// A server that is slow to stop is killed, which envtest reports as an error.
	_ = c.env.Stop()
	return os.RemoveAll(c.dir)
}
