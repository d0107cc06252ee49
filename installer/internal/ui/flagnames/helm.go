package flagnames

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
)

// forHelmsFlags says, for each of Helm's flags that a command lacks, what to do instead.
var forHelmsFlags = map[string]string{
	"install":                    "'install --upgrade' installs what is missing",
	"atomic":                     "pass --rollback-on-failure",
	"cleanup-on-fail":            "pass --rollback-on-failure",
	"create-namespace":           "leave it out: the namespace is always created",
	"force":                      "leave it out: an object is replaced when an immutable field changes",
	"force-replace":              "leave it out: an object is replaced when an immutable field changes",
	"force-conflicts":            "pass --on-conflict overwrite",
	"server-side":                "leave it out: your edits are merged by themselves",
	"post-renderer":              "give the changes as --patch FILE, which is remembered",
	"post-renderer-args":         "give the changes as --patch FILE, which is remembered",
	"reset-then-reuse-values":    "leave it out: remembered values are laid over the new version's defaults",
	"wait-for-jobs":              "pass --wait, which waits for Jobs too",
	"kube-context":               "pass --context",
	"kube-apiserver":             "pass --server",
	"kube-token":                 "pass --token",
	"kube-as-user":               "pass --as",
	"kube-as-group":              "pass --as-group",
	"kube-ca-file":               "pass --certificate-authority",
	"description":                "pass --reason",
	"labels":                     "pass --label KEY=VALUE",
	"debug":                      "pass --verbose",
	"generate-name":              "choose a name with --name",
	"name-template":              "choose a name with --name",
	"keep-history":               "leave it out: the record stays unless you pass --purge",
	"ignore-not-found":           "leave it out: uninstalling what is not installed succeeds",
	"include-crds":               "leave it out: CRDs are printed unless you pass --skip-crds",
	"dependency-update":          "run 'helm dependency build' on the chart first",
	"disable-openapi-validation": "leave it out: an unknown field in a chart is only a warning",
	"hide-notes":                 "pass --quiet",
	"hide-secret":                "leave it out: Secrets are masked unless you pass --show-secrets",
	"recreate-pods":              "pass --restart-on-config-change",
	"validate":                   "run 'install --dry-run'",
	"is-upgrade":                 "run 'diff'",
	"output-dir":                 "redirect the output, or choose files with --show-only",
	"max":                        "'history' lists all revisions; --history-max says how many are kept",
	"devel":                      "name the version, or a range such as NAME:>0.0.0-0",
	"username":                   "pass --registry-username, before the chart",
	"password":                   "pass --registry-password-stdin, before the chart",
	"ca-file":                    "pass --registry-ca-file, before the chart",
	"repo":                       "give it to davit before the chart: davit run --repo URL NAME COMMAND",
}

// AnswerHelmsFlag adds our equivalent to the error for an unknown flag, if that is one of Helm's.
func AnswerHelmsFlag(err error) error {
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is && forHelmsFlags[unknown.GetSpecifiedName()] != "" {
		return fmt.Errorf("%w, which is Helm's; %s", err, forHelmsFlags[unknown.GetSpecifiedName()])
	}
	return err
}
