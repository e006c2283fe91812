package mask

import (
	"encoding/json"
	"regexp"
	"strings"
)

// credentialName matches the names under which a document usually holds a credential.
var credentialName = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|secret|token|credential|auth|.key)s?$`)

// credentialsIn returns the credentials inside a secret that is a JSON document.
// A plan prints such a string member by member, so no spelling of the whole is
// in it. The other members are left alone: a key file also names its project,
// and hiding that everywhere would garble the plan.
func credentialsIn(secret string) []string {
	start := strings.TrimSpace(secret)
	if !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return nil
	}
	var document any
	if json.Unmarshal([]byte(secret), &document) != nil {
		return nil
	}
	return appendCredentials(nil, document, false)
}

func appendCredentials(found []string, value any, isCredential bool) []string {
	switch value := value.(type) {
	case string:
		if isCredential {
			found = append(found, value)
		}
	case []any:
		for _, element := range value {
			found = appendCredentials(found, element, isCredential)
		}
	case map[string]any:
		for name, member := range value {
			found = appendCredentials(found, member, isCredential || credentialName.MatchString(name))
		}
	}
	return found
}
