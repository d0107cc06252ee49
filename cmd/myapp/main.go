// Myapp is the installer of the example application, and the model for your own.
package main

import (
	"github.com/davit/davit"
	"github.com/davit/davit/installer/cli"
)

func main() { cli.Main(davit.Example) }
