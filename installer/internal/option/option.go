// Package option lets a message name the option that gets its reader further.
//
// A message names an option as the Go API does, in brackets: "pass [Options.Upgrade]". A command line
// replaces each such mention with its own flag, so no code below it has to know of flags.
package option

import (
	"fmt"
	"regexp"
)

// Option is a field of the public API.
type Option string

// Where the installation is.
const (
	Name      Option = "ConnectOptions.Name"
	Namespace Option = "ConnectOptions.Namespace"
	Scope     Option = "ConnectOptions.Scope"
)

// What is rendered.
const (
	Values     Option = "Settings.Values"
	ValueFiles Option = "Settings.ValueFiles"
	Patches    Option = "Settings.Patches"
	Labels     Option = "Settings.Labels"
	Annotation Option = "Settings.Annotations"
	Registry   Option = "Settings.Registry"
	Flatten    Option = "Settings.Flatten"
	RegistryCA Option = "Settings.RegistryCA"
	PullSecret Option = "Settings.ImagePullSecret"
)

// How a run goes.
const (
	AllowDowngrade Option = "Options.AllowDowngrade"
	FromVersion    Option = "Options.FromVersion"
	HistoryMax     Option = "Options.HistoryMax"
	NoHooks        Option = "Options.NoHooks"
	OnConflict     Option = "Options.OnConflict"
	Reason         Option = "Options.Reason"
	SkipCRDs       Option = "Settings.SkipCRDs"
	KubeVersion    Option = "RenderOptions.KubeVersion"
	Stepwise       Option = "Installation.Steps"
	Regenerate     Option = "Options.Regenerate"
	ResetEdits     Option = "Options.ResetEditsOf"
	Wait           Option = "Options.Wait"
	ResetValues    Option = "Options.ResetValues"
	ReuseValues    Option = "Options.ReuseValues"
	OnDrop         Option = "Options.OnDrop"
	Restart        Option = "Options.RestartOnConfigChange"
	RunDeleteHooks Option = "Options.RunDeleteHooks"
	ShowSecrets    Option = "Options.ShowSecrets"
	SkipCheck      Option = "Options.SkipChecks"
	TakeOwnership  Option = "Options.TakeOwnership"
	Timeout        Option = "Options.Timeout"
	Upgrade        Option = "Options.Upgrade"
	Version        Option = "Options.Version"
	SavePlan       Option = "Installation.Save"
)

// How images travel.
const (
	Username     Option = "Access.Username"
	Password     Option = "Access.Password"
	PlainHTTP    Option = "Access.PlainHTTP"
	AllowedHosts Option = "Access.AllowedHosts"
	Platforms    Option = "SaveOptions.Platforms"
	Since        Option = "SaveOptions.Since"
	Archive      Option = "images.Open"
)

// String is the mention of the option.
func (o Option) String() string { return "[" + string(o) + "]" }

// Is is the mention of the option with a value.
func (o Option) Is(value any) string { return fmt.Sprintf("[%s: %v]", string(o), value) }

var mention = regexp.MustCompile(`\[(\w+\.\w+)(?:: ([^\]\n]+))?\]`)

// Respell replaces each mention in a text with what spell makes of it. value is "" if the mention has none.
// Brackets that spell does not know stay as they are.
func Respell(text string, spell func(o Option, value string) (string, bool)) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		parts := mention.FindStringSubmatch(found)
		if spelled, isKnown := spell(Option(parts[1]), parts[2]); isKnown {
			return spelled
		}
		return found
	})
}
