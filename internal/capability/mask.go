package capability

import "github.com/mcpenv/mcpenv/internal/capability/mask"

const (
	// Masked stands in for a secret.
	Masked = mask.Placeholder
	// MinSecretLength is the length in bytes below which a secret is not masked.
	MinSecretLength = mask.MinLength
)

// Secret is a text to mask. Origin tells a reviewer where it came from, and is empty if that is not known.
type Secret struct {
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// Conceal makes Mask hide secret, also where it is quoted, printed line by line or folded over lines.
func (g *Gate) Conceal(secret string) { g.ConcealFrom("", secret) }

// ConcealFrom is Conceal with a phrase for reviewers, such as `key "token" of
// Secret "staging-read"`. The first origin that is given for a secret stays.
func (g *Gate) ConcealFrom(origin, secret string) { g.secrets.Add(origin, secret) }

// Mask replaces the known secrets in text with Masked.
func (g *Gate) Mask(text string) string {
	return g.secrets.Mask(text)
}

// Find lists the known secrets that text holds, as it spells them: sorted, each
// once. A secret that is folded over lines is listed on one line.
func (g *Gate) Find(text string) []Secret {
	var found []Secret
	for _, match := range g.secrets.Find(text) {
		found = append(found, Secret{Value: match.Spelling, Origin: match.Origin})
	}
	return found
}

// SecretsIn lists the known secrets that text holds, for another gate to conceal.
func (g *Gate) SecretsIn(text string) []string {
	var found []string
	for _, secret := range g.Find(text) {
		found = append(found, secret.Value)
	}
	return found
}
