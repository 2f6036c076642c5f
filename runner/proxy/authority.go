package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"debug/buildinfo"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/advice"
)

const (
	// authorityLife bounds a run, which may be an agent that is left open.
	authorityLife = 30 * 24 * time.Hour
	// leafLife is short, as each connection gets a new certificate.
	leafLife = time.Hour
	skew     = 5 * time.Minute

	certificateBlock = "CERTIFICATE"
)

// rootFiles are where systems keep their roots. Package x509 does not give them out.
var rootFiles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// An authority vouches for one run's sites. Its key never leaves memory.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(sites map[string]*site) (*authority, error) {
	key, template, err := newTemplate("Tongs run "+rand.Text()[:8], authorityLife)
	if err != nil {
		return nil, err
	}
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	constrain(template, sites)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &authority{certificate, key}, err
}

// constrain limits an authority to the sites. A kind of name with no entry would be unlimited.
func constrain(template *x509.Certificate, sites map[string]*site) {
	for _, s := range sites {
		name := s.origin.Hostname()
		ip := net.ParseIP(name)
		if ip == nil {
			template.PermittedDNSDomains = append(template.PermittedDNSDomains, strings.TrimSuffix(name, "."))
			continue
		}
		if short := ip.To4(); short != nil {
			ip = short
		}
		template.PermittedIPRanges = append(template.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
	}
	if template.PermittedDNSDomains == nil {
		template.PermittedDNSDomains = []string{"invalid"}
	}
	if template.PermittedIPRanges == nil {
		template.ExcludedIPRanges = []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		}
	}
}

func newTemplate(name string, life time.Duration) (*ecdsa.PrivateKey, *x509.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	public, err := key.PublicKey.Bytes()
	id, now := sha256.Sum256(public), time.Now()
	return key, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-skew), NotAfter: now.Add(life),
		BasicConstraintsValid: true,
		SubjectKeyId:          id[:20], // Python 3.13 insists on key identifiers
	}, err
}

// issue makes a server's certificate for host.
func (a *authority) issue(host string) (tls.Certificate, error) {
	key, template, err := newTemplate("Tongs proxy", leafLife)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{strings.TrimSuffix(host, ".")}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// bundle returns a's certificate and the system's roots, which tunnelled hosts need.
func (a *authority) bundle() string {
	var bundle strings.Builder
	bundle.Write(pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: a.certificate.Raw}))
	for _, name := range append([]string{os.Getenv("SSL_CERT_FILE")}, rootFiles...) {
		roots, err := os.ReadFile(name)
		if err != nil {
			continue
		}
		for block, rest := pem.Decode(roots); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == certificateBlock { // a person's own file may hold a key too
				bundle.Write(pem.EncodeToMemory(block))
			}
		}
		break
	}
	return bundle.String()
}

// checkTrust refuses a program that is known to ignore the bundle.
func checkTrust(goos, program string) error {
	system, ok := map[string]string{"darwin": "macOS", "windows": "Windows"}[goos]
	if !ok {
		return nil
	}
	if _, err := buildinfo.ReadFile(program); err == nil {
		return advice.Add(fmt.Errorf("%s is a Go program, and on %s those trust only the system's certificates, so stand-ins cannot work", filepath.Base(program), system),
			"a person can give it the real value instead, scoped to this command, with `tongs command add %s --secret REFERENCE` "+
				"or `tongs run -e`", filepath.Base(program))
	}
	return nil
}
