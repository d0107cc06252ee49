// Package certs reads the certificates that templates generate.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"time"
)

// Parse is the first certificate of a PEM text, or nil.
func Parse(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	parsed, _ := x509.ParseCertificate(block.Bytes) // nil for a key
	return parsed
}

// SignedBy reports whether a CA has signed a certificate.
func SignedBy(cert, ca string) bool {
	leaf, parent := Parse(cert), Parse(ca)
	return leaf != nil && parent != nil && leaf.CheckSignatureFrom(parent) == nil
}

// IsPair reports whether a key is that of a certificate.
func IsPair(cert, key string) bool {
	_, err := tls.X509KeyPair([]byte(cert), []byte(key))
	return err == nil
}

// InLastThird reports whether a certificate has less than a third of its life left.
func InLastThird(cert *x509.Certificate, now time.Time) bool {
	return cert.NotAfter.Sub(now) < cert.NotAfter.Sub(cert.NotBefore)/3
}
