// Package installer installs and upgrades a Kubernetes application from a bundle of versioned
// manifests, and keeps the edits that an operator has made to the live objects.
//
// [Load] reads a bundle from any file system, usually an embedded one. [Bundle.Connect] addresses
// its installation in one namespace of one cluster. Every change is then two calls: one that
// reads the cluster, runs the checks and returns a [Plan], and [Installation.Apply], which
// carries it out. Nothing here prints or exits; package cli has the commands.
//
// Text and JSON from this package hide the values of Secrets unless ShowSecrets is set.
package installer
