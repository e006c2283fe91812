package local

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// secretVariable matches the names under which tools usually take a credential.
var secretVariable = regexp.MustCompile(`(?i)^TF_TOKEN_|(^|_)(SECRET|TOKEN|PASSWORD|PASSPHRASE|(SECRET_ACCESS|ARM_ACCESS|SECRET|API|PRIVATE|AGE)_KEY)$|^GOOGLE_(BACKEND_)?CREDENTIALS$`)

// secretsIn guesses which variables hold credentials. A pod knows, since its own come from Secrets.
func secretsIn(environ []string) []capability.Secret {
	var secrets []capability.Secret
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); secretVariable.MatchString(name) {
			secrets = append(secrets, capability.Secret{Value: value, Origin: fmt.Sprintf("the environment variable %q", name)})
		}
	}
	return secrets
}
