package cli_test

import (
	"fmt"
	"log"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/davit/davit"
	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
)

// This mounts some of the commands in a host's own CLI.
func ExampleCommands() {
	b, err := installer.Load(davit.Example)
	if err != nil {
		log.Fatal(err)
	}
	host := &cobra.Command{Use: "shopctl"}
	host.AddCommand(cli.Commands(b, cli.Options{Program: "shopctl", Logger: logrus.StandardLogger()}, "install", "status", "versions")...)

	host.SetArgs([]string{"versions"})
	fmt.Println("exit status", cli.ExitCode(host.Execute()))
	// Output:
	// VERSION          KUBERNETES  UPGRADES FROM
	// 1.0.0            any         any
	// 1.1.0            any         any
	// 1.2.0 (default)  any         any
	// exit status 0
}
