// Package certs reads the certificates that templates generate.
package certs

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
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

// Names lists whom a certificate is for: its common name, and then its addresses and hosts in order.
func Names(cert *x509.Certificate) []string {
	names := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	return append([]string{cert.Subject.CommonName}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}

// AsNames is the Names of a certificate that a template asks for.
func AsNames(commonName string, ips, hosts []any) []string {
	cert := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}}
	for _, ip := range ips {
		cert.IPAddresses = append(cert.IPAddresses, net.ParseIP(fmt.Sprint(ip)))
	}
	for _, host := range hosts {
		cert.DNSNames = append(cert.DNSNames, fmt.Sprint(host))
	}
	return Names(cert)
}

// SignedAnew is a certificate with the same names, key and dates, that another CA has signed.
func SignedAnew(cert *x509.Certificate, ca, caKey string) (string, error) {
	authority, err := tls.X509KeyPair([]byte(ca), []byte(caKey))
	if err != nil {
		return "", err
	}
	template := *cert
	template.SignatureAlgorithm, template.AuthorityKeyId = x509.UnknownSignatureAlgorithm, nil
	signed, err := x509.CreateCertificate(rand.Reader, &template, authority.Leaf, cert.PublicKey, authority.PrivateKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), err
}
