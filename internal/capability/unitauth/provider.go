package unitauth

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
)

// ProviderOutput is what an auth provider prints. Terragrunt defines the format.
type ProviderOutput struct {
	Keys *AWSCredentials `json:"awsCredentials"`
	// Role counts only without Keys.
	Role      *AWSRole          `json:"awsRole"`
	Variables map[string]string `json:"envs"`
}

// ParseProviderOutput reads what program printed, and conceals its variables.
func ParseProviderOutput(program, stdout string, masker *mask.Masker) (ProviderOutput, error) {
	var output ProviderOutput
	if json.Unmarshal([]byte(stdout), &output) != nil {
		// The decoder's error can quote the output, which holds credentials.
		return ProviderOutput{}, fmt.Errorf(
			`%s must print a JSON object with "awsCredentials", "awsRole" or "envs", whose values are strings`, program)
	}
	for _, name := range slices.Sorted(maps.Keys(output.Variables)) {
		masker.ConcealFrom(fmt.Sprintf("variable %q of the auth provider", name), output.Variables[name])
	}
	if output.NeedsSession() && output.Role.ARN == "" {
		return ProviderOutput{}, errors.New(`"awsRole" needs a roleARN`)
	}
	return output, nil
}

// NeedsSession reports whether the keys are still to be had, by assuming Role.
func (o ProviderOutput) NeedsSession() bool { return o.Keys == nil && o.Role != nil }
