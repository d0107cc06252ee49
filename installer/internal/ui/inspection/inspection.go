// Package inspection prints what an installer holds, for the installer itself and for the vendor's tool.
package inspection

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/author/inspect"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// Flags say how much is shown, and how.
type Flags struct {
	output terminal.Format
	files  bool
}

// Add adds the flags.
func (f *Flags) Add(flags *pflag.FlagSet) {
	f.output.Add(flags, terminal.Text, terminal.JSON)
	flags.BoolVar(&f.files, "files", false, "Also list every file of the bundle, and of its charts")
}

// Print makes a report, and prints it.
func (f *Flags) Print(t *terminal.Terminal, makeReport func() (*inspect.Report, error)) error {
	report, err := terminal.Await(t, makeReport)
	if err != nil {
		return english.Reworded(err, err.Error())
	}
	if !f.files {
		report.Files = nil
	}
	if f.output == terminal.JSON {
		return t.PrintJSON(report)
	}
	printReport(t, report)
	if f.files {
		t.Println(fmt.Sprintf("\nFiles (%d):", len(report.Files)))
	}
	for _, name := range report.Files {
		t.Println("  " + english.OneLine(name))
	}
	return nil
}

func printReport(t *terminal.Terminal, r *inspect.Report) {
	checksums := "all match"
	if r.IsEmbedded {
		checksums = "the bundle is part of the program; those of the images match"
	} else if r.Format == 1 {
		checksums += "; an older davit packed it, so the bundle has only CRC-32 and the program none"
	}
	var versions []string
	for _, v := range r.Versions {
		versions = append(versions, v.Version)
	}
	rows := [][]string{
		{"File:", fmt.Sprintf("%s, %s", r.File, byteSize(r.Size))}, {"SHA-256:", r.SHA256}, {"Checksums:", checksums}, {"Platform:", r.Platform},
		{"davit:", r.Davit}, {"Name:", r.Name}, {"Namespace:", r.Namespace}, {"Versions:", strings.Join(versions, ", ")}, {"A delta on:", r.Since},
	}
	t.PrintTable(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	var used []string
	for _, v := range r.Versions {
		if v.Default {
			used = v.Images
			printVersion(t, v)
		}
	}
	printImages(t, r.Images, used)
}

func printVersion(t *terminal.Terminal, v inspect.Version) {
	if v.Problem != "" {
		t.Println(fmt.Sprintf("\nVersion %s does not render with its default values: %s", v.Version, v.Problem))
		return
	}
	t.Println(fmt.Sprintf("\nVersion %s, the default, has %s with its default values.", v.Version, english.Count(v.Objects, "object")))
	if len(v.Components) > 0 {
		t.Println("That counts all its components: " + strings.Join(v.Components, ", "))
	}
	t.Println(fmt.Sprintf("\nOutside its namespace (%d):", len(v.ClusterWide)))
	for _, id := range v.ClusterWide {
		t.Println("  " + english.OneLine(id.LongRef()))
	}
	t.Println(fmt.Sprintf("\nRights (%d):", len(v.Rights)))
	for _, grant := range v.Rights {
		where := "the whole cluster"
		if grant.Namespace != "" {
			where = "namespace " + grant.Namespace
		}
		t.Println("  " + english.OneLine(fmt.Sprintf("%s in %s, for %s", grant.Role, where, strings.Join(grant.Subjects, ", "))))
		for _, rule := range grant.Rules {
			t.Println("    " + english.OneLine(describeRule(rule)))
		}
	}
}

func describeRule(rule object.Object) string {
	text := strings.Join(rule.Strings("verbs"), ", ") + ": " + strings.Join(slices.Concat(rule.Strings("resources"), rule.Strings("nonResourceURLs")), ", ")
	if groups := rule.Strings("apiGroups"); slices.ContainsFunc(groups, func(group string) bool { return group != "" }) {
		text += fmt.Sprintf(" of %q", groups)
	}
	if names := rule.Strings("resourceNames"); len(names) > 0 {
		text += " named " + strings.Join(names, ", ")
	}
	return text
}

func printImages(t *terminal.Terminal, held []images.Image, used []string) {
	rows := [][]string{{"IMAGE", "DIGEST", "SIZE", "PLATFORMS", "SIGNATURES AND ATTESTATIONS"}}
	for _, image := range held {
		size := byteSize(image.Size)
		if image.Partial {
			size += " (in part)"
		}
		rows = append(rows, []string{image.Name, image.Digest, size, cmp.Or(strings.Join(image.Platforms, ","), "-"), strconv.Itoa(image.Attachments)})
	}
	for _, name := range used {
		if !slices.ContainsFunc(held, func(image images.Image) bool { return image.Name == name }) {
			rows = append(rows, []string{name, "not in this file"})
		}
	}
	t.Println("")
	t.PrintTable(rows)
}

func byteSize(bytes int64) string {
	if bytes < 1<<10 {
		return english.Count(int(bytes), "byte")
	}
	return fmt.Sprintf("% .1f", decor.SizeB1024(bytes))
}
