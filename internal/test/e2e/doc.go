// Package e2e tests the installed chart on a real cluster, each step as the
// user who would take it. Run it with `make test-e2e`.
package e2e
