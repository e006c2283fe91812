package capability

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

const (
	// Masked stands in for a secret.
	Masked = "(sensitive)"
	// MinSecretLength is the length in bytes below which a secret is not
	// masked: hiding every "true" or "1" would garble text and give it away.
	MinSecretLength = 6
)

// Conceal makes Mask hide secret, also where it is quoted or printed line by line.
func (g *Gate) Conceal(secret string) {
	if len(secret) < MinSecretLength {
		return
	}
	asJSON, _ := json.Marshal(secret) // a string always encodes
	asGo := strconv.Quote(secret)
	spellings := []string{secret, string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1]}
	for line := range strings.Lines(secret) {
		spellings = append(spellings, strings.TrimSpace(line))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, spelling := range spellings {
		if len(spelling) >= MinSecretLength {
			g.secrets[spelling] = struct{}{}
		}
	}
}

// Mask replaces the known secrets in text with Masked.
func (g *Gate) Mask(text string) string {
	hidden := g.secretBytes(text)
	if hidden == nil {
		return text
	}
	var masked strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			masked.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			masked.WriteString(Masked)
		}
	}
	return masked.String()
}

// secretBytes flags the bytes of text that belong to a secret, or is nil if
// none do. Replacing one secret at a time would leave part of two that overlap.
func (g *Gate) secretBytes(text string) []bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var hidden []bool
	for secret := range g.secrets {
		for from := 0; ; {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			from += at + len(secret)
			for i := from - len(secret); i < from; i++ {
				hidden[i] = true
			}
		}
	}
	return hidden
}

// SecretsIn lists the known secrets that text holds, for another gate to conceal.
func (g *Gate) SecretsIn(text string) []string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var found []string
	for secret := range g.secrets {
		if strings.Contains(text, secret) {
			found = append(found, secret)
		}
	}
	slices.Sort(found)
	return found
}
