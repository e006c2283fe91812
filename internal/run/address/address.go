// Package address reads the addresses of modules, resources and their instances, as OpenTofu's -target takes them.
// It uses no HCL library, because the operator links it.
package address

import (
	"fmt"
	"slices"
	"strings"
)

// MaxLength bounds an address, in bytes.
const MaxLength = 1024

// step is a module call or a resource, such as `module.net` or `data.aws_ami.base`, with its instance key if it has one.
type step struct {
	name string
	// key is a number without leading zeros, a string as Go quotes it, or empty.
	key string
}

// Check returns an error unless text is the address of a module, a resource, or an instance of either.
func Check(text string) error {
	if len(text) > MaxLength {
		return fmt.Errorf("an address has %d bytes, and the limit is %d; name the resource or module that holds the instance", len(text), MaxLength)
	}
	if _, err := parse(text); err != nil {
		return fmt.Errorf("%q is not an address: %w; write one such as %s", text, err,
			`aws_instance.web, aws_instance.web[0] or module.net["eu"].aws_subnet.private`)
	}
	return nil
}

// Covers reports whether -target=pattern selects the instance. Text that is no address covers nothing, and nothing covers it.
// As in OpenTofu, only the pattern's last step stands for all instances where it has no key.
func Covers(pattern, instance string) bool {
	wanted, patternErr := parse(pattern)
	steps, instanceErr := parse(instance)
	if patternErr != nil || instanceErr != nil || len(wanted) > len(steps) {
		return false
	}
	last := len(wanted) - 1
	if wanted[last].key == "" {
		steps[last].key = ""
	}
	return slices.Equal(wanted, steps[:len(wanted)])
}

func format(steps []step) string {
	parts := make([]string, len(steps))
	for i, s := range steps {
		parts[i] = s.name
		if s.key != "" {
			parts[i] += "[" + s.key + "]"
		}
	}
	return strings.Join(parts, ".")
}
