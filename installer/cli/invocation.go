package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/ui/flagnames"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// invocation is one run of a command.
type invocation struct {
	*app
	*terminal.Terminal
	ctx   context.Context
	args  []string
	flags *pflag.FlagSet
	// defaults is the installation of a saved plan.
	defaults installer.ConnectOptions
	// quiet leaves out progress. cluster is the kubeconfig's context, if it has chosen the server.
	quiet   bool
	cluster string
	// planning is set while the server's warnings are on their way into a plan's findings.
	planning atomic.Bool
	// onObject prints what a run has done with an object.
	onObject func(installer.Object)
}

// run makes cobra's RunE of a command's work.
func (a *app) run(work func(*invocation) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true
		t := terminal.New(cmd.Context(), cmp.Or(a.In, cmd.InOrStdin()), cmp.Or(a.Out, cmd.OutOrStdout()), cmp.Or(a.ErrOut, cmd.ErrOrStderr()), a.Logger)
		defer t.Close()
		err := work(&invocation{app: a, Terminal: t, ctx: cmd.Context(), args: args, flags: cmd.Flags()})
		if err == nil {
			return nil
		}
		if _, isConnections := errors.AsType[kube.ConnectionError](err); isConnections && a.RESTConfig == nil {
			return english.Reworded(err, err.Error()+", or choose another cluster or user with --kubeconfig or --context")
		}
		return flagnames.InError(err)
	}
}

func (v *invocation) namespace() string {
	return cmp.Or(*v.connection.Namespace, v.defaults.Namespace, v.bundle.Namespace())
}

func (v *invocation) connect() (*installer.Installation, error) {
	config, err := v.restConfig()
	if err != nil {
		return nil, err
	}
	opts := installer.ConnectOptions{
		Name: cmp.Or(v.name, v.defaults.Name), Namespace: v.namespace(), Scope: cmp.Or(installer.Scope(v.scope), v.defaults.Scope),
		Events: v.tell, Checks: v.Checks,
	}
	v.Log = v.Log.With(logrus.Fields{"installation": cmp.Or(opts.Name, v.bundle.Name()), "namespace": opts.Namespace})
	if v.verbose || v.Logger != nil {
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, v.Log, v.verbose} })
	}
	return v.bundle.Connect(config, opts)
}

// about is the log for a finding or an event.
func (v *invocation) about(c any, id installer.ID) terminal.Log {
	fields := logrus.Fields{"code": fmt.Sprint(c)}
	if id != (installer.ID{}) {
		fields["object"] = object.ID(id).LongRef()
	}
	return v.Log.With(fields)
}

func (v *invocation) progress(log terminal.Log, message any) {
	if !v.quiet {
		log.Info(message)
	}
}

// tell puts an event where its code says that it belongs.
func (v *invocation) tell(e installer.Event) {
	isWait := e.Code == code.Waiting || e.Code == code.WaitingForLease
	log := v.about(e.Code, e.Object)
	if e.Code != code.HookLog {
		e.Detail = flagnames.In(e.Detail)
	}
	switch {
	case e.Code == code.ObjectDone:
		v.onObject(*e.Done)
		log.With(logrus.Fields{"verb": string(e.Done.Verb)}).Debug(e)
	case e.Code == code.ServerWarning && v.planning.Load():
	case e.Code.IsWarning():
		log.Warn(e)
	case isWait && v.Logger == nil && !v.quiet:
		v.Waiting(e.String())
	case isWait || e.Code == code.HookLog:
		v.progress(log, e)
	default:
		log.Info(e)
	}
}

func (v *invocation) restConfig() (*rest.Config, error) {
	if v.RESTConfig != nil {
		return v.RESTConfig()
	}
	const remedy = "set KUBECONFIG, or pass --kubeconfig or --context"
	loader := v.connection.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if err != nil && !clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w; %s", err, remedy)
	}
	// With nothing configured the library falls back on localhost:8080, which is no one's intent.
	raw, _ := loader.RawConfig()
	current := cmp.Or(*v.connection.Context, raw.CurrentContext)
	if *v.connection.APIServer == "" && *v.connection.ClusterName == "" {
		v.cluster = current
	}
	chosen := raw.Contexts[current] != nil || *v.connection.APIServer != "" || *v.connection.ClusterName != ""
	if err != nil || !chosen && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is configured: there is no kubeconfig with a current context; " + remedy)
	}
	return config, nil
}

// requestLog logs what was asked and how it went, and never a body.
type requestLog struct {
	next http.RoundTripper
	log  terminal.Log
	// verbose raises the level from debug to info.
	verbose bool
}

func (l requestLog) RoundTrip(req *http.Request) (*http.Response, error) {
	started := time.Now()
	resp, err := l.next.RoundTrip(req)
	outcome := fmt.Sprint(err)
	if err == nil {
		outcome = resp.Status
	}
	took := time.Since(started).Round(time.Millisecond)
	log := l.log.With(logrus.Fields{"method": req.Method, "path": req.URL.Path, "status": outcome, "duration": took})
	if line := fmt.Sprintf("%s %s: %s in %s", req.Method, req.URL.RequestURI(), outcome, took); l.verbose {
		log.Info(line)
	} else {
		log.Debug(line)
	}
	return resp, err
}
