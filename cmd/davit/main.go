// Davit turns a bundle of versioned Kubernetes manifests into a single-file installer.
package main

import "github.com/davit/davit/installer/authoring"

func main() { authoring.Main() }
