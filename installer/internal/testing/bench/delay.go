package main

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// throughDelay returns a kubeconfig that reaches the cluster with a round trip of that length.
// The delay is on the TCP stream, so it holds for the TLS handshake too.
func throughDelay(cluster *testcluster.Cluster, roundTrip time.Duration) (kubeconfig string, proxy io.Closer, err error) {
	server, err := url.Parse(cluster.Config.Host)
	if err != nil || roundTrip == 0 {
		return cluster.Kubeconfig, io.NopCloser(nil), err
	}
	text, err := os.ReadFile(cluster.Kubeconfig)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client, server.Host, roundTrip)
		}
	}()
	kubeconfig = cluster.Kubeconfig + ".delayed"
	return kubeconfig, listener, os.WriteFile(kubeconfig, bytes.ReplaceAll(text, []byte(server.Host), []byte(listener.Addr().String())), 0o600)
}

func relay(client net.Conn, address string, roundTrip time.Duration) {
	defer client.Close()
	time.Sleep(roundTrip) // the TCP handshake
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go delayedCopy(server, client, roundTrip/2)
	delayedCopy(client, server, roundTrip/2)
}

func delayedCopy(to, from net.Conn, delay time.Duration) {
	defer to.Close()
	type packet struct {
		data []byte
		due  time.Time
	}
	queue := make(chan packet, 1<<14)
	go func() {
		defer close(queue)
		buffer := make([]byte, 64<<10)
		for n, _ := from.Read(buffer); n > 0; n, _ = from.Read(buffer) {
			queue <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range queue {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the reader ends when its own side closes
	}
}
