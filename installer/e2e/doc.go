// Package e2e holds the tests that drive the commands against a real API server, and then look at the cluster.
package e2e
