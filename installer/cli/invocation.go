package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/davit/davit/installer/code"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// invocation is one run of a command.
type invocation struct {
	*app
	*terminal.Terminal
	ctx  context.Context
	args []string
	// planning is set while the server's warnings are on their way into a plan's findings.
	planning atomic.Bool
}

// run makes cobra's RunE of a command's work.
func (a *app) run(work func(*invocation) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true
		t := terminal.New(cmd.Context(), cmp.Or(a.In, cmd.InOrStdin()), cmp.Or(a.Out, cmd.OutOrStdout()), cmp.Or(a.ErrOut, cmd.ErrOrStderr()), a.Logger)
		defer t.Close()
		if err := work(&invocation{app: a, Terminal: t, ctx: cmd.Context(), args: args}); err != nil {
			return english.Reworded(err, err.Error())
		}
		return nil
	}
}

func (v *invocation) namespace() string { return cmp.Or(*v.connection.Namespace, v.bundle.Namespace()) }

func (v *invocation) connect() (*installer.Installation, error) {
	config, err := v.restConfig()
	if err != nil {
		return nil, err
	}
	if v.verbose {
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, v.Log} })
	}
	return v.bundle.Connect(config, installer.ConnectOptions{Name: v.name, Namespace: v.namespace(), Events: v.tell})
}

// tell puts an event where its code says that it belongs.
func (v *invocation) tell(e installer.Event) {
	switch e.Code {
	case code.ObjectDone: // a result, which the command prints in its own format
	case code.Waiting, code.WaitingForLease:
		v.Waiting(e.String())
	case code.ServerWarning:
		if !v.planning.Load() {
			v.Log.Warn(e)
		}
	default:
		if e.Code.IsWarning() {
			v.Log.Warn(e)
		} else {
			v.Log.Info(e)
		}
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
	chosen := raw.Contexts[cmp.Or(*v.connection.Context, raw.CurrentContext)] != nil || *v.connection.APIServer != "" || *v.connection.ClusterName != ""
	if err != nil || !chosen && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is configured: there is no kubeconfig with a current context; " + remedy)
	}
	return config, nil
}

// requestLog logs what was asked and how it went, and never a body.
type requestLog struct {
	next http.RoundTripper
	log  terminal.Log
}

func (l requestLog) RoundTrip(req *http.Request) (*http.Response, error) {
	started := time.Now()
	resp, err := l.next.RoundTrip(req)
	outcome := fmt.Sprint(err)
	if err == nil {
		outcome = resp.Status
	}
	l.log.Infof("%s %s: %s in %s", req.Method, req.URL.RequestURI(), outcome, time.Since(started).Round(time.Millisecond))
	return resp, err
}
