package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// threeSeats gives the user "tenant" every right, and a priority level that rejects what it has no seat for.
// One share of the default 245 is three of the server's 600 seats, and the level borrows none.
const threeSeats = `---
{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: tenant}, spec: {type: Limited,
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, lendablePercent: 0, limitResponse: {type: Reject}}}}
---
{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: tenant}, spec: {matchingPrecedence: 100,
  priorityLevelConfiguration: {name: tenant}, rules: [{subjects: [{kind: User, user: {name: tenant}}],
  resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}],
  nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: tenant}, subjects: [{kind: User, name: tenant}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}
`

// busy installs ConfigMaps as a user whose requests the server takes three at a time.
func (b *bench) busy() error {
	var text strings.Builder
	for i := range 150 {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {level: info}}\n", i)
	}
	level := filepath.Join(b.dir, "level.yaml")
	if err := os.WriteFile(level, []byte(threeSeats), 0o600); err != nil {
		return err
	}
	heading("150 ConfigMaps under a priority level of three seats", "Round trip", "davit", "Requests", "kubectl", "davit / kubectl")
	for _, delay := range b.delays {
		results := map[string]samples{}
		for round := range 2 * b.rounds {
			tool := []string{"davit", "kubectl"}[round%2]
			run, err := b.commandsOf(tool, [2]string{text.String(), text.String()})
			if err != nil {
				return err
			}
			s, err := b.asTenant(level, delay, run[0])
			if err != nil {
				return err
			}
			results[tool] = append(results[tool], s)
		}
		ours, theirs := results["davit"].summary(), results["kubectl"].summary()
		row(delay, ours, ours.requests, theirs, ratio(ours, theirs))
	}
	return nil
}

func (b *bench) asTenant(level string, delay time.Duration, args []string) (s sample, err error) {
	err = b.onFreshCluster(func(cluster *testcluster.Cluster) error {
		if _, err := b.measure(cluster.Kubeconfig, cluster.Kubectl, "create", "-f", level); err != nil {
			return err
		}
		time.Sleep(settle)
		kubeconfig, proxy, err := throughDelay(cluster, delay)
		if err != nil {
			return err
		}
		defer proxy.Close()
		s, err = b.measure(kubeconfig, append(args, "--as", "tenant")...)
		return err
	})
	return s, err
}
