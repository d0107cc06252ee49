// Package davit embeds the example application. The library is in package installer.
package davit

import "embed"

// Example is the bundle of the example application. "all:" takes in files whose names begin with "_".
//
//go:embed all:manifests all:templates VERSION
var Example embed.FS
