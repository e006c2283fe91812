package broker

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The keys of the operator's Secret.
const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"
	storeKey  = "store.key"
)

const caLifetime = 20 * 365 * 24 * time.Hour

// Keys are the operator's secrets.
type Keys struct {
	// CAPEM is the certificate that pods trust.
	CAPEM string
	// Store encrypts the artifacts.
	Store *age.X25519Identity

	ca tls.Certificate
}

// LoadKeys reads the operator's Secret, and makes it at the first start. No
// release owns it, so it survives an uninstall together with the store.
func LoadKeys(ctx context.Context, c client.Client, name client.ObjectKey) (*Keys, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	err := c.Get(ctx, name, secret)
	if apierrors.IsNotFound(err) {
		err = createKeys(ctx, c, secret)
	}
	if apierrors.IsAlreadyExists(err) {
		// Another replica was first.
		return LoadKeys(ctx, c, name)
	}
	if err != nil {
		return nil, fmt.Errorf("get or create Secret %s: %w", name, err)
	}

	keys := &Keys{CAPEM: string(secret.Data[caCertKey])}
	keys.ca, err = tls.X509KeyPair(secret.Data[caCertKey], secret.Data[caKeyKey])
	if err != nil {
		return nil, fmt.Errorf("read %s and %s of Secret %s: %w", caCertKey, caKeyKey, name, err)
	}
	keys.Store, err = age.ParseX25519Identity(strings.TrimSpace(string(secret.Data[storeKey])))
	if err != nil {
		return nil, fmt.Errorf("read %s of Secret %s: %w", storeKey, name, err)
	}
	return keys, nil
}

func createKeys(ctx context.Context, c client.Client, secret *corev1.Secret) error {
	data, err := newKeys()
	if err != nil {
		return err
	}
	secret.Data = data
	return c.Create(ctx, secret)
}

func newKeys() (map[string][]byte, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	ca, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "mcpenv broker CA"},
		NotAfter:              time.Now().Add(caLifetime),
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(ca.PrivateKey)
	return map[string][]byte{
		caCertKey: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate[0]}),
		caKeyKey:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		storeKey:  []byte(identity.String()),
	}, err
}

// Certificate issues the broker's certificate. Its key never leaves memory, and each start makes another.
func (k *Keys) Certificate(host string) (tls.Certificate, error) {
	return issue(&x509.Certificate{
		DNSNames:    []string{host},
		NotAfter:    k.ca.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &k.ca)
}

// issue makes a key and its certificate, which is self-signed without an issuer.
func issue(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour) // The nodes' clocks differ.
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
