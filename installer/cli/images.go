package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/images"
	"github.com/davit/davit/installer/internal/artifact/safefile"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) images() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "images",
		Short: "List, save and push the application's images",
		Example: a.examples(`
			# Carry the images into a site with no internet
			APP images save -o images.tar
			APP images push --from images.tar --registry harbor.example.com/platform`),
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.imagesList(), a.imagesSave(), a.imagesPush())
	return cmd
}

// listedImage is one element of the JSON output of 'images list'.
type listedImage struct {
	Source   string `json:"source"`
	Target   string `json:"target,omitempty"`
	Reason   string `json:"reason"`
	Optional bool   `json:"optional,omitempty"`
}

func (a *app) imagesList() *cobra.Command {
	var selection imageflags.Selection
	var registry string
	var flatten bool
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the images and why each is needed, and with --registry their names there",
		Example: a.examples(`
			# Each image and its name in a mirror
			APP images list --registry harbor.example.com/platform`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			mirror, err := imageref.ParseMirror(registry, flatten)
			if err != nil {
				return err
			}
			all, err := selection.Images(v.ctx, v.bundle, v.Terminal, mirror)
			if err != nil {
				return err
			}
			listed := []listedImage{}
			var rows [][]string
			for _, found := range all {
				image, row := listedImage{Source: found.Name, Reason: found.Reason, Optional: found.Optional}, []string{found.Name}
				if ref, err := imageref.Parse(found.Name); err == nil && mirror.Registry != "" {
					image.Target = mirror.Move(ref).String()
					row = append(row, image.Target)
				}
				// A script reads the names alone.
				if v.IsReadByAPerson() {
					row = append(row, found.Reason)
				} else if output != terminal.JSON {
					v.Log.Infof("%s is for %s", found.Name, found.Reason)
				}
				listed, rows = append(listed, image), append(rows, row)
			}
			if output == terminal.JSON {
				return v.PrintJSON(listed)
			}
			v.PrintTable(rows)
			return nil
		}),
	}
	selection.Add(cmd.Flags())
	cmd.Flags().StringVar(&registry, "registry", "", "Also show each image's name in this registry")
	cmd.Flags().BoolVar(&flatten, "flatten", false, flattenUsage)
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (a *app) imagesSave() *cobra.Command {
	var pull imageflags.Pull
	var file string
	cmd := &cobra.Command{
		Use:   "save -o FILE",
		Short: "Save the images to an OCI layout archive",
		Example: a.examples(`
			# All platforms of the default version's images
			APP images save -o images.tar

			# A smaller archive
			APP images save -o images.tar --platform linux/amd64

			# Only what the last delivery did not hold
			APP images save -o delta.tar --since images.tar`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			if err := pull.CheckOutput(file); err != nil {
				return err
			}
			source, err := pull.Resolve(v.ctx, v.bundle, v.Terminal, v.Images)
			if err != nil {
				return err
			}
			err = safefile.Write(file, 0o644, func(out *os.File) error { return imageflags.Download(v.ctx, v.Terminal, source, out) })
			if err == nil {
				v.Log.Infof("Saved %s to %s.", english.Count(source.Len(), "image"), file)
			}
			return err
		}),
	}
	pull.Add(cmd.Flags())
	cmd.Flags().StringVarP(&file, "output", "o", "", "The archive to write")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (a *app) imagesPush() *cobra.Command {
	var push pushFlags
	var registry string
	var flatten, dryRun bool
	cmd := &cobra.Command{
		Use:   "push --registry REGISTRY",
		Short: "Push all images of an archive to a registry",
		Long: templates.LongDesc(`
			Pushes the images that this installer holds, or those of the archive named by --from.
			Every digest is verified, and what the registry has already is skipped.`),
		Example: a.examples(`
			# With a login and a private certificate authority
			APP images push --from images.tar --registry harbor.example.com/platform --registry-ca-file ca.pem --registry-username robot --registry-password-stdin < password.txt`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			mirror, err := imageref.ParseMirror(registry, flatten)
			if err != nil || mirror.Registry == "" {
				return cmp.Or(err, errors.New("--registry must not be empty"))
			}
			archive, err := push.open(v)
			if err != nil {
				return err
			}
			defer archive.Close()
			pushed, err := push.send(v, archive, images.PushOptions{Registry: mirror.Registry, Flatten: flatten, DryRun: dryRun})
			for _, image := range pushed {
				v.Println(image)
			}
			return err
		}),
	}
	push.add(cmd.Flags())
	cmd.Flags().StringVar(&registry, "registry", "", "The registry to push to, perhaps with a project path")
	cmd.Flags().BoolVar(&flatten, "flatten", false, flattenUsage)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Try the login and verify the archive, but push nothing")
	_ = cmd.MarkFlagRequired("registry")
	return cmd
}
