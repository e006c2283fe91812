package capability

import (
	"slices"
	"strings"
)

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
