// Package capability decides what a tool call or a run may do. A Gate is the
// only way from a configuration to a program, the network, the environment or a key.
//
// A Policy decides: grants, command patterns, read bounds and consent. The
// packages below this one act, and check no grant:
//
//   - mask hides known secrets in text.
//   - process starts programs, and confine is the sandbox's own process.
//   - scratch keeps what was downloaded.
//   - unitauth holds a unit's credentials.
//   - question asks the helper process.
//
// A Gate joins them: each of its actions asks the policy first.
package capability
