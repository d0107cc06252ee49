// Package testregistry runs the reference registry server on loopback, for tests and the benchmarks.
package testregistry

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"
	"time"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"

	"github.com/davit/davit/installer/internal/model/object"
)

// Options adjust a registry.
type Options struct {
	// Password, if set, turns on TLS from a private authority, and a login as Username.
	Username, Password string
}

// Registry is a running registry.
type Registry struct {
	Host string
	// CAFile holds the authority's certificate, if there is TLS.
	CAFile string

	dir    string
	server *exec.Cmd
}

// Start starts Debian's docker-registry. Without that program, the error is exec.ErrNotFound.
func Start(opts Options) (*Registry, error) {
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Registry{Host: free.Addr().String()}
	_ = free.Close()
	if r.dir, err = os.MkdirTemp("", "davit-registry-"); err != nil {
		return nil, err
	}
	if err := r.configure(opts); err != nil {
		return nil, err
	}
	r.server = exec.Command(program, "serve", filepath.Join(r.dir, "config.yml"))
	if err := r.server.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", r.Host); err == nil {
			return r, conn.Close()
		} else if time.Now().After(deadline) {
			r.Stop()
			return nil, err
		}
	}
}

func (r *Registry) configure(opts Options) error {
	config := object.Object{"version": "0.1"}.With(r.Host, "http", "addr").With(filepath.Join(r.dir, "data"), "storage", "filesystem", "rootdirectory")
	files := fstest.MapFS{}
	if opts.Password != "" {
		chain, key, errCert := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		hash, errHash := bcrypt.GenerateFromPassword([]byte(opts.Password), bcrypt.MinCost)
		if err := cmp.Or(errCert, errHash); err != nil {
			return err
		}
		authority := chain[bytes.LastIndex(chain, []byte("-----BEGIN")):]
		files = fstest.MapFS{"cert": {Data: chain}, "key": {Data: key}, "ca": {Data: authority}, "users": {Data: fmt.Appendf(nil, "%s:%s\n", opts.Username, hash)}}
		r.CAFile = filepath.Join(r.dir, "ca")
		config = config.With(object.Object{"certificate": filepath.Join(r.dir, "cert"), "key": filepath.Join(r.dir, "key")}, "http", "tls").
			With(object.Object{"realm": "test", "path": filepath.Join(r.dir, "users")}, "auth", "htpasswd")
	}
	files["config.yml"] = &fstest.MapFile{Data: object.JSON(config)}
	return os.CopyFS(r.dir, files)
}

// Stop ends the registry and deletes its data.
func (r *Registry) Stop() {
	_ = r.server.Process.Kill()
	_ = r.server.Wait()
	_ = os.RemoveAll(r.dir)
}
