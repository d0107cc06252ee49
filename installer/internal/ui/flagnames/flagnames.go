// Package flagnames spells the options that messages mention as the flags that set them.
package flagnames

import (
	"strings"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/option"
)

// flags ends a flag with "=" where its value has to follow that way.
var flags = map[option.Option]string{
	option.Name:      "--name",
	option.Namespace: "--namespace",
	option.Scope:     "--scope",

	option.Values:     "--set",
	option.Wait:       "--wait",
	option.ValueFiles: "--values",
	option.Patches:    "--patch",
	option.Labels:     "--label",
	option.Annotation: "--annotation",
	option.Registry:   "--registry",
	option.Flatten:    "--flatten",
	option.RegistryCA: "--registry-ca-file",
	option.PullSecret: "--image-pull-secret",

	option.AllowDowngrade: "--allow-downgrade",
	option.FromVersion:    "--from-version",
	option.HistoryMax:     "--history-max",
	option.NoHooks:        "--no-hooks",
	option.OnConflict:     "--on-conflict",
	option.Reason:         "--reason",
	option.Regenerate:     "--regenerate=",
	option.ResetEdits:     "--reset-edits=",
	option.ResetValues:    "--reset-values",
	option.ReuseValues:    "--reuse-values",
	option.OnDrop:         "--on-drop",
	option.Restart:        "--restart-on-config-change=",
	option.RunDeleteHooks: "--run-delete-hooks",
	option.ShowSecrets:    "--show-secrets",
	option.SkipCRDs:       "--skip-crds",
	option.KubeVersion:    "--kube-version",
	option.Stepwise:       "--stepwise",
	option.SkipCheck:      "--skip-check",
	option.TakeOwnership:  "--take-ownership",
	option.Timeout:        "--timeout",
	option.Upgrade:        "--upgrade",
	option.Version:        "--version",
	option.SavePlan:       "'diff --save-plan'",

	option.Username:     "--registry-username",
	option.Password:     "--registry-password-stdin",
	option.PlainHTTP:    "--plain-http",
	option.AllowedHosts: "--registry-allow-host",
	option.Platforms:    "--platform",
	option.Since:        "--since",
	option.Archive:      "--from",
}

// In is a message with a flag in place of each option that it mentions.
func In(message string) string {
	return option.Respell(message, func(o option.Option, value string) (string, bool) {
		flag, isKnown := flags[o]
		switch {
		case value == "":
			return strings.TrimSuffix(flag, "="), isKnown
		case strings.HasSuffix(flag, "="):
			return flag + value, isKnown
		}
		return flag + " " + value, isKnown
	})
}

// InError is In for an error, which may be nil. Its text is also made printable.
func InError(err error) error {
	if err == nil {
		return nil
	}
	return english.Reworded(err, In(err.Error()))
}
